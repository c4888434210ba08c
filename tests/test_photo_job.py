"""The commands on data as it comes, its faults, and what is done with the answers."""

import csv
import io
import json
import re
import shutil
from itertools import product
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest
from conftest import write_photos
from PIL import Image
from sklearn.datasets import load_sample_images

from sklearn_catlr import ImageEmbedder
from sklearn_catlr.io import load_h5, load_model
from sklearn_catlr.photos import (
    find_duplicates,
    find_suspect_labels,
    preparing,
    training,
)
from sklearn_catlr.photos.predicting import Answer
from sklearn_catlr.photos.scores import Score
from sklearn_catlr.photos.sorting import Sorter

QUICK = ("--size", 16, "--alpha", 1)


@pytest.fixture
def model(catlr, photos, tmp_path):
    assert catlr("train", photos, *QUICK, "-o", tmp_path / "model.h5")[0] == 0
    return tmp_path / "model.h5"


def cells(out, first):
    return [
        line.split()[1:] for line in out.splitlines() if line.startswith(f"{first} ")
    ]


def files_in(folder):
    return {
        str(p.relative_to(folder)): p.read_bytes()
        for p in folder.rglob("*")
        if p.is_file()
    }


def scenes(count, seed=0):
    """Different parts of two real photos."""
    rng, photos = np.random.default_rng(seed), load_sample_images().images
    corners = product(photos, (130, 230, 330), range(0, 540, 90))
    crops = [photo[y : y + 90, x : x + 90] for photo, y, x in corners]
    crops = [c for c in crops if np.abs(np.diff(c / 1, axis=0)).mean() > 2]  # not blank
    crops += [crop[::-1] for crop in crops]
    assert len(crops) >= count
    return [crops[i] for i in rng.permutation(len(crops))[:count]]


def test_a_root_of_splits(catlr, tmp_path):
    root = tmp_path / "root"
    for seed, (split, count) in enumerate(
        {"Train": 6, "validation": 2, "seg_test": 3}.items()
    ):
        write_photos(root / split, count, seed)
    (root / "README.md").touch()
    status, out, err = catlr("train", root, *QUICK, "-o", tmp_path / "m.h5")
    assert (status, err) == (0, "")
    assert [cells(out, name)[0][1] for name in ("Train", "Val", "Test")] == [
        "12/12",
        "4/4",
        "6/6",
    ]
    assert "4/4" in catlr("evaluate", tmp_path / "m.h5", root, "--split", "val")[1]


def test_train_may_be_a_class(catlr, tmp_path):
    out = catlr("train", write_photos(tmp_path, 3, names=("bus", "train")), *QUICK)[1]
    assert cells(out, "train")[0] == ["3"]


@pytest.mark.parametrize(
    "pattern", ["{}.{}.png", "{}_2024_{}.png", "{} ({}).png", "{}{}.png"]
)
def test_a_flat_folder_of_names(catlr, photos, tmp_path, pattern):
    (flat := tmp_path / "flat").mkdir()
    for photo in photos.glob("*/*"):
        name = {"cat": "tabby_cat", "dog": "dog"}[photo.parent.name]
        photo.rename(flat / pattern.format(name, photo.stem))
    assert cells(catlr("train", flat, *QUICK)[1], "tabby_cat")[0] == ["15"]
    next(flat.iterdir()).rename(flat / "IMG_0001.png")
    assert "IMG_0001.png is not a class" in catlr("train", flat)[2]


def test_a_table(catlr, photos, tmp_path):
    lines = [
        f"{p.relative_to(photos)};{p.parent.name};{int(p.stem) % 2}"
        for p in photos.glob("*/*")
    ]
    (table := tmp_path / "a.csv").write_text("\n".join(["photo;kind;site", *lines]))
    assert "--label-column" in catlr("train", table)[2]
    options = ("--label-column", "kind", "--root", photos)
    assert "30/30" in catlr("train", table, *options, *QUICK)[1]
    assert catlr("pack", table, tmp_path / "a.h5", *options)[0] == 0


def test_sites_are_not_taken_for_classes(catlr, tmp_path):
    for seed, site in enumerate(("north", "south")):
        write_photos(tmp_path / site, 3, seed)
    assert "--class-level" in catlr("train", tmp_path)[2]
    for level, name in ((1, "north"), (2, "cat")):
        assert cells(catlr("train", tmp_path, *QUICK, "--class-level", level)[1], name)


