"""Arrays of other libraries in Pipelines, files, plots and scikit-learn's tools."""

import copy
import pickle
import subprocess
import sys

import array_api_strict as strict
import matplotlib.pyplot as plt
import numpy as np
import onnxruntime
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from on_devices import NO_FLOAT64, on_second, read
from reference import (
    table,
)
from sklearn.base import clone
from sklearn.callback import ScoringMonitor
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV, ImageFlattener
from sklearn_catlr.io import load_model, save_model, save_onnx
from sklearn_catlr.plot import MistakesDisplay, WeightsDisplay

pytestmark = pytest.mark.usefixtures("dispatching")


PIXELS = np.random.default_rng(0).integers(0, 256, (40, 5, 4, 3), np.uint8)


@pytest.mark.parametrize(
    "images", [PIXELS, PIXELS / 255, 1.0 * PIXELS, PIXELS * np.uint16(257)]
)
def test_the_flattener_finds_white_on_the_device(put, images):
    flattener, batch = ImageFlattener().fit(put(images)), put(images.copy())
    rows = flattener.transform(batch)
    assert_allclose(read(rows, batch), PIXELS.reshape(40, -1) / 255)
    assert_allclose(read(flattener.inverse_transform(rows), batch), PIXELS / 255)
    assert_array_equal(read(batch), images)


def test_the_flattener_refuses_on_a_device_what_it_cannot_do(put):
    with pytest.raises(ValueError, match="not resized"):
        ImageFlattener(size=2).fit_transform(put(PIXELS))
    with pytest.raises(ValueError, match=r"0\.\.255 is expected"):
        ImageFlattener().fit(put(1.0 * PIXELS)).transform(put(PIXELS / 255))


LOADING = """
import pickle, sys
import numpy as np
pipeline = pickle.load(open("model.pickle", "rb"))
print(pipeline.predict(np.load("images.npy")).tolist())
assert not {"torch", "array_api_strict"} & set(sys.modules)
"""


def test_a_model_from_a_device_is_stored_for_numpy_alone(put, tmp_path):
    y, search = np.arange(40) % 2, GDLogisticRegressionCV([0.05], [50], cv=2)
    pipeline = make_pipeline(ImageFlattener(), search).fit(put(PIXELS), put(y))
    expected = read(pipeline.predict(put(PIXELS)))
    save_model(tmp_path / "model.h5", pipeline)
    save_onnx(tmp_path / "model.onnx", pipeline)
    loaded = load_model(tmp_path / "model.h5")
    assert_array_equal(loaded.predict(PIXELS), expected)
    assert_array_equal(read(loaded.predict(put(PIXELS)), put(y)), expected)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert_array_equal(session.run(["label"], {"images": PIXELS})[0], expected)
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(pipeline))
    np.save(tmp_path / "images.npy", PIXELS)
    printed = subprocess.check_output([sys.executable, "-c", LOADING], cwd=tmp_path)
    assert printed.decode().strip() == str(expected.tolist())
    read(search.coef_, put(y))  # saving has moved nothing


def test_a_model_meets_numpy_by_a_copy_or_without_dispatch():
    X, y = table()
    model = GDLogisticRegression().fit(on_second(X), y)
    expected = read(model.predict(on_second(X)))
    with pytest.raises(ValueError, match="same namespace"):
        model.predict(X)
    assert_array_equal(copy.deepcopy(model).predict(X), expected)
    with sklearn.config_context(array_api_dispatch=False):
        assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(
    "model", [GDLogisticRegression(), GDLogisticRegressionCV(), ImageFlattener()]
)
def test_without_dispatch_a_device_is_refused_by_naming_the_setting(model):
    X, y = table()
    with (
        sklearn.config_context(array_api_dispatch=False),
        pytest.raises(TypeError, match="array_api_dispatch=True"),
    ):
        model.fit(on_second(X), y)


