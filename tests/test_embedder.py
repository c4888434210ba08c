import os
import pickle
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.datasets import load_sample_image
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from sklearn_catlr import GDLogisticRegression, ImageEmbedder
from sklearn_catlr._embedder import network as _network
from sklearn_catlr._embedder.estimator import DEFAULT_COMMIT
from sklearn_catlr.io import load_model, save_model

needs_torch = pytest.mark.skipif(
    not (find_spec("transformers") and find_spec("torch")),
    reason="the torch extra is not installed",
)
MODEL = "facebook/dinov2-small"
PHOTO = load_sample_image("flower.jpg")
NETWORK = Path(__file__).parent / "fixtures" / "network"


@pytest.mark.parametrize(
    ("module", "model", "extra"),
    [("onnxruntime", MODEL, "embed"), ("torch", NETWORK, "torch")],
)
def test_without_an_extra_the_error_gives_the_command(
    monkeypatch, module, model, extra
):
    _network.load_network.cache_clear()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        ImageEmbedder(model).fit([PHOTO])


@needs_torch
@pytest.mark.parametrize("shape", [(224, 224), (112, 168)])
def test_features_equal_those_of_transformers_itself(tmp_path, shape):
    from transformers import AutoImageProcessor, AutoModel

    size = {"height": shape[0], "width": shape[1]}
    processor = AutoImageProcessor.from_pretrained(
        MODEL, size=size, do_center_crop=False
    )
    output = AutoModel.from_pretrained(MODEL)(**processor([PHOTO], return_tensors="pt"))
    Image.fromarray(PHOTO).save(tmp_path / "a.png")
    forms = [PHOTO, PHOTO / 255, tmp_path / "a.png", Image.fromarray(PHOTO)]
    embedder = ImageEmbedder(size=shape, batch_size=3, precision="float32")
    features = embedder.fit_transform(forms)
    assert_allclose(
        features, output.pooler_output.detach().numpy().repeat(4, 0), atol=1e-3
    )


def test_clones_and_pickles_share_one_network(tiny_dinov2):
    embedder = ImageEmbedder(tiny_dinov2).fit([PHOTO])
    loads, pickled = _network.load_network.cache_info().misses, pickle.dumps(embedder)
    assert len(pickled) < 1000
    copied = pickle.loads(pickled).transform([PHOTO])
    assert_array_equal(copied, clone(embedder).fit_transform([PHOTO]))
    assert _network.load_network.cache_info().misses == loads
    assert len(embedder.get_feature_names_out()) == copied.shape[1] == 32
    with pytest.raises(ValueError, match="must be"):
        embedder.transform(np.zeros((2, 300), np.uint8))


def test_it_recognises_cats_before_and_after_saving(cats, tmp_path):
    train, test = cats
    pipe = make_pipeline(ImageEmbedder(), GDLogisticRegression())
    pipe.fit(train.images[::3], train.labels[::3])
    save_model(tmp_path / "a.h5", pipe)
    loaded, few = load_model(tmp_path / "a.h5"), test.images[:3]
    assert np.mean(loaded.predict(test.images) == test.labels) >= 0.96
    assert_array_equal(loaded.decision_function(few), pipe.decision_function(few))
    assert (loaded[0].model, len(loaded[0].revision_)) == (MODEL, 40)
    assert loaded[0].precision_ == "int8"


def test_int8_is_near_float32_whatever_the_batch_and_the_threads(tiny_dinov2):
    images = np.random.default_rng(0).integers(0, 256, (7, 16, 16, 3), np.uint8)
    images[::2] //= 8
    embedder = ImageEmbedder(tiny_dinov2, precision="int8").fit(images)
    together, exact = (
        embedder.transform(images),
        ImageEmbedder(tiny_dinov2).fit_transform(images),
    )
    with threadpool_limits(1):
        assert_array_equal(
            embedder.set_params(batch_size=1).transform(images), together
        )
    assert 1e-5 < np.abs(together - exact).max() < 0.05 * np.abs(exact).max()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"precision": "half"}, "precision must be"),
        ({"size": 3}, "at least 4"),
        ({"model": NETWORK, "precision": "int8"}, "int8 is for DINOv2"),
    ],
)
def test_what_cannot_be_done_is_refused(tiny_dinov2, options, cause):
    with pytest.raises(ValueError, match=cause):
        ImageEmbedder(tiny_dinov2).set_params(**options).fit([PHOTO])


@pytest.fixture
def folder(tiny_dinov2, tmp_path):
    return shutil.copytree(tiny_dinov2, tmp_path / "network")


@pytest.mark.parametrize("file", ["model.safetensors", "config.json"])
def test_a_file_that_was_cut_short_is_named(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{file} is damaged"):
        ImageEmbedder(folder).fit([PHOTO])


def test_a_folder_may_move_but_not_change(folder, tmp_path, monkeypatch):
    os.utime(folder / "model.safetensors", (0, 0))
    embedder = ImageEmbedder(folder, size=np.array([8, 8])).fit([PHOTO])
    features, moved = embedder.transform([PHOTO]), folder.rename(tmp_path / "moved")
    with pytest.raises(ValueError, match=r"not there.*set_params"):
        embedder.transform([PHOTO])
    monkeypatch.setenv("HOME", str(tmp_path))
    assert_array_equal(
        embedder.set_params(model="~/moved").transform([PHOTO]), features
    )
    weights = moved / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"1234")
    os.utime(weights, (0, 0))
    with pytest.raises(ValueError, match="not those"):
        embedder.transform([PHOTO])


def test_offline_a_fetched_network_works_and_another_says_how(tiny_dinov2, tmp_path):
    script = """
import sys, numpy as np
from sklearn_catlr import ImageEmbedder
images = np.zeros((1, 8, 8, 3), np.uint8)
print(ImageEmbedder(size=16).fit_transform(images).shape, "torch" in sys.modules)
ImageEmbedder("facebook/dinov2-base").fit(images)
"""
    shutil.copytree(
        tiny_dinov2,
        tmp_path / "models--facebook--dinov2-small/snapshots" / DEFAULT_COMMIT,
    )
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=offline, capture_output=True, text=True
    )
    assert done.stdout == "(1, 32) False\n"
    assert "hf download facebook/dinov2-base" in done.stderr


@needs_torch
def test_a_local_model_is_pinned_and_must_be_safetensors(tmp_path, capfd):
    import transformers

    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
    )
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(
        '{"size": 32, "do_normalize": false}'
    )
    capfd.readouterr()
    embedder = ImageEmbedder(tmp_path).fit([PHOTO])
    assert "it/s" not in capfd.readouterr().err  # a progress bar
    features = embedder.transform([PHOTO])
    assert (embedder.size_, features.shape) == ((32, 32), (1, 8))
    # This checkpoint has no pooler, and one made up at random would differ each load.
    reloaded = _network.load_network.__wrapped__(
        embedder._checkpoint(), None, "float32", True
    )
    assert_allclose(
        reloaded(np.array(Image.fromarray(PHOTO).resize((32, 32)))[None]), features
    )

    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="not those"):
        embedder.transform([PHOTO])
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(ValueError, match="safetensors"):
        embedder.fit([PHOTO])
