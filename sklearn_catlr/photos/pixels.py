"""Going through a dataset's images without running out of memory."""

from collections.abc import Iterator
from math import prod

import numpy as np

from .._images.batches import Batch
from .._images.rendering import Size
from .._images.transformer import ImageTransformer, pixels_for
from .._support.arrays import Dense, is_dask
from .._support.bars import in_batches
from .._support.extras import require
from .._support.memory import batch_length, free_memory

LONGEST_BATCH = 256  # keeps the progress bar moving
FLOAT_BYTES = 8
MEMORY_SHARE = 1 / 3  # for the float pixels; the fit needs room as well


def memory_budget() -> float:
    """Return the bytes that float pixels may take."""
    return MEMORY_SHARE * free_memory()


def floats_fit(n_values: int) -> bool:
    return FLOAT_BYTES * n_values <= memory_budget()


def _row_length(transformer: ImageTransformer) -> int:
    return getattr(transformer, "n_features_in_", 0)  # an embedder's rows are short


def images_a_batch(transformer: ImageTransformer, stored_bytes: int = 0) -> int:
    """Return how many images ``transformer`` has room for at a time."""
    row_bytes = FLOAT_BYTES * _row_length(transformer)
    return batch_length(max(stored_bytes, row_bytes), LONGEST_BATCH)


def batches_of(
    images: Batch, transformer: ImageTransformer, label: str
) -> Iterator[Batch]:
    stored = 0 if isinstance(images, list) else images.nbytes // len(images)
    for batch in in_batches(images, images_a_batch(transformer, stored), label):
        yield batch if isinstance(batch, list) else np.asarray(batch)


def read_batches(
    paths: Batch, transformer: ImageTransformer, size: Size
) -> Iterator[np.ndarray]:
    for batch in in_batches(
        paths, batch_length(3 * prod(size), LONGEST_BATCH), "Reading"
    ):
        yield pixels_for(transformer, batch, size)


def features_of(images: Batch, transformer: ImageTransformer) -> Dense:
    """Return the transformed images, lazily if they would not fit in memory."""
    length = _row_length(transformer)
    if length and not is_dask(images) and not floats_fit(length * len(images)):
        array = np.asarray(images)
        chunks = (batch_length(FLOAT_BYTES * length, len(array)), *array.shape[1:])
        images = require("dask.array", "dask").from_array(array, chunks, name=False)
    return transformer.transform(images)
