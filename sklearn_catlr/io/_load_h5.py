"""Loading labelled images from HDF5."""

import os
from collections.abc import Iterable
from math import prod
from typing import Any

import h5py
import numpy as np

from .._support.extras import require
from ._dataset import ImageDataset, canonical, class_list, match_classes
from ._files import StrPath, datasets_in, open_h5, read_whole, require_stored
from ._h5_layout import find_layout

CHUNK_VALUES = 2**22  # of a lazy array: 32 MB once they are float64


def _read_vector(dataset: h5py.Dataset) -> np.ndarray:
    """Return labels or names as a 1-D array of text, integers or booleans."""
    where = f"{dataset.file.filename}: {dataset.name}"
    values = np.asarray(read_whole(dataset))
    if values.squeeze().ndim > 1:
        raise ValueError(
            f"{where} has shape {values.shape}, not one label per image. If it is "
            "one-hot, store its argmax."
        )
    values = values.ravel()
    if h5py.check_string_dtype(dataset.dtype):
        distinct, places = np.unique(values, return_inverse=True)
        try:
            return np.array([canonical(text.decode()) for text in distinct])[places]
        except UnicodeDecodeError:
            raise ValueError(f"{where} holds text that is not UTF-8.") from None
    if (
        values.dtype.kind == "f"
        and np.isfinite(values).all()
        and not (values % 1).any()
    ):
        return values.astype(np.int64)
    if values.dtype.kind not in "biu":
        raise ValueError(f"{where} must hold whole numbers or text, to name classes.")
    return values


def _named(found: np.ndarray, names: np.ndarray, path: StrPath) -> np.ndarray:
    """Return the classes that labels stand for. Numbers are places in ``names``."""
    if found.dtype.kind == "U":
        return found
    if found.min() < 0 or found.max() >= len(names):
        raise ValueError(
            f"{path} has labels from {found.min()} to {found.max()}, outside the list "
            f"of {len(names)} classes. Labels must count from 0."
        )
    return names[found.astype(np.intp)]


def _classes(
    labels: np.ndarray,
    names: np.ndarray | None,
    indexed: bool,
    classes: Any,
    path: StrPath,
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``target`` and ``target_names``."""
    found, places = np.unique(labels, return_inverse=True)
    numbers_only = names is None or names.dtype.kind != "U"
    if names is None:
        names = found
    elif indexed or names.dtype.kind == "U" or not np.isin(found, names).all():
        found = _named(found, names, path)
    if classes is not None:
        names = class_list(classes)
        by_name = set(map(str, found)) <= set(map(str, names))
        if numbers_only and names.dtype.kind == "U" and not by_name:
            found = _named(found, names, path)
    return match_classes(found, names, path)[places], names


class _OnDisk:
    """A dataset that any process can read, as it holds a path and no open file."""

    def __init__(self, dataset: h5py.Dataset, path: StrPath) -> None:
        self.shape, self.dtype, self.ndim = dataset.shape, dataset.dtype, dataset.ndim
        self._path, self._key = os.path.abspath(path), dataset.name
        self._stamp = self._current_stamp()

    def _current_stamp(self) -> tuple[int, int]:
        status = os.stat(self._path)
        return status.st_size, status.st_mtime_ns

    def __getitem__(self, where: Any) -> np.ndarray:
        if self._current_stamp() != self._stamp:  # its labels may no longer match
            raise ValueError(f"{self._path} has changed since it was loaded.")
        with open_h5(self._path) as file:
            return file[self._key][where]


def _lazy(dataset: h5py.Dataset, path: StrPath) -> Any:
    da = require("dask.array", "dask")
    rows = max(1, CHUNK_VALUES // prod(dataset.shape[1:]))
    if dataset.chunks and dataset.chunks[0] <= rows:
        rows -= rows % dataset.chunks[0]  # so that no stored chunk is read twice
    return da.from_array(
        _OnDisk(require_stored(dataset), path),
        chunks=(rows, *dataset.shape[1:]),
        name=False,
        fancy=False,
        inline_array=True,
        meta=np.empty((0,) * dataset.ndim, dataset.dtype),
    )


def load_h5(
    path: StrPath,
    *,
    split: str | None = None,
    images_key: str | None = None,
    labels_key: str | None = None,
    classes: Iterable[Any] | None = None,
    lazy: bool = False,
) -> ImageDataset:
    """Load images and labels from an HDF5 file, such as the course's.

    They are found by their keys (``train_set_x``, ``X``, ``train/data``, ...) or their
    shapes. If several pairs would do, the error lists them.

    Parameters
    ----------
    path : path
        The file.
    split : str, default=None
        Which pair to load, such as ``"test"``.
    images_key, labels_key : str, default=None
        The exact datasets to load.
    classes : sequence, default=None
        The ``target_names`` to use. The file's classes are matched to them by name.
        If the file has only numbers, label ``i`` is ``classes[i]``.
    lazy : bool, default=False
        Return the images as a Dask array, which worker processes can read from the
        same path. Needs the ``dask`` extra.

    Returns
    -------
    dataset : ImageDataset

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous, does not fit in memory, or keeps its data
        in other files.
    """
    with open_h5(path) as file:
        datasets = datasets_in(file)
        layout = find_layout(datasets, path, split, images_key, labels_key)
        stored = require_stored(datasets[layout.images])
        if stored.ndim < 2 or not stored.size or stored.dtype.kind not in "biuf":
            raise ValueError(f"{path}: {layout.images} {stored.shape} holds no images.")
        labels = _read_vector(datasets[layout.labels])
        if len(stored) != len(labels):
            raise ValueError(
                f"{path}: {layout.images} has shape {stored.shape}, but "
                f"{layout.labels} has {len(labels)} labels. There must be one for each "
                "image, with the images along the first axis."
            )
        names = _read_vector(datasets[layout.names]) if layout.names else None
        # Among integer names, a label could be a name or a place: `save_h5` says which.
        indexed = "indexes" in datasets[layout.labels].attrs
        target, names = _classes(labels, names, indexed, classes, path)
        images = _lazy(stored, path) if lazy else read_whole(stored, "Pass lazy=True.")
    return ImageDataset(images, target, names)
