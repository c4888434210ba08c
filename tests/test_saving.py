import json
import multiprocessing
import os
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import write_photos
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from test_h5 import CATS, DATA, IMAGES, Y

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV, ImageFlattener
from sklearn_catlr.io import ImageDataset, load_h5, load_model, save_h5, save_model


def fitted(images=IMAGES, labels=CATS, **params):
    return make_pipeline(ImageFlattener(), GDLogisticRegression(**params)).fit(
        images, labels
    )


@pytest.fixture
def path(tmp_path):
    save_model(tmp_path / "model.h5", fitted())
    return tmp_path / "model.h5"


@pytest.mark.parametrize(
    "labels", [CATS, Y, Y == 1, Y * 2.0, pd.Series(["é", "猫"] * 2)]
)
def test_a_model_round_trips(tmp_path, labels):
    flattener = ImageFlattener((4, 4), dtype=np.float32)
    model = GDLogisticRegression(
        0.01, np.int64(9), class_weight={np.asarray(labels)[0]: 2.0}
    )
    pipe = make_pipeline(flattener, model).fit(IMAGES * 1.0, labels)
    save_model(tmp_path / "a.h5", pipe)
    loaded = load_model(tmp_path / "a.h5")
    for (name, step), (loaded_name, loaded_step) in zip(
        pipe.steps, loaded.steps, strict=True
    ):
        assert name == loaded_name
        np.testing.assert_equal(vars(loaded_step), vars(step))
    assert_array_equal(
        loaded.predict(IMAGES * 1.0), pipe.predict(IMAGES * 1.0), strict=True
    )


def test_dates_may_name_the_classes(tmp_path):
    dates = Y.astype("M8[D]")
    pipe = fitted(labels=dates)
    pipe[-1].class_weight = {dates[0]: 2.0}  # which scikit-learn 1.9 cannot fit with
    save_model(tmp_path / "a.h5", pipe)
    loaded = load_model(tmp_path / "a.h5")
    assert_array_equal(loaded.predict(IMAGES), dates, strict=True)
    assert loaded[-1].class_weight == pipe[-1].class_weight


def test_a_model_of_dataframes_loads_without_a_warning(tmp_path):
    pipe = fitted().set_output(transform="pandas").fit(IMAGES, CATS)
    save_model(tmp_path / "a.h5", pipe)
    assert load_model(tmp_path / "a.h5").predict(IMAGES).tolist() == CATS
    assert pipe[-1].feature_names_in_[0] == "pixel_0_0_0"


def test_a_stream_resumes_after_loading(tmp_path):
    frame = pd.DataFrame(IMAGES[:, 0, 0]).add_prefix("x")
    model = GDLogisticRegression().partial_fit(frame, Y, [0, 1])
    save_model(tmp_path / "a.h5", model)
    loaded = load_model(tmp_path / "a.h5")[-1]
    assert_array_equal(
        loaded.partial_fit(frame, Y).coef_, model.partial_fit(frame, Y).coef_
    )


def test_a_search_is_stored_as_its_winner(tmp_path):
    pipe = make_pipeline(ImageFlattener(), GDLogisticRegressionCV(cv=2)).fit(IMAGES, Y)
    save_model(tmp_path / "a.h5", pipe)
    assert_array_equal(
        load_model(tmp_path / "a.h5").predict_proba(IMAGES), pipe.predict_proba(IMAGES)
    )


def test_what_cannot_be_stored_is_refused(tmp_path):
    with pytest.raises(TypeError, match="StandardScaler"):
        save_model(tmp_path / "a.h5", make_pipeline(StandardScaler(), fitted()[-1]))
    with pytest.raises(NotFittedError):
        save_model(tmp_path / "a.h5", GDLogisticRegression())
    with pytest.raises(ValueError, match="indices"):
        save_h5(tmp_path / "a.h5", ImageDataset(IMAGES, Y + 1, DATA.target_names))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "Upgrade"),
        ("ImageFlattener", "Popen", "damaged"),
    ],
)
def test_a_newer_or_foreign_manifest_is_refused(path, old, new, message):
    with h5py.File(path, "a") as file:
        text = file.pop("manifest")[:].tobytes().decode().replace(old, new)
        file["manifest"] = np.frombuffer(
            json.dumps(json.loads(text)).encode(), np.uint8
        )
    with pytest.raises(ValueError, match=message):
        load_model(path)


def test_damage_anywhere_is_refused_or_harmless(path):
    whole, expected = path.read_bytes(), load_model(path).predict_proba(IMAGES)
    refused = 0
    for place in range(0, len(whole), 23):
        path.write_bytes(
            whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        )
        try:
            loaded = load_model(path)
        except ValueError:
            refused += 1
        else:
            assert_array_equal(loaded.predict_proba(IMAGES), expected)
    assert refused > 100


def test_nothing_is_replaced_unasked_and_permissions_are_kept(path):
    before = path.read_bytes()
    for save, thing in ((save_model, fitted()), (save_h5, DATA)):
        with pytest.raises(FileExistsError, match="overwrite=True"):
            save(path, thing)
    assert path.read_bytes() == before
    path.chmod(0o600)
    save_h5(path, DATA, overwrite=True)
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(ValueError, match="not a sklearn-catlr model"):
        load_model(path)


