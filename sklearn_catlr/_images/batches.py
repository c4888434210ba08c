"""What both transformers accept: arrays, lists of arrays, PIL images and paths."""

import os
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from PIL import Image
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils import Tags, check_array

from .._pixel_range import PixelRanges
from .._support.arrays import is_dask, with_known_rows
from .._support.guards import all_or_nothing, check_number
from .reader import Size, read_images

Batch = Any  # an array with one image a row, or a list of arrays, PIL images and paths


def is_picture(item: Any) -> bool:
    """Tell whether ``item`` is for the image reader, rather than an array."""
    return isinstance(item, str | os.PathLike | Image.Image)


def _check_array(X: Any) -> np.ndarray:
    if type(X) is np.ndarray and X.ndim > 1 and X.size and X.dtype.kind in "biuf":
        return X  # `check_array` would take longer than flattening an image
    # Values are checked where their range is, which reads them anyway.
    return check_array(X, allow_nd=True, ensure_all_finite=False, input_name="X")


def as_batch(X: Any) -> Batch:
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
    if not isinstance(X, list | tuple):
        X = np.asarray(X)
        if X.dtype.kind not in "OU" or not X.size or X.shape[1:] not in ((), (1,)):
            return _check_array(X)
        X = X.ravel().tolist()  # a column of paths or of arrays
    scalars = [i for i, item in enumerate(X) if not (is_picture(item) or np.ndim(item))]
    if len(scalars) == len(X):
        return _check_array(X)
    if scalars:
        raise ValueError(f"Item {scalars[0]} is no image: {X[scalars[0]]!r}.")
    return [
        item if is_picture(item) else _check_array(np.asarray(item)[None])[0]
        for item in X
    ]


def arrays_in(batch: Batch) -> list[Any]:
    """Return the batch's arrays, each with a leading axis of images."""
    if isinstance(batch, list):
        return [item[None] for item in batch if not is_picture(item)]
    return [batch]


def refuse_lone_image(batch: Batch, image_shape: tuple[int, ...] | None = None) -> None:
    shape: Any = getattr(batch, "shape", ())
    in_colour = len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) >= 16
    if shape == image_shape or (in_colour and shape[1:] != image_shape):
        raise ValueError(
            f"X has shape {shape}, which is one image, not a batch: pass image[None]."
        )


def is_image_shape(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))


def to_rgb(batch: Batch, size: Size, ranges: PixelRanges) -> np.ndarray:
    """Return any batch as (n, height, width, 3) uint8, by way of the image reader."""
    if ranges.standardised:
        raise ValueError(
            "The fitted images have values on both sides of 0, so they cannot be "
            "resized, drawn or matched with photos. Fit on the unscaled pixels."
        )

    def picture(item: Any) -> Any:
        if is_picture(item):
            return item
        if not is_image_shape(item.shape):
            raise ValueError(
                f"An image has shape {item.shape}, but must be (height, width) or "
                "(height, width, channels) with 1, 3 or 4 channels."
            )
        if item.dtype != np.uint8 or ranges.fixed:
            unit = item / ranges.white(item[None])
            if unit.min() < -0.5 or unit.max() > 1.5:
                raise ValueError(f"scale={ranges.fixed} does not bring pixels to 0..1.")
            item = np.rint(unit.clip(0, 1) * 255).astype(np.uint8)
        return Image.fromarray(item[..., 0] if item.shape[2:] == (1,) else item)

    if isinstance(batch, list) and all(map(is_picture, batch)):
        return read_images(batch, size)
    images = np.empty((len(batch), *size, 3), np.uint8)
    for start in range(0, len(batch), 32):  # each picture is a copy of its array
        pictures = map(picture, batch[start : start + 32])
        images[start : start + 32] = read_images(pictures, size)
    return images


class ImageTransformer(CallbackSupportMixin, TransformerMixin, BaseEstimator):
    """A transformer that learns the range of its arrays' pixels at fit."""

    scale: float | str

    def _fit(self, X: Any, batch: Batch) -> None:
        raise NotImplementedError

    @all_or_nothing
    @with_callbacks
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the layout and range of the images. No image file is opened.

        Parameters
        ----------
        X : array of shape (n_images, ...), or list of arrays, PIL images or paths
            The images.
        y : None
            Ignored.

        Returns
        -------
        self : object
        """
        check_number("scale", self.scale, auto=True)
        context = self._init_callback_context()
        context.call_on_fit_task_begin(estimator=self, X=X, y=y)
        batch = as_batch(X)
        refuse_lone_image(batch)
        self._ranges = PixelRanges.learn(arrays_in(batch), self.scale)
        self._fit(X, batch)
        context.call_on_fit_task_end(
            estimator=self, X=X, y=y, reconstruction_attributes={}
        )
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
