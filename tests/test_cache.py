"""The embedder's cache."""

import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_catlr import GDLogisticRegression, ImageEmbedder
from sklearn_catlr._embedder import cache
from sklearn_catlr.io import load_model, save_model

IMAGES = np.random.default_rng(0).integers(0, 256, (40, 20, 20, 3), np.uint8)


@pytest.fixture
def embedder(tiny_dinov2, tmp_path):
    return ImageEmbedder(tiny_dinov2, cache=tmp_path / "cache").fit(IMAGES)


@pytest.fixture
def expected(tiny_dinov2):
    return ImageEmbedder(tiny_dinov2).fit_transform(IMAGES)


def test_an_image_is_known_by_its_content(embedder, expected, embedded, tmp_path):
    a, b = tmp_path / "a.png", tmp_path / "b.png"
    Image.fromarray(IMAGES[0]).save(a)
    embedder.transform([a, IMAGES[1], Image.fromarray(IMAGES[2])])
    shutil.move(a, b)
    Image.fromarray(IMAGES[3]).save(a)
    features = embedder.transform([b, IMAGES[1], Image.fromarray(IMAGES[2]), a])
    assert_array_equal(features, expected[:4])
    assert embedded == [3, 1]


@pytest.mark.parametrize(
    "change", [{"size": 12}, {"precision": "int8"}, {"scale": 250}]
)
def test_other_settings_get_other_features(embedder, change):
    embedder.transform(IMAGES)
    changed = clone(embedder).set_params(**change)
    uncached = clone(changed).set_params(cache=None)
    assert_array_equal(changed.fit_transform(IMAGES), uncached.fit_transform(IMAGES))


def test_cross_validation_embeds_each_image_once(embedder, embedded):
    cross_val_score(
        make_pipeline(embedder, GDLogisticRegression()), IMAGES, [0, 1] * 20
    )
    assert sum(embedded) == len(IMAGES)


def test_it_is_private_and_no_part_of_a_model_file(embedder, tmp_path):
    pipe = make_pipeline(embedder, GDLogisticRegression()).fit(IMAGES, [0, 1] * 20)
    for path in (embedder.cache, *embedder.cache.iterdir()):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077
    save_model(tmp_path / "a.h5", pipe)
    assert load_model(tmp_path / "a.h5")[0].cache is None


def test_damage_is_computed_again(embedder, expected, embedded):
    embedder.transform(IMAGES)
    path = embedder.cache / cache.FILE
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE features SET value = zeroblob(128) WHERE rowid = 3")
    assert_array_equal(embedder.transform(IMAGES), expected)
    assert sum(embedded) == len(IMAGES) + 1
    path.write_bytes(b"x" * 5000)
    for _ in range(2):
        assert_array_equal(embedder.transform(IMAGES), expected)
    assert sum(embedded) == 2 * len(IMAGES) + 1


@pytest.mark.parametrize("damage", [(b"CREATE", b"CREA\xf5E"), (b"value", b"valuf")])
def test_a_damaged_schema_is_made_again(embedder, expected, embedded, damage):
    embedder.transform(IMAGES)
    path = embedder.cache / cache.FILE
    path.write_bytes(path.read_bytes().replace(*damage, 1))
    for _ in range(2):
        assert_array_equal(embedder.transform(IMAGES), expected)
    assert sum(embedded) == 2 * len(IMAGES)


def test_a_cache_that_cannot_be_used_costs_only_time(embedder, expected):
    embedder.cache.write_text("a file")
    with pytest.warns(UserWarning, match="without the cache"):
        assert_array_equal(embedder.transform(IMAGES), expected)


def test_several_runs_at_once(embedder, expected):
    with ThreadPoolExecutor(4) as pool:
        for features in pool.map(
            embedder.set_params(batch_size=2).transform, [IMAGES] * 4
        ):
            assert_array_equal(features, expected)


def test_the_oldest_go_when_it_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 100_000)
    keys = [bytes([i, j]) for i in range(50) for j in range(10)]
    with closing(cache.FeatureCache(tmp_path, "")) as kept:
        for start in range(0, len(keys), 5):
            kept.put(dict.fromkeys(keys[start : start + 5], np.ones(384)))
        assert list(kept.get([keys[0], keys[-1]])) == [keys[-1]]
    assert (tmp_path / cache.FILE).stat().st_size < 130_000