def big(value):
    return ImageDataset(
        np.full((4, 500, 500, 3), value, np.uint8), Y, DATA.target_names
    )


def save_for_ever(path, ready):
    for value in range(1, 200):
        save_h5(path, big(value), overwrite=True)
        ready.set()


def save_to_a_full_disk(path):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    with pytest.raises(OSError, match="too large"):
        save_h5(path, big(1), overwrite=True)


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["sklearn_catlr.io", "pandas", "pytest"])
    return context


@pytest.mark.parametrize("delay", [0, 0.002, 0.005, 0.009, 0.014, 0.02])
def test_a_killed_save_leaves_a_whole_file(tmp_path, processes, delay):
    path, ready = tmp_path / "a.h5", processes.Event()
    process = processes.Process(target=save_for_ever, args=(path, ready))
    process.start()
    assert ready.wait(60)
    time.sleep(delay)
    process.kill()
    process.join()
    images = load_h5(path).images
    assert images.min() == images.max() > 0


def test_a_full_disk_leaves_the_old_file(path, processes):
    before = path.read_bytes()
    process = processes.Process(target=save_to_a_full_disk, args=(path,))
    process.start()
    process.join()
    assert process.exitcode == 0
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def named(*labels):
    names, target = np.unique(labels, return_inverse=True)
    return ImageDataset(IMAGES[: len(labels)], target, names)


def test_a_split_joins_a_file_and_overwrite_replaces_only_it(tmp_path):
    path = tmp_path / "a.h5"
    save_h5(path, DATA)
    with h5py.File(path, "a") as file:
        file["notes"], file.attrs["licence"] = [1, 2], "CC0"
    save_h5(path, named("dog", "cat"), split="test")
    assert load_h5(path, split="test").labels.tolist() == ["dog", "cat"]
    with pytest.raises(FileExistsError, match=r'"test" split.*overwrite=True'):
        save_h5(path, DATA, split="test")
    save_h5(path, named("ant", "dog", "ant"), split="test", overwrite=True)
    assert load_h5(path, split="test").labels.tolist() == ["ant", "dog", "ant"]
    train = load_h5(path, split="train")
    assert train.labels.tolist() == CATS
    assert_array_equal(train.images, IMAGES)
    with h5py.File(path) as file:
        assert (list(file["notes"]), file.attrs["licence"]) == ([1, 2], "CC0")


def test_pack_adds_a_test_split_that_train_uses(catlr, photos, tmp_path):
    path, more = tmp_path / "a.h5", write_photos(tmp_path / "more", 2, seed=1)
    (more / "fox").mkdir()
    assert catlr("pack", photos, path)[0] == 0
    assert catlr("pack", more, path, "--split", "test", "--overwrite")[0] == 0
    assert "--overwrite" in catlr("pack", more, path, "--split", "test")[2]
    out = catlr("train", path, "--learning-rate", 0.001, "--iterations", 20)[1]
    assert ("30/30" in out, "4/4" in out) == (True, True)


@pytest.mark.parametrize(
    "contents",
    [
        {"train/x": IMAGES, "train/y": Y},
        {"x": IMAGES, "y": Y},
        {"train_set_x": IMAGES, "train_set_y": Y},
        {"train_set_x": IMAGES, "train_set_y": Y, "list_classes": [0, 1]},
        {"train_set_x": IMAGES, "train_set_y": Y + 1, "list_classes": [b"a", b"b"]},
        {"x_test": IMAGES, "y_test": Y, "x_unlabelled": IMAGES[:3]},
        {"x_train": IMAGES.reshape(4, -1)},
    ],
)
def test_images_that_a_split_cannot_join_are_not_replaced(h5, contents):
    path = h5(contents)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="another file"):
        save_h5(path, DATA, split="test", overwrite=True)
    assert path.read_bytes() == before


@pytest.mark.parametrize("split", ["x", "data", "Fold1", "my_labels", "classes"])
def test_any_word_will_do_for_a_split(tmp_path, split):
    save_h5(tmp_path / "a.h5", named("ant", "bee"))
    save_h5(tmp_path / "a.h5", DATA, split=split)
    assert load_h5(tmp_path / "a.h5", split=split).labels.tolist() == CATS


@pytest.mark.parametrize(
    "names", [[b"caf\xe9", b"b"], ["caf\udce9", "b"], ["caf\xe9", "cafe\u0301"]]
)
def test_names_that_would_not_load_are_not_saved(tmp_path, names):
    with pytest.raises(ValueError, match=r"UTF-8|two ways"):
        save_h5(tmp_path / "a.h5", ImageDataset(IMAGES, Y, np.array(names)))
    assert not list(tmp_path.iterdir())


def test_of_simultaneous_saves_one_wins_and_no_split_is_lost(tmp_path, monkeypatch):
    replace = os.replace

    def dawdle(*paths):
        time.sleep(0.02)
        replace(*paths)

    def saved(split):
        with suppress(FileExistsError):
            save_h5(tmp_path / "a.h5", DATA, split=split)
            return split
        return ""

    monkeypatch.setattr(os, "replace", dawdle)
    with ThreadPoolExecutor(6) as pool:
        assert sorted("".join(pool.map(saved, "aabbcc"))) == list("abc")
    for split in "abc":
        assert load_h5(tmp_path / "a.h5", split=split).labels.tolist() == CATS
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]
