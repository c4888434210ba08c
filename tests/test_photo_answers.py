"""`catlr predict`: the runner-up, unsure answers, and sorting."""

import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from photo_job import cells, files_in
from PIL import Image

from sklearn_catlr import ImageEmbedder
from sklearn_catlr._cli.app import main
from sklearn_catlr.io import load_model
from sklearn_catlr.photos import (
    preparing,
)
from sklearn_catlr.photos.predicting import Answer
from sklearn_catlr.photos.sorting import Sorter


def test_the_runner_up_and_low_confidence(catlr, photos, pixel_model):
    out = catlr(
        "predict", pixel_model, photos / "cat", "--format", "csv", "--min-confidence", 1
    )[1]
    header, first = (line.split(",") for line in out.splitlines()[:2])
    assert header[:4] == ["path", "label", "probability", "runner_up"]
    assert (first[1], first[3], *first[5:]) == ("cat", "dog", "True", "low confidence")
    assert float(first[2]) + float(first[4]) == pytest.approx(1)


def test_csv_has_names_as_they_are_in_utf8(photos, pixel_model, monkeypatch):
    photo = (photos / "cat/0.png").rename(photos / "猫\u3000at 9.41\u202fAM.png")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit):
        main(["predict", str(pixel_model), str(photo), "--format", "csv"])
    sys.stdout.flush()
    assert f"\n{photo},cat," in sys.stdout.buffer.getvalue().decode()


def test_evaluate_counts_copies_as_one_in_its_interval(catlr, photos, pixel_model):
    (before,) = cells(catlr("evaluate", pixel_model, photos)[1], "Data")
    for photo in list(photos.glob("*/*")):
        shutil.copy(photo, photo.with_stem(f"{photo.stem} again"))
    (after,) = cells(catlr("evaluate", pixel_model, photos)[1], "Data")
    assert (after[1], after[3:]) == ("60/60", before[3:])


def test_cats_are_unlike_clothes(catlr, real_data, cats, tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "has_embed_extra", lambda: True)
    some = sorted(real_data.glob("clothing/train/*/*"))[1::4]
    (table := tmp_path / "some.csv").write_text(
        "".join(f"{photo},{photo.parent.name}\n" for photo in some)
    )
    test = real_data / "clothing/test"
    assert catlr("train", table, "-o", tmp_path / "m.h5")[0] == 0
    assert isinstance(load_model(tmp_path / "m.h5")[0], ImageEmbedder)
    (tmp_path / "cats").mkdir()
    for index, image in enumerate(cats[1].images[cats[1].target == 1]):
        Image.fromarray(image).save(tmp_path / "cats" / f"{index}.png")
    shares = []
    for folder in (tmp_path / "cats", test):
        answers = json.loads(
            catlr("predict", tmp_path / "m.h5", folder, "--format", "json")[1]
        )
        shares.append(np.mean(["unlike" in answer["reason"] for answer in answers]))
    is_right = [each["label"] == Path(each["path"]).parent.name for each in answers]
    assert np.mean(is_right) > 0.8
    assert shares[0] >= 0.95
    assert shares[1] <= 0.04


def test_sorting_copies_and_can_be_run_again(catlr, photos, pixel_model):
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
            in catlr("predict", pixel_model, photos, "--sort-into", target)[2]
        )
        assert sorted(files_in(target).values()) == sorted([b"mine", *before.values()])
    assert before.items() <= files_in(photos).items()
    assert {"dog/dog.png", "cat/2 (2).png"} <= set(files_in(target))
    assert (
        "another folder"
        in catlr("predict", pixel_model, photos, "--sort-into", photos)[2]
    )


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
