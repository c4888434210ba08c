"""Writing labelled images in the course's HDF5 layout."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._dataset import ImageDataset
from ._files import StrPath, create_h5

CHUNK_BYTES = 2**20


def _stored_classes(dataset: ImageDataset) -> tuple[np.ndarray, np.ndarray]:
    target, names = np.asarray(dataset.target), np.asarray(dataset.target_names)
    if target.shape != (len(dataset.images),) or target.dtype.kind not in "iu":
        raise ValueError("target must hold one integer for each image.")
    if not len(target) or target.min() < 0 or target.max() >= len(names):
        raise ValueError(f"target must be indices into the {len(names)} target_names.")
    if len(np.unique(names)) != len(names):
        raise ValueError(f"target_names repeats a name: {names.tolist()}.")
    if all(isinstance(name, str) for name in names):
        names = np.array([name.encode() for name in names])
    elif names.dtype.kind not in "biuS":
        raise ValueError(f"target_names must be text or integers, got {names.dtype}.")
    return target.astype(np.int64), names


def write_batches(
    path: StrPath,
    dataset: ImageDataset,
    batches: Iterable[Any],
    split: str,
    overwrite: bool,
) -> None:
    """Write a dataset whose images arrive a batch at a time."""
    if not re.fullmatch(r"[A-Za-z0-9_]+", split):
        raise ValueError(f'split must be a word such as "train", got {split!r}.')
    target, names = _stored_classes(dataset)
    with create_h5(path, overwrite) as file:
        labels = file.create_dataset(f"{split}_set_y", data=target, fletcher32=True)
        labels.attrs["indexes"] = "list_classes"
        file.create_dataset("list_classes", data=names, fletcher32=True)
        start = 0
        for batch in map(np.asarray, batches):
            if not start:
                if batch.ndim < 2 or not batch.size or batch.dtype.kind not in "biuf":
                    raise ValueError("images must be an array of numbers, one a row.")
                rows = int(np.clip(CHUNK_BYTES // batch[0].nbytes, 1, len(target)))
                images = file.create_dataset(
                    f"{split}_set_x",
                    (len(target), *batch.shape[1:]),
                    batch.dtype,
                    chunks=(rows, *batch.shape[1:]),
                    fletcher32=True,
                )
            images[start : start + len(batch)] = batch
            start += len(batch)


def save_h5(
    path: StrPath,
    dataset: ImageDataset,
    *,
    split: str = "train",
    overwrite: bool = False,
) -> None:
    """Write a dataset under the course's keys, with checksums.

    The keys are ``{split}_set_x``, ``{split}_set_y`` and ``list_classes``. Pixels keep
    their type. A save that fails or is killed leaves any old file whole.

    Parameters
    ----------
    path : path
        The file to make.
    dataset : ImageDataset
        The data. Lazy images are written a part at a time. ``paths`` is not stored.
    split : str, default="train"
        The start of the keys.
    overwrite : bool, default=False
        Whether to replace an existing file, with all of its splits.
    """
    images = (
        dataset.images if hasattr(dataset.images, "shape") else np.array(dataset.images)
    )
    step = max(1, 64 * CHUNK_BYTES * len(images) // max(1, images.nbytes))
    batches = (images[start : start + step] for start in range(0, len(images), step))
    write_batches(path, dataset, batches, split, overwrite)
