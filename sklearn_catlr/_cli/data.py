"""Opening a DATA argument, and keeping its images within memory."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from .._images.reader import Size, read_images
from .._support.arrays import is_dask
from .._support.bars import in_batches
from .._support.extras import require
from ..io import ImageDataset, load_h5
from ..io._dataset import match_classes
from ..io._files import datasets_in, open_h5, require_memory
from ..io._folder import list_image_folder
from ..io._h5_layout import find_layout, splits_in
from ..io._load_h5 import CHUNK_VALUES
from .terminal import say

BATCH = 256


def memory_budget() -> float:
    """Return the bytes that float pixels may take. The fit needs room as well."""
    return psutil.virtual_memory().available / 3


def splits_of(path: Path) -> list[str]:
    if path.is_dir():
        return []
    with open_h5(path) as file:
        return splits_in(datasets_in(file))


def _open_file(path: Path, wanted: str) -> ImageDataset:
    splits = splits_of(path)
    if wanted not in splits and len(splits) > 1:
        raise ValueError(f'{path} has no "{wanted}" split, only {", ".join(splits)}.')
    split = wanted if wanted in splits else None
    if splits and not split:
        say(f'Using the "{splits[0]}" split, the only one with labels in {path}.')
    with open_h5(path) as file:
        datasets = datasets_in(file)
        n_values = datasets[find_layout(datasets, path, split, None, None).images].size
    return load_h5(path, split=split, lazy=8 * n_values > memory_budget())


def open_data(path: Path, split: str, classes: Any = None) -> ImageDataset:
    """Return a file's dataset, lazy if it is large, or a folder's with its paths.

    ``classes`` are matched by name only: what a bare number stands for is not guessed.
    """
    data = list_image_folder(path) if path.is_dir() else _open_file(path, split)
    if classes is None:
        return data
    found, places = np.unique(data.labels, return_inverse=True)
    target = match_classes(found, classes, path)[places]
    return replace(data, target=target, target_names=classes)


def read_batches(paths: list[str], size: Size) -> Iterator[np.ndarray]:
    batch_size = max(8, BATCH * 64 * 64 // max(64 * 64, size[0] * size[1]))
    return (
        read_images(batch, size) for batch in in_batches(paths, batch_size, "Reading")
    )


def with_pixels(dataset: ImageDataset, size: Size) -> ImageDataset:
    """Return the dataset with its photos read, if it is a folder's."""
    if dataset.paths is None:
        return dataset
    shape = (len(dataset.paths), *size, 3)
    require_memory(
        int(np.prod(shape)), "The folder", "Use `catlr pack`, then train on that."
    )
    images, start = np.empty(shape, np.uint8), 0
    for batch in read_batches(dataset.paths, size):
        images[start : start + len(batch)] = batch
        start += len(batch)
    return replace(dataset, images=images)


def batches_of(images: Any, label: str) -> Iterator[Any]:
    """Yield paths or pixels, a few at a time."""
    for batch in in_batches(images, BATCH, label):
        yield batch if isinstance(batch, list) else np.asarray(batch)


def fingerprints(images: Any, flattener: Any) -> np.ndarray:
    """Return a value for each image, equal for copies from any source."""
    digests = [
        hashlib.sha1(row, usedforsecurity=False).digest()
        for batch in batches_of(images, "Comparing")
        for row in np.rint(flattener.transform(batch) * 255).astype(np.int32)
    ]
    return np.array(digests)


def features_of(images: Any, transformer: Any) -> Any:
    """Return the transformed images, lazily if they would not fit in memory."""
    width = getattr(transformer, "n_features_in_", 0)  # an embedder's output is small
    if not is_dask(images) and 8 * width * len(images) > memory_budget():
        chunks = (max(1, CHUNK_VALUES // width), *images.shape[1:])
        images = require("dask.array", "dask").from_array(images, chunks, name=False)
    return transformer.transform(images)
