"""Exported models, run by ONNX Runtime alone."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import skl2onnx_or_skip
from numpy.testing import assert_allclose, assert_array_equal
from reference import table
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_catlr import (
    GDLogisticRegression,
    GDLogisticRegressionCV,
    ImageEmbedder,
    ImageFlattener,
)
from sklearn_catlr.io import (
    load_model,
    read_images,
    register_with_skl2onnx,
    save_model,
    save_onnx,
)

IMAGES = np.random.default_rng(0).integers(0, 256, (40, 16, 16, 3), np.uint8)
LABELS = {
    "two": np.array(["é", "b"] * 20),
    "ten": np.arange(40) % 10 - 3,
    "flags": np.arange(40) < 9,
}


def assert_exports(model, inputs, path, name="images", fed=None):
    save_onnx(path, model)
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    labels, chances = session.run(
        ["label", "probabilities"], {name: inputs if fed is None else fed}
    )
    assert_array_equal(labels, model.predict(inputs))
    assert_allclose(chances, model.predict_proba(inputs), atol=1e-5)
    assert (
        json.loads(session.get_modelmeta().custom_metadata_map["classes"])
        == model.classes_.tolist()
    )


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("first", ["pixels", "float32", "int8"])
def test_a_pipeline(tiny_dinov2, tmp_path, first, labels):
    step = (
        ImageFlattener()
        if first == "pixels"
        else ImageEmbedder(tiny_dinov2, precision=first)
    )
    pipe = make_pipeline(step, GDLogisticRegression(alpha=0.01)).fit(
        IMAGES, LABELS[labels]
    )
    assert_exports(pipe, IMAGES, tmp_path / "a.onnx")


def test_a_stated_scale_and_grey_images(tiny_dinov2, tmp_path):
    dim, grey = IMAGES // 16, IMAGES[..., 0] // 16
    pipe = make_pipeline(ImageFlattener(scale=16), GDLogisticRegressionCV())
    assert_exports(
        pipe.fit(grey, LABELS["two"]), grey, tmp_path / "a.onnx", fed=grey[..., None]
    )
    pipe = make_pipeline(ImageEmbedder(tiny_dinov2, scale=16), GDLogisticRegression())
    assert_exports(pipe.fit(dim, LABELS["two"]), dim, tmp_path / "b.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "b.onnx")
    assert session.get_modelmeta().custom_metadata_map["white"] == "16"


def test_a_model_of_fractions_takes_bytes_as_photos(tmp_path):
    pipe = make_pipeline(ImageFlattener(scale=1), GDLogisticRegression())
    pipe.fit(IMAGES / 255, LABELS["two"])
    assert_exports(pipe, IMAGES / 255, tmp_path / "a.onnx", fed=IMAGES)
    assert_array_equal(pipe[0].fit(IMAGES).transform(IMAGES), IMAGES.reshape(40, -1))


@pytest.mark.parametrize(
    "labels", [np.char.encode(LABELS["two"]), LABELS["two"].astype("T")]
)
def test_every_kind_of_text_names_the_classes(tmp_path, labels):
    pipe = make_pipeline(ImageFlattener(), GDLogisticRegression()).fit(IMAGES, labels)
    save_model(tmp_path / "a.h5", pipe)
    assert load_model(tmp_path / "a.h5").classes_.tolist() == pipe.classes_.tolist()
    save_onnx(tmp_path / "a.onnx", pipe)
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    assert_array_equal(session.run(["label"], {"images": IMAGES})[0], LABELS["two"])
    listed = session.get_modelmeta().custom_metadata_map["classes"]
    assert json.loads(listed) == ["b", "é"]


def test_a_lone_classifier(tmp_path):
    X, y = table(k=3)
    assert_exports(
        GDLogisticRegression().fit(X, y), X.astype("f4"), tmp_path / "a.onnx", "X"
    )


def test_what_cannot_be_exported_is_refused_and_replaces_nothing(tmp_path):
    (path := tmp_path / "a.onnx").write_text("old")
    scaled = make_pipeline(StandardScaler(), GDLogisticRegression()).fit(*table())
    with pytest.raises(TypeError, match="skl2onnx"):
        save_onnx(path, scaled, overwrite=True)
    signed = make_pipeline(ImageFlattener(), GDLogisticRegression())
    with pytest.raises(ValueError, match="both sides of 0"):
        save_onnx(path, signed.fit(IMAGES / 128 - 1, LABELS["two"]), overwrite=True)
    X, y = table()
    with pytest.raises(ValueError, match="large offset"):
        save_onnx(path, GDLogisticRegression().fit(X + 1.7e9, y), overwrite=True)
    times = np.random.default_rng(0).uniform(1.7e9, 1.73e9, (60, 1)) + [0, 1] * X[:, :2]
    save_model(tmp_path / "a.h5", GDLogisticRegression().fit(times, X[:, 1] > 0))
    with pytest.raises(ValueError, match="large offset"):  # though the two cancel
        save_onnx(path, load_model(tmp_path / "a.h5"), overwrite=True)
    with pytest.raises(FileExistsError):
        save_onnx(path, scaled[-1])
    assert path.read_text() == "old"


def test_the_command(catlr, photos, tmp_path):
    catlr("train", photos, "--size", 8, "--alpha", 1, "-o", tmp_path / "a.h5")
    assert catlr("export", tmp_path / "a.h5", tmp_path / "a.onnx")[0] == 0
    images = read_images([photos / "dog/0.png", photos / "cat/0.png"], 8)
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    assert session.run(None, {"images": images})[0].tolist() == ["dog", "cat"]
    assert "itself" in catlr("export", *[tmp_path / "a.h5"] * 2, "--overwrite")[2]


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("kind", [GDLogisticRegression, GDLogisticRegressionCV])
@pytest.mark.parametrize("zipmap", [False, True])
def test_skl2onnx_converts_a_pipeline_with_other_steps(k, kind, zipmap):
    to_onnx = skl2onnx_or_skip().to_onnx
    X, y = table(k=k)
    X, labels = X.astype("f4"), np.array(list("abcd"))[y]
    pipe = make_pipeline(StandardScaler(), kind()).fit(X, labels)
    register_with_skl2onnx()
    model = to_onnx(pipe, X[:1], options=None if zipmap else {"zipmap": False})
    found, chances = onnxruntime.InferenceSession(model.SerializeToString()).run(
        None, {"X": X}
    )
    chances = (
        [[row[name] for name in pipe.classes_] for row in chances]
        if zipmap
        else chances
    )
    assert_array_equal(found, pipe.predict(X))
    assert_allclose(chances, pipe.predict_proba(X), atol=1e-5)
