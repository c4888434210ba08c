"""What both transformers accept: arrays, lists of arrays, PIL images and paths."""

import os
from collections.abc import Iterator, Sequence
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy import sparse
from sklearn.utils import check_array

from .._pixel_range import PixelRanges, Survey
from .._support.advice import advice
from .._support.arrays import Dense, is_dask, with_known_rows
from .._support.devices import dtype_of, is_foreign
from .._support.dispatch import as_numpy, workable
from .._support.memory import batch_length
from .decoding import Source
from .reader import read_in_range, survey_images
from .rendering import Size

type Item = np.ndarray | Source
type Batch = Dense | list[Item]  # an array has one image a row
type Images = ArrayLike | Dense | Sequence[Item]  # as a user gives them


def is_picture(item: object) -> TypeGuard[Source]:
    """Tell whether ``item`` is for the image reader, rather than an array."""
    return isinstance(item, str | os.PathLike | Image.Image)


def _check_array(X: object) -> np.ndarray:
    if type(X) is np.ndarray and X.ndim > 1 and X.size and X.dtype.kind in "biuf":
        return X  # `check_array` would take longer than flattening an image
    # Values are checked where their range is, which reads them anyway.
    return check_array(X, allow_nd=True, ensure_all_finite=False, input_name="X")


def _as_items(X: Sequence[object]) -> Batch:
    items = [item if is_picture(item) else np.asarray(as_numpy(item)) for item in X]
    scalars = [i for i, item in enumerate(items) if getattr(item, "ndim", None) == 0]
    if len(scalars) == len(X):
        return _check_array(X)
    if scalars:
        raise ValueError(f"Item {scalars[0]} is no image: {X[scalars[0]]!r}.")
    return [
        _check_array(item[None])[0] if isinstance(item, np.ndarray) else item
        for item in items
    ]


def as_batch(X: Images) -> Batch:
    if is_picture(X):
        raise TypeError("Expected a list of images, got a single one: pass [image].")
    if is_dask(X):
        return with_known_rows(X)
    if isinstance(X, Iterator):
        raise TypeError(
            "Expected a list of images, got an iterator: pass list(images)."
        )
    if sparse.issparse(X):
        return _check_array(X)
    if isinstance(X, list | tuple):
        return _as_items(X)
    array = np.asarray(as_numpy(X))
    if array.dtype.kind in "OUT" and array.size and array.shape[1:] in ((), (1,)):
        return _as_items(array.ravel().tolist())  # a column of paths or of arrays
    return _check_array(array)


def as_batch_anywhere(X: Images) -> Batch:
    """Return a batch, which under array API dispatch stays on its device."""
    X = workable(X, may_copy=True)
    if not is_foreign(X):
        return as_batch(X)
    dtype = dtype_of(X)
    if X.ndim < 2 or 0 in X.shape or dtype.kind not in "biuf":
        raise ValueError(
            f"X must hold one image of numbers a row, got {dtype} of {tuple(X.shape)}."
        )
    return X


def arrays_in(batch: Batch) -> list[Dense]:
    """Return the batch's arrays, each with a leading axis of images."""
    if isinstance(batch, list):
        return [item[None] for item in batch if isinstance(item, np.ndarray)]
    return [batch]


def refuse_lone_image(batch: Batch, image_shape: tuple[int, ...] | None = None) -> None:
    shape: tuple[int, ...] = tuple(getattr(batch, "shape", ()))
    in_colour = len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) >= 16
    if shape == image_shape or (in_colour and shape[1:] != image_shape):
        cause = f"X has shape {shape}, which is one image, not a batch:"
        command = "store the images along a first axis."
        raise ValueError(advice(cause, python="pass image[None].", command=command))


def is_image_shape(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))


def learn_ranges(batch: Batch, scale: float | str) -> PixelRanges:
    """Return the white of a set's arrays and files: as stated, or as they show it."""
    arrays = arrays_in(batch)
    surveys = [Survey.of(array) for array in arrays]  # which also refuses NaN
    if not isinstance(scale, str):
        # Beside fractions of 1, bytes are photos that nobody has divided yet.
        fractions = scale == 1 and all(each and each.is_fractions for each in surveys)
        return PixelRanges.stated(scale, for_arrays=bool(arrays) and not fractions)
    if isinstance(batch, list):
        surveys += survey_images([item for item in batch if is_picture(item)])
    return PixelRanges.learn(surveys)


def _as_picture(item: Item, ranges: PixelRanges) -> Source:
    if not isinstance(item, np.ndarray):
        return item
    if not is_image_shape(item.shape):
        raise ValueError(
            f"An image has shape {item.shape}, but must be (height, width) or "
            "(height, width, channels) with 1, 3 or 4 channels."
        )
    return Image.fromarray(
        ranges.to_bytes(item[..., 0] if item.shape[2:] == (1,) else item)
    )


def to_rgb(batch: Batch, size: Size, ranges: PixelRanges) -> np.ndarray:
    """Return any batch as (n, height, width, 3) uint8, by way of the image reader."""
    ranges.require_unsigned()
    arrays = arrays_in(batch)
    if not arrays:
        return read_in_range(list(filter(is_picture, batch)), size, ranges)
    # Each picture is a copy of its array, at four bytes a pixel.
    step = batch_length(4 * max(array[0].size for array in arrays))
    images = np.empty((len(batch), *size, 3), np.uint8)
    for start in range(0, len(batch), step):
        pictures = [_as_picture(item, ranges) for item in batch[start : start + step]]
        images[start : start + step] = read_in_range(pictures, size, ranges)
    return images
