"""Loading labelled images from HDF5."""

import os
from collections.abc import Iterable
from math import prod

import h5py
import numpy as np

from .._images.metadata import JPEG_SIGNATURE, PNG_SIGNATURE
from .._support.arrays import DaskArray
from .._support.extras import require
from . import _matlab as matlab
from ._dataset import ImageDataset
from ._files import (
    StrPath,
    datasets_in,
    load_filters,
    open_h5,
    read_whole,
    require_stored,
)
from ._h5_labels import read_classes
from ._h5_layout import Datasets, Keys, find_layout, holds_no_pixels, splits_in

CHUNK_VALUES = 2**22  # of a lazy array: 32 MB once they are float64
_CHANNEL_COUNTS = (1, 3, 4)
_FILE_SIGNATURES = (JPEG_SIGNATURE, PNG_SIGNATURE)


def user_datasets(file: h5py.File) -> Datasets:
    return {
        key: item
        for key, item in datasets_in(file).items()
        if not key.startswith(matlab.INTERNAL_GROUPS)
    }


def keys_and_splits(path: StrPath) -> tuple[list[str], list[str]]:
    with open_h5(path) as file:
        datasets = user_datasets(file)
        return list(datasets), splits_in(datasets)


def count_values(path: StrPath, split: str | None, keys: Keys) -> int:
    """Return the size of the images that `load_h5` would load."""
    with open_h5(path) as file:
        datasets = user_datasets(file)
        return datasets[find_layout(datasets, path, split, keys).images].size


def _require_pixels(stored: h5py.Dataset, path: StrPath) -> None:
    if stored.dtype.kind not in "biuf":
        raise holds_no_pixels(path, stored.name)
    if stored.ndim < 2 or not stored.size:
        raise ValueError(f"{path}: {stored.name} {stored.shape} holds no images.")
    if stored.ndim == 2 and stored.dtype == np.uint8:  # files, padded to one length?
        starts = [row.tobytes() for row in stored[:8, :8]]
        if all(start.startswith(_FILE_SIGNATURES) for start in starts):
            raise holds_no_pixels(path, stored.name)


def _axes_in_order(stored: h5py.Dataset, n_images: int) -> list[int]:
    """Return the stored axes as images, height, width and channels."""
    axes = list(range(stored.ndim))
    if matlab.wrote(stored):
        axes = matlab.axes_in_order(stored, n_images)
    if len(axes) == 4:
        first, last = (stored.shape[axes[i]] in _CHANNEL_COUNTS for i in (1, 3))
        if first and not last:
            axes.append(axes.pop(1))
    return axes


class _OnDisk:
    """A dataset that any process can read, as it holds a path and no open file."""

    def __init__(self, dataset: h5py.Dataset, path: StrPath) -> None:
        self.shape, self.dtype, self.ndim = dataset.shape, dataset.dtype, dataset.ndim
        self._path, self._key = os.path.abspath(path), dataset.name
        self._stamp = self._current_stamp()

    def _current_stamp(self) -> tuple[int, int]:
        status = os.stat(self._path)
        return status.st_size, status.st_mtime_ns

    def __getitem__(self, where: tuple[slice, ...]) -> np.ndarray:
        if self._current_stamp() != self._stamp:  # its labels may no longer match
            raise ValueError(f"{self._path} has changed since it was loaded.")
        with open_h5(self._path) as file:
            dataset = file[self._key]
            load_filters(dataset)
            return dataset[where]


def _lazy(dataset: h5py.Dataset, path: StrPath, image_axis: int) -> DaskArray:
    da = require("dask.array", "dask")
    chunks = list(dataset.shape)
    chunks[image_axis] = 1
    rows = max(1, CHUNK_VALUES // prod(chunks))
    if dataset.chunks and dataset.chunks[image_axis] <= rows:
        rows -= rows % dataset.chunks[image_axis]  # so that none is read twice
    chunks[image_axis] = rows
    return da.from_array(
        _OnDisk(dataset, path),
        chunks=tuple(chunks),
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
    classes_key: str | None = None,
    first_label: int | None = None,
    classes: Iterable[object] | None = None,
    lazy: bool = False,
) -> ImageDataset:
    """Load images and labels from an HDF5 file, such as the course's.

    They are found by their keys (``train_set_x``, ``X``, ``train/data``, ...) or their
    shapes. If several pairs would do, the error lists them. Channels come last, and
    MATLAB v7.3 images the way up that MATLAB shows them.

    Parameters
    ----------
    path : path
        The file.
    split : str, default=None
        Which pair to load, such as ``"test"``.
    images_key, labels_key, classes_key : str, default=None
        The exact datasets that hold the images, the labels and the class names.
    first_label : int, default=None
        The label that stands for the first class name, where the file does not show
        that it is 0.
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
        datasets, keys = user_datasets(file), Keys(images_key, labels_key, classes_key)
        layout = find_layout(datasets, path, split, keys)
        stored = require_stored(datasets[layout.images])
        _require_pixels(stored, path)
        target, names = read_classes(
            datasets, layout.labels, layout.classes, classes, first_label
        )
        axes = _axes_in_order(stored, len(target))
        if stored.shape[axes[0]] != len(target):
            raise ValueError(
                f"{path}: {layout.images} has shape {stored.shape}, but "
                f"{layout.labels} has {len(target)} labels. There must be one for each "
                "image, with the images along the first axis."
            )
        if lazy:
            images = _lazy(stored, path, axes[0])
        else:
            images = read_whole(stored, "Pass lazy=True.")
    return ImageDataset(images.transpose(axes), target, names)
