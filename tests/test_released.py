"""What release 0.1.0 stored opens whole, and predicts what it predicted then."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from test_embedder import needs_torch
from test_h5 import CATS, IMAGES
from test_saving import fitted

from sklearn_catlr import ImageEmbedder
from sklearn_catlr.io import load_h5, load_model, save_model

FIXTURES = Path(__file__).parent / "fixtures"
pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator Pipeline")


def unpickled(name="pipelines"):
    return pickle.loads((FIXTURES / f"{name}_0.1.0.pickle").read_bytes())


def assert_predicts_the_same(pipeline, case, folder):
    save_model(folder / "again.h5", pipeline, overwrite=True)
    for each in (pipeline, load_model(folder / "again.h5")):
        assert_allclose(
            each.predict_proba(case["images"]), case["probabilities"], atol=1e-5
        )
        assert each.classes_.tolist() == ["ant", "bee", "cat"]


def test_a_dataset_file():
    data = load_h5(FIXTURES / "dataset_v1.h5")
    assert_array_equal(data.images, IMAGES)
    assert data.labels.tolist() == CATS


def test_a_model_file_equals_a_new_fit():
    loaded = load_model(FIXTURES / "model_v1.h5")
    expected = fitted(learning_rate=0.05, num_iterations=30).predict_proba(IMAGES)
    assert_allclose(loaded.predict_proba(IMAGES), expected)
    assert loaded.classes_.tolist() == ["cat", "non-cat"]


@pytest.mark.parametrize(
    "name", ["fixed rate", "search", "counts", "stated scale", "standardised", "stream"]
)
def test_pickled_pipelines(name, tmp_path):
    case = unpickled()[name]
    assert_predicts_the_same(case["pipeline"], case, tmp_path)


@pytest.mark.parametrize(
    "name", ["v1_counts", "v1_standardised", "v1_stream", "v2_stream"]
)
def test_model_files(name, tmp_path):
    pipeline = load_model(FIXTURES / f"model_{name}.h5")
    assert_predicts_the_same(pipeline, unpickled()[name[3:]], tmp_path)


def test_a_stored_stream_goes_on():
    case = unpickled()["stream"]
    files = (load_model(FIXTURES / f"model_v{version}_stream.h5") for version in (1, 2))
    for flattener, model in (case["pipeline"], *files):
        model.partial_fit(flattener.transform(case["images"][20:]), case["labels"][20:])
        assert_allclose(model.coef_, case["next_coef"])


@needs_torch
def test_an_embedder_keeps_its_digest_and_its_features(tmp_path, monkeypatch):
    monkeypatch.chdir(FIXTURES)
    case = unpickled("embedder")
    for pipeline in (case["pipeline"], load_model("model_v1_embedder.h5")):
        assert_predicts_the_same(pipeline, case, tmp_path)
    # This network's processor flips to BGR, which only a new fit heeds.
    old = pipeline[0].transform(case["images"])
    assert not np.allclose(pipeline[0].fit_transform(case["images"]), old, atol=0.01)


def test_an_embedder_that_was_stored_with_no_precision_stays_in_float32(tiny_dinov2):
    old, images = unpickled("embedder")["pipeline"][0], IMAGES[:2]
    new = ImageEmbedder(tiny_dinov2, size=old.size_, precision="float32").fit(images)
    old.model, old.revision_, old.n_features_out_ = tiny_dinov2, new.revision_, 32
    assert_allclose(old.transform(images), new.transform(images), atol=1e-6)
    for each in (old, load_model(FIXTURES / "model_v1_embedder.h5")[0]):
        assert (each.precision_, clone(each).precision) == ("float32", "float32")
