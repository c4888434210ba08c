"""The data that the benchmarks run on: real where we have it, else seeded."""

import gzip
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import ndimage, sparse
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.feature_extraction.text import TfidfTransformer

from sklearn_catlr.io import read_images

Problem = tuple[Any, np.ndarray]
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
SHIRT = 6


def data_file(name: str) -> Path:
    if "CATLR_DATA" not in os.environ:
        raise SystemExit(f"Set CATLR_DATA to the folder that holds {name}.")
    return Path(os.environ["CATLR_DATA"], name)


def course_file(name: str) -> Path:
    return data_file(f"{name}.h5")


def clothing_embeddings(split: str = "train") -> Problem:
    with np.load(data_file("clothing_embeddings.npz")) as file:
        y = np.unique(file[f"y_{split}"], return_inverse=True)[1]
        return file[f"X_{split}"].astype(float), y


def clothing_folder() -> Path:
    if "CLOTHING" not in os.environ:
        raise SystemExit("Set CLOTHING to a copy of clothing-dataset-small.")
    return Path(os.environ["CLOTHING"])


def clothing_photos(split: str) -> tuple[list[Path], np.ndarray]:
    paths = sorted(clothing_folder().glob(f"{split}/*/*.jpg"))
    return paths, np.unique([path.parent.name for path in paths], return_inverse=True)[
        1
    ]


def clothing_pixels(size: int = 64) -> Problem:
    paths, y = clothing_photos("train")
    return flat(read_images(paths, size), y)


def course_images(name: str) -> Problem:
    split = name.split("_")[0]
    with h5py.File(course_file(name)) as file:
        return file[f"{split}_set_x"][:], file[f"{split}_set_y"][:]


def fashion_images(split: str = "train") -> Problem:
    def read(name: str, header: int) -> np.ndarray:
        raw = gzip.decompress((FASHION / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(raw, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def flat(images: np.ndarray, y: np.ndarray) -> Problem:
    return images.reshape(len(images), -1) / 255, y.astype(int)


def shirts() -> Problem:
    images, y = fashion_images()
    return flat(images, y == SHIRT)


def noisy_labels(X: Any, rng: np.random.Generator) -> np.ndarray:
    logits = X @ rng.normal(size=X.shape[1])
    logits = 3 * (logits - logits.mean()) / logits.std()
    return (rng.random(len(logits)) < expit(logits)).astype(int)


def correlated_pixels(n: int = 5000) -> Problem:
    """Colour noise at several scales, whose spectrum falls like a photo's."""
    rng = np.random.default_rng(0)
    images = np.full((n, 32, 32, 3), 0.5)
    for blur in (0.5, 1, 2, 4, 8):
        noise = rng.normal(size=images.shape)
        layer = ndimage.gaussian_filter(noise, (0, blur, blur, 1))
        images += 0.1 * layer / layer.std()
    X = images.clip(0, 1).reshape(n, -1)
    return X, noisy_labels(X, rng)


def many_classes(n: int = 20_000, d: int = 384, classes: int = 100) -> Problem:
    """Overlapping clusters with a decaying spectrum, like a network's features."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=n)
    latent = 0.2 * rng.normal(size=(classes, d))[y] + rng.normal(size=(n, d))
    rotation = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return (latent * 4 / np.sqrt(np.arange(1, d + 1))) @ rotation + 0.1, y


def tall(n: int = 1_000_000, d: int = 20) -> Problem:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) @ (np.eye(d) + 0.3 * rng.normal(size=(d, d)))
    return X, noisy_labels(X, rng)


def documents(n: int = 50_000, d: int = 100_000, words: int = 100) -> Problem:
    """Tf-idf of documents whose words follow Zipf's law."""
    rng = np.random.default_rng(0)
    frequency = 1 / np.arange(10, d + 10)
    columns = rng.choice(d, size=n * words, p=frequency / frequency.sum())
    places = (np.arange(n, dtype="i4").repeat(words), columns.astype("i4"))
    counts = sparse.csr_matrix((np.ones(n * words), places), shape=(n, d))
    X = TfidfTransformer().fit_transform(counts)
    return X, noisy_labels(X, rng)


PROBLEMS: dict[str, Callable[[], Problem]] = {
    "cats": lambda: flat(*course_images("train_catvnoncat")),
    "signs": lambda: flat(*course_images("test_signs")),
    "digits": lambda: load_digits(return_X_y=True),
    "cancer": lambda: load_breast_cancer(return_X_y=True),
    "tall": tall,
    "sparse": documents,
    "pixels": correlated_pixels,
    "shirts": shirts,
    "classes": many_classes,
    "fashion": lambda: flat(*fashion_images()),
}