@pytest.mark.parametrize(
    "dtype", ["float64", "float32", "bfloat16", "float16", "int64", "uint16"]
)
@pytest.mark.parametrize("dispatches", [True, False])
def test_tensors_of_every_type_on_the_cpu(torch, dtype, dispatches):
    X, y = table(100, 4, 3)
    X = np.rint(8 * X + 40)
    rows = torch.asarray(X, dtype=getattr(torch, dtype))
    rows.requires_grad_(rows.is_floating_point())
    with sklearn.config_context(array_api_dispatch=dispatches):
        model = GDLogisticRegression().fit(rows, torch.asarray(y))
        chances = model.predict_proba(rows)
        GDLogisticRegressionCV([0.001], [2], cv=2).fit(rows, y)
        images = ImageFlattener(2, scale=255).fit_transform(rows.reshape(25, 4, 4))
    expected = GDLogisticRegression().fit(X, y).predict_proba(X)
    assert_allclose(read(chances), expected, atol=1e-4)
    assert isinstance(chances, torch.Tensor if dispatches else np.ndarray)
    assert images.shape == (25, 4)


def test_tensors_pass_through_scikit_learns_tools(torch):
    X, y = table(60, 4, 3)
    rows, labels, model = torch.asarray(X), torch.asarray(y), GDLogisticRegression()
    chances = cross_val_predict(model, rows, labels, cv=2, method="predict_proba")
    expected = cross_val_predict(model, X, y, cv=2, method="predict_proba")
    assert_allclose(read(chances, rows), expected)
    monitor = ScoringMonitor(scoring_train="accuracy")
    model.set_callbacks(monitor).fit(rows, labels)
    assert monitor.get_logs().train_scores[-1]["accuracy"] > 0.5


def test_a_search_takes_splits_from_the_device_and_scores_there(put):
    X, y = table()
    splits = [(np.arange(40), np.arange(40, 60))]
    expected = GDLogisticRegressionCV(scoring="roc_auc", cv=splits).fit(X, y)
    search = clone(expected).set_params(cv=[tuple(map(put, splits[0]))])
    search.fit(put(X), put(y))
    assert search.score(put(X), put(y)) == pytest.approx(expected.score(X, y))
    assert_array_equal(read(search.classes_, put(y)), [0, 1])


def test_labels_that_a_device_would_round_stay_in_numpy():
    X, y = table(60, 4, 3)
    rows = strict.asarray(X.astype(np.float32), device=NO_FLOAT64)
    predicted = GDLogisticRegression().fit(rows, y + 2.0**24).predict(rows)
    assert set(predicted - 2**24) == {0, 1, 2}


def test_a_pipeline_on_a_device_can_be_plotted(put):
    images, y = put(PIXELS), put(np.arange(40) % 2)
    pipeline = make_pipeline(ImageFlattener(), GDLogisticRegression(0.001, 2))
    pipeline.fit(images, y)
    wrong = read(pipeline.predict(images)) != read(y)
    shown = MistakesDisplay.from_estimator(pipeline, images, y, n_images=1).images[0]
    assert any((shown == image).all() for image in PIXELS[wrong])
    assert WeightsDisplay.from_estimator(pipeline).weights.shape == (1, 5, 4)
    plt.close("all")


def test_a_subclass_of_tensor_is_on_the_same_device(torch):
    X, y = table()
    rows = torch.asarray(X)
    model = GDLogisticRegression().fit(torch.nn.Parameter(rows), y)
    assert model.predict(rows).equal(model.predict(torch.nn.Parameter(rows)))


def test_a_tensor_that_is_not_on_the_cpu_needs_dispatch(torch):
    with (
        sklearn.config_context(array_api_dispatch=False),
        pytest.raises(TypeError, match=r"device meta.*array_api_dispatch=True"),
    ):
        GDLogisticRegression().fit(torch.ones((4, 2), device="meta"), [0, 1, 0, 1])
