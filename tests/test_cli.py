import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import write_photos
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone

from sklearn_catlr.io import load_h5, load_image_folder, load_model
from sklearn_catlr.photos import pixels
from sklearn_catlr.photos.scores import Score

FIXED = ("--learning-rate", 0.001, "--iterations", 20)


@pytest.fixture
def model(catlr, photos, tmp_path):
    assert catlr("train", photos, *FIXED, "-o", tmp_path / "model.h5")[0] == 0
    return tmp_path / "model.h5"


def accuracy_on_test(out):
    (row,) = [line.split() for line in out.splitlines() if line.startswith("Test ")]
    return float(row[1].rstrip("%"))


def test_help_imports_nothing_heavy():
    code = (
        "import atexit, sys; from sklearn_catlr._cli.app import main; "
        "atexit.register(lambda: print('numpy' in sys.modules)); main(['--help'])"
    )
    out = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "train" in out
    assert out.split()[-1] == "False"


def test_demo(catlr):
    status, out, err = catlr("demo")
    assert (status, err) == (0, "")
    assert accuracy_on_test(out) > 94


def test_the_course_from_the_command_line(catlr, real_data, cats, tmp_path):
    train, test = (real_data / f"{split}_catvnoncat.h5" for split in ("train", "test"))
    options = ("--learning-rate", 0.005, "--iterations", 2000, "-o", tmp_path / "m.h5")
    status, out, err = catlr("train", train, "--test", test, *options)
    assert (status, err) == (0, "")
    for text in (
        "207/209",
        "35/50",
        "66.00%",
        "share 1 image",
        "no better",
        "embedding",
    ):
        assert text in out
    for index, label in enumerate(cats[1].labels):
        (tmp_path / "test" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(cats[1].images[index]).save(
            tmp_path / "test" / label / f"{index}.png"
        )
    command = [Path(sys.executable).with_name("catlr"), "evaluate", "m.h5", "test"]
    assert b"35/50" in subprocess.check_output(command, cwd=tmp_path)


def test_train_holds_out_images_chooses_alpha_and_draws(catlr, photos, tmp_path):
    outputs = ("-o", tmp_path / "m.h5", "--report", tmp_path / "r.png")
    status, out, err = catlr("train", photos, "--size", 16, *outputs)
    assert (status, err) == (0, "")
    for text in (
        "all 30 images are tested out of fold",
        "768 features",
        "cross-validation",
        "30/30",
        "15/30",
    ):
        assert text in out
    assert "no better" not in out
    with Image.open(tmp_path / "r.png") as report:
        assert report.format == "PNG"
    unseen = write_photos(tmp_path / "unseen", 10, seed=1)
    assert "20/20" in catlr("evaluate", tmp_path / "m.h5", unseen)[1]


def test_copies_cannot_flatter_the_held_out_score(catlr, tmp_path):
    rng = np.random.default_rng(0)
    for index in range(60):
        folder = tmp_path / "ab"[index % 2]
        folder.mkdir(exist_ok=True)
        noise = Image.fromarray(rng.integers(0, 256, (16, 16, 3), np.uint8))
        for copy in range(3):
            noise.save(folder / f"{index}-{copy}.png")
    # The labels mean nothing, so only a copy seen in training could make it sure.
    assert accuracy_on_test(catlr("train", tmp_path, "--size", 16)[1]) < 75


def test_three_photos_a_class_are_enough(catlr, tmp_path):
    status, out, err = catlr("train", write_photos(tmp_path, 3, names="abc"))
    assert (status, err, accuracy_on_test(out)) == (0, "", 100)


def test_splits_are_used_and_bare_numbers_are_not_guessed_at(catlr, photos, model):
    data, path = load_image_folder(photos), model.with_name("splits.h5")
    with h5py.File(path, "w") as file:
        for split, step in (("train", 1), ("test", 3), ("val", 5)):
            file[f"{split}_x"], file[f"{split}_y"] = (
                data.images[::step],
                data.target[::step],
            )
    assert "10/10" in catlr("train", path, *FIXED)[1]
    assert "not among ['cat', 'dog']" in catlr("evaluate", model, path)[2]
    with h5py.File(path, "a") as file:
        file["classes"] = ["cat", "dog"]
    assert "6/6" in catlr("evaluate", model, path, "--split", "val")[1]


def test_pack_equals_the_library(catlr, photos, tmp_path):
    assert catlr("pack", photos, tmp_path / "a.h5", "--size", 10)[0] == 0
    packed, direct = load_h5(tmp_path / "a.h5"), load_image_folder(photos, size=10)
    assert_array_equal(packed.images, direct.images)
    assert_array_equal(packed.labels, direct.labels)


def test_data_too_large_for_memory_goes_through_dask(catlr, photos, model, monkeypatch):
    packed, lazy = model.with_name("a.h5"), model.with_name("lazy.h5")
    catlr("pack", photos, packed)
    monkeypatch.setattr(pixels, "memory_budget", lambda: 1)
    for source in (packed, photos):
        report = ("--report", model.with_name("r.png"))
        assert (
            catlr("train", source, *FIXED, "-o", lazy, *report, "--overwrite")[0] == 0
        )
        assert_allclose(
            load_model(lazy)[-1].coef_, load_model(model)[-1].coef_, atol=1e-14
        )
    assert "30/30" in catlr("train", packed, "--size", 8)[1]
    monkeypatch.setitem(sys.modules, "dask.array", None)
    assert "[dask]" in catlr("train", packed)[2]


def test_names_stay_text(catlr, photos, model, monkeypatch):
    monkeypatch.chdir(model.parent)
    names = ["=1+1.png", "[red]a.png", "a,\x1b[2Jb.png"]
    for name in names:
        shutil.copy(photos / "dog" / "0.png", name)
    records = json.loads(catlr("predict", model, *names, "--format", "json")[1])
    assert [(r["path"], r["label"]) for r in records] == [
        (name, "dog") for name in names
    ]
    assert records[0]["probability"] == pytest.approx(
        load_model(model).predict_proba(names).max()
    )
    rows = list(
        csv.reader(io.StringIO(catlr("predict", model, *names, "--format", "csv")[1]))
    )
    assert [row[0] for row in rows] == [
        "path",
        "'=1+1.png",
        "[red]a.png",
        r"a,\x1b[2Jb.png",
    ]
    table = catlr("predict", model, *names)[1]
    assert "[red]a.png" in table
    assert "\x1b" not in table


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train missing", "No such file"),
        ("train photos/cat", "no class folders"),
        ("train photos -o model.h5", "--overwrite"),
        ("train photos -o missing/a.h5", "No such folder"),
        ("train model.h5 -o model.h5 --overwrite", "named twice"),
        ("train photos --report a.txt", ".png"),
        ("train photos --learning-rate 0", "--learning-rate"),
        ("train photos --iterations many", "--iterations"),
        ("train photos --colour", "--colour"),
        ("evaluate photos/cat/0.png photos", "not an HDF5"),
        ("predict model.h5 photos missing.jpg", "missing.jpg"),
        ("predict model.h5 model.h5", "not an image"),
        ("pack photos model.h5", "--overwrite"),
        ("pack photos photos/cat/0.png --overwrite", "one of the photos"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(
    catlr, model, monkeypatch, command, cause
):
    monkeypatch.chdir(model.parent)
    before = model.read_bytes()
    status, out, err = catlr(*command.split())
    assert status != 0
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert model.read_bytes() == before


def test_the_saved_model_has_the_chosen_alpha_and_all_the_images(catlr, h5, tmp_path):
    rng = np.random.default_rng(0)
    images, y = rng.integers(0, 256, (100, 8, 8), np.uint8), np.arange(100) % 2
    out = catlr("train", h5({"x": images, "y": y}), "-o", tmp_path / "m.h5")[1]
    saved = load_model(tmp_path / "m.h5")
    assert saved[-1].alpha > 10  # the labels mean nothing
    assert f"alpha {saved[-1].alpha:g}," in out
    assert "refitted" in out
    assert_allclose(saved[-1].coef_, clone(saved).fit(images, y)[-1].coef_)


def test_balanced_accuracy_weighs_classes_alike(catlr, model, tmp_path):
    test = write_photos(tmp_path / "test", 4, seed=1)
    for photo in sorted(test.glob("dog/*"))[:2]:
        photo.rename(test / "cat" / f"really a dog {photo.name}")
    rows = [line.split() for line in catlr("evaluate", model, test)[1].splitlines()]
    assert ["Data", "75.00%", "6/8", "83.33%"] in [row[:4] for row in rows]


@pytest.mark.parametrize(
    ("n_right", "verdict"),
    [(10, "NO_BETTER"), (14, "WITHIN_LUCK"), (15, "BETTER")],  # p = 0.058 and 0.021
)
def test_the_verdict_is_a_binomial_test(n_right, verdict):
    truth = np.arange(20) % 2
    predicted = np.where(np.arange(20) < n_right, truth, 1 - truth)
    assert Score(truth, predicted).verdict().name == verdict