def test_folders_of_years_are_no_classes(catlr, tmp_path):
    for seed, name in enumerate(("cat", "dog")):
        write_photos(tmp_path / name, 2, seed, names=("2023", "2024"))
    assert catlr("train", tmp_path, *QUICK)[0] == 0


def test_an_archive_is_to_be_unpacked(catlr, photos):
    assert "Unpack" in catlr("train", shutil.make_archive(photos, "zip", photos))[2]


@pytest.mark.parametrize("command", ["train", "pack", "evaluate"])
def test_one_run_names_every_damaged_file(catlr, photos, model, tmp_path, command):
    (photos / "cat/empty.jpg").touch()
    (photos / "dog/3.png").write_bytes((photos / "dog/3.png").read_bytes()[:200])
    (photos / "dog/gone.png").symlink_to("nowhere")
    out = tmp_path / "out.h5"
    arguments = {
        "train": (photos, *QUICK, "-o", out),
        "pack": (photos, out),
        "evaluate": (model, photos),
    }[command]
    for skip in ([], ["--skip-damaged"]):
        assert not out.exists()
        status, text, err = catlr(command, *arguments, *skip)
        assert status == (not skip)
        assert all(name in err for name in ("empty.jpg", "3.png", "gone.png"))
    assert len(load_h5(out).labels) == 29 if command == "pack" else "29/29" in text


def test_predict_answers_for_the_others(catlr, photos, model):
    (photos / "cat/1.png").write_bytes(b"")
    status, out, err = catlr("predict", model, photos, "--format", "json")
    assert (status, len(json.loads(out))) == (1, 29)
    assert "1.png" in err
    assert err.splitlines()[-1] == "30 photos: 15 dog, 14 cat, 1 damaged."
    assert (
        json.loads(catlr("predict", model, photos / "cat/1.png", "--format", "json")[1])
        == []
    )


def test_pixels_are_announced_before_the_work(catlr, photos):
    out = catlr("train", photos, *QUICK)[1]
    assert out.index("[embed]") < out.index("Fitted")
    assert "[embed]" not in catlr("train", photos, *QUICK, "--features", "pixels")[1]


@pytest.mark.usefixtures("with_embed_extra")
def test_photos_are_embedded_once_and_files_keep_their_pixels(
    catlr, tmp_path, embedded
):
    photos = write_photos(tmp_path / "photos", 5, seed=99)
    assert "32 features" in catlr("train", photos)[1]
    (photos / "cat/0.png").rename(photos / "dog/moved.png")
    catlr("train", photos)
    assert sum(embedded) == 10
    catlr("train", photos, "--no-cache")
    assert sum(embedded) == 20
    catlr("pack", photos, tmp_path / "a.h5", "--size", 8)
    assert "192 features" in catlr("train", tmp_path / "a.h5")[1]


