"""The commands on data as it comes, damaged files included."""

import json
import shutil

import pytest
from conftest import write_photos
from photo_job import QUICK, cells

from sklearn_catlr.io import load_h5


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
    for name in ("val", "Validation"):
        _, out, err = catlr("evaluate", tmp_path / "m.h5", root, "--split", name)
        assert ("4/4" in out, err) == (True, "")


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


def test_a_tables_test_lines_are_not_trained_on(catlr, photos, tmp_path):
    lines = [
        f"{p},{p.parent.name},{'test' if int(p.stem) < 4 else 'train'}"
        for p in photos.glob("*/*")
    ]
    (table := tmp_path / "a.csv").write_text("\n".join(["file,kind,split", *lines]))
    out = catlr("train", table, *QUICK, "-o", tmp_path / "m.h5")[1]
    assert [cells(out, name)[0][1] for name in ("Train", "Test")] == ["22/22", "8/8"]
    assert "8/8" in catlr("evaluate", tmp_path / "m.h5", table)[1]


@pytest.mark.filterwarnings("default:.* both count as")
def test_numbers_that_may_be_part_of_a_class_are_mentioned(catlr, photos, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    for photo in photos.glob("*/*"):
        grade = 1 + (photo.parent.name == "dog")
        photo.rename(flat / f"grade_{grade}_{photo.name}")
    assert 'both count as "grade"' in catlr("pack", flat, tmp_path / "a.h5")[2]


@pytest.mark.filterwarnings("default:Skipped")
def test_photos_that_are_left_out_are_mentioned(catlr, tmp_path):
    for name in ("train_images", "test_images", "extra", "$RECYCLE.BIN"):
        write_photos(tmp_path / name, 3)
    (tmp_path / "train_images/cat/.IMG_1.jpg.icloud").touch()
    err = catlr("train", tmp_path, *QUICK)[2]
    assert "no split: ['extra']" in err
    assert ".IMG_1.jpg.icloud" in err


def test_a_competitions_two_folders_are_no_classes(catlr, tmp_path):
    write_photos(tmp_path, 3, names=("train_images", "test_images"))
    assert "list them in a CSV" in catlr("train", tmp_path)[2]


@pytest.mark.filterwarnings("default:Packing only")
def test_pack_says_that_it_leaves_other_splits_out(catlr, tmp_path):
    for split in ("train", "test"):
        write_photos(tmp_path / "set" / split, 2)
    command = "pack", tmp_path / "set", tmp_path / "a.h5"
    assert 'only the "train" split' in catlr(*command)[2]
    assert "only the" not in catlr(*command, "--split", "test")[2]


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
def test_one_run_names_every_damaged_file(
    catlr, photos, pixel_model, tmp_path, command
):
    (photos / "cat/empty.jpg").touch()
    (photos / "dog/3.png").write_bytes((photos / "dog/3.png").read_bytes()[:200])
    (photos / "dog/gone.png").symlink_to("nowhere")
    out = tmp_path / "out.h5"
    arguments = {
        "train": (photos, *QUICK, "-o", out),
        "pack": (photos, out),
        "evaluate": (pixel_model, photos),
    }[command]
    for skip in ([], ["--skip-damaged"]):
        assert not out.exists()
        status, text, err = catlr(command, *arguments, *skip)
        assert status == (not skip)
        assert all(name in err for name in ("empty.jpg", "3.png", "gone.png"))
    assert len(load_h5(out).labels) == 29 if command == "pack" else "29/29" in text


def test_predict_answers_for_the_others(catlr, photos, pixel_model):
    (photos / "cat/1.png").write_bytes(b"")
    status, out, err = catlr("predict", pixel_model, photos, "--format", "json")
    assert (status, len(json.loads(out))) == (1, 29)
    assert "1.png" in err
    assert err.splitlines()[-1] == "30 photos: 15 dog, 14 cat, 1 damaged."
    assert (
        json.loads(
            catlr("predict", pixel_model, photos / "cat/1.png", "--format", "json")[1]
        )
        == []
    )
