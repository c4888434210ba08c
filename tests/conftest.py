import os

os.environ["SCIPY_ARRAY_API"] = "1"  # or scikit-learn skips one of its checks
os.environ["MPLBACKEND"] = "agg"
# Idle threads would spin on the core that the other test process needs.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"

import gc
import json
from functools import partial
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import pytest
import sklearn
from hypothesis import HealthCheck, settings
from on_devices import on_second
from photo_job import QUICK
from PIL import Image
from safetensors.numpy import save_file

from sklearn_catlr._cli.app import main
from sklearn_catlr._embedder.on_onnx import OnnxNetwork
from sklearn_catlr._engine import plan
from sklearn_catlr._support import dispatch
from sklearn_catlr.io import load_h5
from sklearn_catlr.photos import preparing

gc.set_threshold(50_000)  # each collection goes through much of what was imported
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if "CATLR_DATA" not in os.environ:
        pytest.skip("CATLR_DATA does not name a folder with the course's files")
    return Path(os.environ["CATLR_DATA"]).resolve()


@pytest.fixture(scope="session")
def cats(real_data):
    return [
        load_h5(real_data / f"{split}_catvnoncat.h5") for split in ("train", "test")
    ]


def skl2onnx_or_skip():
    reason = "this skl2onnx cannot be imported beside this scikit-learn"
    return pytest.importorskip("skl2onnx", reason=reason, exc_type=ImportError)


def write_photos(root, count, seed=0, names=("cat", "dog")):
    """Noisy pictures in which each class has its own bright colour channel."""
    rng = np.random.default_rng(seed)
    for channel, name in enumerate(names):
        (root / name).mkdir(parents=True)
        for index in range(count):
            pixels = rng.integers(0, 128, (30, 40, 3), np.uint8)
            pixels[..., channel] += 100
            Image.fromarray(pixels).save(root / name / f"{index}.png")
    return root


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos", 15)


@pytest.fixture
def catlr(capsys):
    """Run a command in this process; return its status, output and errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def h5(tmp_path):
    def write(contents):
        with h5py.File(tmp_path / "data.h5", "w") as file:
            file.update(contents)
        return tmp_path / "data.h5"

    return write


@pytest.fixture(autouse=True)
def _no_hub_and_no_home(monkeypatch, tmp_path_factory):
    """Unless a test asks for a network, commands act as if there were none."""
    monkeypatch.setattr(preparing, "has_embed_extra", lambda: False)
    monkeypatch.setattr(
        preparing, "cache_folder", lambda: tmp_path_factory.getbasetemp() / "cache"
    )


@pytest.fixture(scope="session")
def tiny_dinov2(tmp_path_factory):
    """A folder with one layer of DINOv2, whose weights are random."""
    width, shapes = 32, {}
    for name, shape in {
        "embeddings.patch_embeddings.projection": (width, 3, 4, 4),
        "layernorm": (width,),
        **{f"encoder.layer.0.{name}": (width,) for name in ("norm1", "norm2")},
        **{
            f"encoder.layer.0.{name}": (width, width)
            for name in (
                *(f"attention.attention.{part}" for part in ("query", "key", "value")),
                *("attention.output.dense", "mlp.fc1", "mlp.fc2"),
            )
        },
    }.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": (width,)}
    shapes |= {f"encoder.layer.0.layer_scale{i}.lambda1": (width,) for i in (1, 2)}
    shapes["embeddings.cls_token"] = (1, 1, width)
    shapes["embeddings.position_embeddings"] = (1, 17, width)
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("dinov2")
    tensors = {n: rng.normal(0, 0.3, s).astype("f4") for n, s in shapes.items()}
    save_file(tensors, folder / "model.safetensors")
    config = {"model_type": "dinov2", "hidden_size": width, "patch_size": 4}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    recipe = {"image_processor_type": "BitImageProcessor", "crop_size": 16}
    recipe |= {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "preprocessor_config.json").write_text(json.dumps(recipe))
    return folder


@pytest.fixture
def with_embed_extra(monkeypatch, tiny_dinov2):
    monkeypatch.setattr(preparing, "has_embed_extra", lambda: True)
    monkeypatch.setattr(preparing, "DEFAULT_MODEL", tiny_dinov2)


@pytest.fixture
def embedded(monkeypatch):
    """The sizes of the batches that reach a network on ONNX Runtime."""
    embed, counts = OnnxNetwork.__call__, []
    monkeypatch.setattr(
        OnnxNetwork, "__call__", lambda n, x: counts.append(len(x)) or embed(n, x)
    )
    return counts


@pytest.fixture
def pixel_model(catlr, photos, tmp_path):
    assert catlr("train", photos, *QUICK, "-o", tmp_path / "model.h5")[0] == 0
    return tmp_path / "model.h5"


@pytest.fixture
def dispatching():
    with sklearn.config_context(array_api_dispatch=True):
        yield


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def pytest_addoption(parser):
    parser.addoption("--cuda", action="store_true", help="also test on a GPU")


def pytest_generate_tests(metafunc):
    on_gpu = metafunc.config.getoption("--cuda")
    if "put" in metafunc.fixturenames:
        places = ["strict", "cpu", *["cuda", "cupy"] * on_gpu]
        metafunc.parametrize("put", places, indirect=True)


@pytest.fixture
def put(request):
    """Put an array on a device. CPU tensors take a GPU's path, in several blocks."""
    with patch.object(plan, "DEVICE_ENTRIES", 20_000):
        if request.param == "strict":
            yield on_second
        elif request.param == "cupy":
            yield import_module("cupy").asarray
        else:
            with patch.object(dispatch, "_is_cpu_tensor", lambda X: False):
                torch = request.getfixturevalue("torch")
                yield partial(torch.asarray, device=request.param)