@pytest.mark.parametrize("features", ["pixels", "embedding"])
@pytest.mark.usefixtures("with_embed_extra")
def test_bursts_score_as_chance_does(catlr, tmp_path, features):
    for index, scene in enumerate(scenes(40)):
        (folder := tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        for shift in range(4):
            Image.fromarray(scene[shift : shift + 84, 3 - shift : 87 - shift]).save(
                folder / f"{index}-{shift}.jpg"
            )
    (row,) = cells(
        catlr("train", tmp_path, "--features", features, "--alpha", 0.01)[1], "Test"
    )
    low, high = (float(cell.rstrip("%")) for cell in row[3::2])
    assert row[1].endswith("/160")
    assert low < 50 < high
    assert high - low > 25  # as for 40 photos


@pytest.mark.filterwarnings("default:The photos of")
def test_a_class_of_copies_is_trained_on_with_a_note(catlr, photos):
    (scene,) = scenes(1)
    for shift, photo in enumerate(photos.glob("cat/*")):
        Image.fromarray(scene // 2 + shift).save(photo)
    status, _, err = catlr("train", photos, "--alpha", 1)
    assert status == 0
    assert '"cat" are nearly all copies' in err


def test_alpha_is_chosen_without_the_rows_that_are_scored(catlr, photos, monkeypatch):
    seen = []
    monkeypatch.setattr(
        training, "choose_alpha", lambda *given: seen.append(set(given[3])) or 1.0
    )
    catlr("train", photos, "--size", 8)
    *folds, final = seen
    assert sorted(row for fold in folds for row in final - fold) == list(range(30))


def test_a_large_set_holds_out_a_fifth(catlr, photos, monkeypatch):
    monkeypatch.setattr(training, "MOST_OUT_OF_FOLD", 29)
    assert cells(catlr("train", photos, "--size", 8)[1], "Test")[0][1] == "6/6"


def test_the_interval_is_wilsons():
    z, n, p = NormalDist().inv_cdf(0.975), 200, 0.9
    half = z * np.sqrt(p * (1 - p) / n + z**2 / 4 / n**2)
    expected = (p + z**2 / 2 / n + np.array([-half, half])) / (1 + z**2 / n)
    assert Score(np.zeros(n), np.arange(n) < 20).interval() == pytest.approx(expected)


@pytest.mark.filterwarnings("default:These images")
def test_each_class_is_scored_and_an_unknown_one_reported(catlr, model, tmp_path):
    test = write_photos(tmp_path / "test", 4, seed=1, names=("cat", "dog", "owl"))
    (test / "dog/0.png").rename(test / "cat/dog.png")
    status, out, err = catlr("evaluate", model, test, "--report", tmp_path / "r.png")
    assert (status, '"owl" (4)' in err, (tmp_path / "r.png").exists()) == (
        0,
        True,
        True,
    )
    assert cells(out, "cat") + cells(out, "dog") == [
        ["5", "80.0%", "100.0%"],
        ["3", "100.0%", "75.0%"],
    ]


def test_balanced_and_alpha_reach_the_model(catlr, photos, tmp_path):
    catlr(
        "train",
        photos,
        "--size",
        4,
        "--alpha",
        7,
        "--balanced",
        "-o",
        tmp_path / "a.h5",
    )
    saved = load_model(tmp_path / "a.h5")[-1]
    assert (saved.alpha, saved.class_weight) == (7, "balanced")


def test_copies_are_found_however_they_were_changed():
    images = [Image.fromarray(scene) for scene in scenes(20)]
    images += [
        images[0].resize((60, 70)),
        images[1].point(lambda level: 0.8 * level),
        images[2].crop((3, 2, 87, 88)),
        images[3].rotate(3, Image.Resampling.BICUBIC).crop((4, 4, 86, 86)),
    ]
    assert find_duplicates(images) == [[0, 20], [1, 21], [2, 22], [3, 23]]


def test_many_copies_do_not_hide_another():
    scene, *others = scenes(4)
    shots = [
        scene[shift : shift + 84, :84] // 2 + level
        for shift in (0, 4)
        for level in range(8)
    ]
    assert find_duplicates([*shots, *others]) == [list(range(16))]


def test_planted_labels_are_suspected(real_data):
    with np.load(real_data / "clothing_embeddings.npz") as file:
        X, y = (
            file["X_train"].astype("f4"),
            np.unique(file["y_train"], return_inverse=True)[1],
        )
    rng = np.random.default_rng(0)
    planted = rng.choice(len(y), 150, replace=False)
    y[planted] = (y[planted] + rng.integers(1, 10, 150)) % 10
    rows = [suspect.row for suspect in find_suspect_labels(X, y)]
    assert len(rows) <= 300
    assert np.isin(planted, rows).mean() >= 0.8


def test_check_lists_each_fault_and_changes_nothing(catlr, tmp_path):
    root = tmp_path / "root"
    write_photos(root / "train", 12), write_photos(root / "test", 2, seed=1)
    (root / "train/cat/empty.png").touch()
    for source, copy in {
        "cat/1": "train/cat/=again",
        "cat/2": "train/dog/both",
        "dog/3": "test/dog/leak",
    }.items():
        shutil.copy(root / f"train/{source}.png", root / f"{copy}.png")
    (root / "train/dog/5.png").rename(root / "train/cat/stray.png")
    before = files_in(root)
    status, out, _ = catlr(
        "check", root, "--format", "json", "--report", tmp_path / "r.png"
    )
    found = {
        (r["problem"], Path(r["path"]).stem, Path(r["other_path"]).stem)
        for r in json.loads(out)
    }
    assert found == {
        ("damaged", "empty", ""),
        ("duplicate", "=again", "1"),
        ("copy with another label", "both", "2"),
        ("copy in another split", "leak", "3"),
        ("likely wrong label", "both", ""),
        ("likely wrong label", "stray", ""),
    }
    assert (status, files_in(root), (tmp_path / "r.png").exists()) == (0, before, True)
    assert (
        len(
            list(
                csv.DictReader(io.StringIO(catlr("check", root, "--format", "csv")[1]))
            )
        )
        == 6
    )
    assert "stray.png" in catlr("check", root)[1]


def test_check_names_the_images_of_a_file_by_their_places(catlr, h5):
    images = np.random.default_rng(0).integers(0, 256, (12, 8, 8), np.uint8)
    sets = {
        "train_x": images,
        "train_y": [0, 1] * 6,
        "test_x": images[2:4] ^ np.uint8([[[0]], [[9]]]),
        "test_y": [0, 1],
    }
    assert re.search(r"another split .*\[[02]\]", catlr("check", h5(sets))[1])


def test_the_runner_up_and_low_confidence(catlr, photos, model):
    out = catlr(
        "predict", model, photos / "cat", "--format", "csv", "--min-confidence", 1
    )[1]
    header, first = (line.split(",") for line in out.splitlines()[:2])
    assert header[:4] == ["path", "label", "probability", "runner_up"]
    assert (first[1], first[3], *first[5:]) == ("cat", "dog", "True", "low confidence")
    assert float(first[2]) + float(first[4]) == pytest.approx(1)


def test_cats_are_unlike_clothes(catlr, real_data, cats, tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "has_embed_extra", lambda: True)
    out = catlr("train", real_data / "clothing", "-o", tmp_path / "m.h5")[1]
    assert float(cells(out, "Test")[0][0].rstrip("%")) > 80
    assert isinstance(load_model(tmp_path / "m.h5")[0], ImageEmbedder)
    (tmp_path / "cats").mkdir()
    for index, image in enumerate(cats[1].images[cats[1].target == 1]):
        Image.fromarray(image).save(tmp_path / "cats" / f"{index}.png")
    shares = []
    for folder in (tmp_path / "cats", real_data / "clothing/test"):
        answers = json.loads(
            catlr("predict", tmp_path / "m.h5", folder, "--format", "json")[1]
        )
        shares.append(np.mean(["unlike" in answer["reason"] for answer in answers]))
    assert shares[0] >= 0.95
    assert shares[1] <= 0.04


def test_sorting_copies_and_can_be_run_again(catlr, photos, model):
    shutil.copy(photos / "dog/0.png", photos / "cat/dog.png")
    (photos / "cat/more").mkdir()
    shutil.copy(photos / "cat/1.png", photos / "cat/more/0.png")
    shutil.copy(photos / "cat/1.png", photos / "cat/more/1.png")
    before, target = files_in(photos), photos / "sorted"
    (target / "cat").mkdir(parents=True)
    (target / "cat/2.png").write_bytes(b"mine")
    for n_copied in (33, 0):
        assert (
            f"Copied {n_copied} "
            in catlr("predict", model, photos, "--sort-into", target)[2]
        )
        assert sorted(files_in(target).values()) == sorted([b"mine", *before.values()])
    assert before.items() <= files_in(photos).items()
    assert {"dog/dog.png", "cat/2 (2).png"} <= set(files_in(target))
    assert "another folder" in catlr("predict", model, photos, "--sort-into", photos)[2]


def test_any_class_gets_a_folder_of_its_own_inside(photos, tmp_path):
    classes = [
        "..",
        "a/b",
        "a_b",
        "/tmp",
        "Unsure",
        "CON",
        "",
        "x" * 300,
        "Cat",
        "cat",
        7,
    ]
    sorter, photo = Sorter(tmp_path / "out", classes), str(photos / "cat/0.png")
    for label, unsure in [*((name, False) for name in classes), (7, True)]:
        sorter.put(Answer(photo, label, 1, label, 0, unsure, ""))
    copies = list((tmp_path / "out").glob("*/0.png"))
    assert len({copy.parent.name.lower() for copy in copies}) == len(classes) + 1
    assert {"a_b", "unsure", "7"} <= {copy.parent.name for copy in copies}
