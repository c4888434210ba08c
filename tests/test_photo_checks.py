"""Finding copies and wrong labels."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
from conftest import write_photos
from photo_job import files_in, scenes
from PIL import Image

from sklearn_catlr.photos import (
    find_duplicates,
    find_suspect_labels,
)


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
