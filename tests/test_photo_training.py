"""`catlr train`: its features, and scores that can be believed."""

from statistics import NormalDist

import numpy as np
import pytest
from conftest import write_photos
from photo_job import QUICK, cells, scenes
from PIL import Image

from sklearn_catlr.io import load_model
from sklearn_catlr.photos import (
    training,
)
from sklearn_catlr.photos.scores import Score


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
def test_each_class_is_scored_and_an_unknown_one_reported(catlr, pixel_model, tmp_path):
    test = write_photos(tmp_path / "test", 4, seed=1, names=("cat", "dog", "owl"))
    (test / "dog/0.png").rename(test / "cat/dog.png")
    status, out, err = catlr(
        "evaluate", pixel_model, test, "--report", tmp_path / "r.png"
    )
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
