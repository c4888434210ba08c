import os

os.environ["SCIPY_ARRAY_API"] = "1"  # or scikit-learn skips one of its checks
os.environ["MPLBACKEND"] = "agg"

from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

from sklearn_catlr._cli.app import main
from sklearn_catlr.io import load_h5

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
