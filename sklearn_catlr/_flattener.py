"""Images to rows of pixels."""

from copy import copy
from itertools import product
from math import prod

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from PIL import Image
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ._engine.threads import even_runs, thread_map, threads_allowed
from ._images.batches import (
    Batch,
    Images,
    Item,
    arrays_in,
    as_batch_anywhere,
    is_image_shape,
    refuse_lone_image,
    to_rgb,
)
from ._images.reader import DEFAULT_SIZE, check_size
from ._images.transformer import ImageTransformer
from ._support.advice import advice
from ._support.arrays import Dense, is_dask
from ._support.devices import HOST, Array, device_of, is_foreign
from ._support.dispatch import OnDevices, answering_device, workable
from ._support.memory import batch_length


def _divide(pixels: np.ndarray, white: float, out: np.ndarray) -> None:
    n_threads = min(threads_allowed(), len(out)) if out.size > 2**19 else 1

    def divide(rows: slice) -> None:
        target = out[rows].reshape(pixels[rows].shape)
        np.divide(pixels[rows], white, out=target, dtype=out.dtype)

    with thread_map(n_threads) as run:
        list(run(divide, even_runs(len(out), n_threads)))


class ImageFlattener(ImageTransformer, OnDevices):
    """Turn images into rows of pixels scaled to 0..1.

    It takes an array with one image a row (2-D counts as already flat), a Dask array,
    or a list of arrays, PIL images or paths. Files are read at the fitted shape.
    Under array API dispatch, another library's array is flattened on its own device.

    Parameters
    ----------
    size : (height, width), int or None, default=None
        Resize every image to this. With None, arrays keep their size and must all
        agree, and fitting on files reads them at 64 x 64.
    scale : float or "auto", default="auto"
        The value of white in arrays, and in files of more than 8 bits. With ``"auto"``
        it is 255 for uint8. For other types ``fit`` takes whichever of 1, 255 and
        65535 the images fill, and pixels that fill none, or later disagree, are an
        error. Floats on both sides of zero are left as they are.
    dtype : np.float64 or np.float32, default=np.float64
        The type of the result. float32 halves the memory.

    Attributes
    ----------
    image_shape_ : tuple of int
        The shape of one image.
    n_features_in_ : int
        The number of values in one image.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_catlr import ImageFlattener
    >>> ImageFlattener().fit_transform(np.full((5, 2, 1, 3), 51, np.uint8))[0]
    array([0.2, 0.2, 0.2, 0.2, 0.2, 0.2])
    """

    def __init__(
        self,
        size: tuple[int, int] | int | None = None,
        *,
        scale: float | str = "auto",
        dtype: DTypeLike = np.float64,
    ) -> None:
        self.size = size
        self.scale = scale
        self.dtype = dtype

    def _batch(self, X: Images) -> Batch:
        return as_batch_anywhere(X)

    def _shape_of(self, batch: Batch) -> tuple[int, ...]:
        arrays = arrays_in(batch)
        shape = tuple(arrays[0].shape[1:]) if arrays else (*DEFAULT_SIZE, 3)
        if self.size is None:
            return shape
        if not is_image_shape(shape):
            raise ValueError(
                "To resize them, images must be (height, width) or (height, width, "
                f"channels) with 1, 3 or 4 channels, but their shape is {shape}."
            )
        return (*check_size(self.size), *(min(n, 3) for n in shape[2:]))  # no alpha

    def _fit(self, X: Images, batch: Batch) -> None:
        if np.dtype(self.dtype) not in (np.float32, np.float64):
            raise ValueError(f"dtype must be float32 or float64, got {self.dtype!r}.")
        self.image_shape_ = self._shape_of(batch)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.pop("_where_fitted", None)
        if (device := answering_device(X)) is not HOST:
            # An array, so that a copy of the flattener forgets the device.
            self._where_fitted = device.put(np.zeros(0))
        if len(self.image_shape_) == 1:
            validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = prod(self.image_shape_)
        if isinstance(batch, list):
            self._check_items(batch)

    def _is_fitted_shape(self, shape: tuple[int, ...]) -> bool:
        fitted = self.image_shape_
        return shape in (fitted, (*fitted, 1), (prod(fitted),)) or (*shape, 1) == fitted

    def _check_shape(self, shape: tuple[int, ...], what: str) -> None:
        fitted = self.image_shape_
        channels = prod(shape[2:]) if self.size is None else min(3, prod(shape[2:]))
        same_channels = is_image_shape(shape) and channels == prod(fitted[2:])
        if self._is_fitted_shape(shape) or (self.size is not None and same_channels):
            return
        if len(shape) == len(fitted) == 1 and what == "Each image":
            raise ValueError(
                f"X has {shape[0]} features, but ImageFlattener is expecting "
                f"{fitted[0]} features as input."
            )
        cause = f"{what} has shape {shape}, where {fitted} is expected."
        if not same_channels or len(fitted) == 1:
            raise ValueError(
                f"{cause} Convert it to that layout, with the channels last."
            )
        python = "Resize it, or fit with ImageFlattener(size=(height, width))."
        command = "Resize it, or train with --size."
        raise ValueError(advice(cause, python=python, command=command))

    def _check_items(self, batch: list[Item]) -> None:
        for index, item in enumerate(batch):
            if isinstance(item, np.ndarray):
                self._check_shape(item.shape, f"Item {index}")
            elif not is_image_shape(self.image_shape_) or self.image_shape_[2:] == (4,):
                raise ValueError(
                    f"Files cannot be read at the shape {self.image_shape_}. Fit on "
                    "grey or RGB images, with the channels last."
                )

    def _read(self, batch: Batch) -> np.ndarray:
        """Return pictures and other-sized arrays at the fitted shape, as uint8."""
        height, width, *channels = self.image_shape_
        rgb = to_rgb(batch, (height, width), self._ranges)
        if channels == [3]:
            return rgb
        tall = Image.fromarray(rgb.reshape(-1, width, 3))
        return np.asarray(tall.convert("L")).reshape(len(rgb), -1)

    def _flatten(self, batch: Batch) -> np.ndarray:
        out = np.empty((len(batch), self.n_features_in_), self.dtype)
        if not len(batch):
            return out
        if isinstance(batch, list):
            to_read = []
            for index, item in enumerate(batch):
                if isinstance(item, np.ndarray) and self._is_fitted_shape(item.shape):
                    out[index] = item.ravel() / self._ranges.white(item[None])
                else:
                    to_read.append(index)
            step = batch_length(8 * self.n_features_in_)
            for start in range(0, len(to_read), step):
                indices = to_read[start : start + step]
                pixels = self._read([batch[index] for index in indices])
                out[indices] = pixels.reshape(len(indices), -1) / 255
        elif self._is_fitted_shape(batch.shape[1:]):
            _divide(batch, self._ranges.white(batch), out)
        else:
            _divide(self._read(batch), 255, out)
        return out

    def _flatten_on_device(self, batch: Array) -> Array:
        if not self._is_fitted_shape(shape := tuple(batch.shape[1:])):
            raise ValueError(
                f"Images on a device are not resized. Bring these from {shape} to "
                f"{self.image_shape_} there, or move them to the CPU."
            )
        xp, white = device_of(batch), self._ranges.white(batch)
        rows = xp.cast(xp.reshape(batch, (batch.shape[0], -1)), self.dtype, copy=True)
        rows /= white
        return rows

    def transform(self, X: Images) -> np.ndarray:
        """Flatten and scale the images; lazily, if they are a Dask array.

        Parameters
        ----------
        X : array of shape (n_images, ...), or list of arrays, PIL images or paths

        Returns
        -------
        rows : ndarray of shape (n_images, height * width * channels)
        """
        check_is_fitted(self, "image_shape_")
        self._require_device(getattr(self, "_where_fitted", None), X, "transform")
        batch = self._batch(X)
        if isinstance(batch, list):
            self._check_items(batch)
            return self._flatten(batch)
        if batch.ndim == 2 and len(self.image_shape_) == 1:
            validate_data(self, X, reset=False, skip_check_array=True)
        refuse_lone_image(batch, self.image_shape_)
        self._check_shape(tuple(batch.shape[1:]), "Each image")
        if is_foreign(batch):
            return self._flatten_on_device(batch)
        if not is_dask(batch):
            return answering_device(X).put(self._flatten(batch))
        return batch.map_blocks(
            copy(self)._flatten,  # a later fit must not change this graph
            chunks=(batch.chunks[0], self.n_features_in_),
            drop_axis=range(2, batch.ndim),
            meta=np.empty((0, 0), self.dtype),
        )

    def inverse_transform(self, X: Dense) -> np.ndarray:
        """Fold rows back into images. The values stay in 0..1, as plots want them.

        Parameters
        ----------
        X : array-like of shape (n_images, n_features_in_)

        Returns
        -------
        images : ndarray of shape (n_images, *image_shape_)
        """
        check_is_fitted(self, "image_shape_")
        rows = workable(X)
        rows = rows if is_dask(rows) or is_foreign(rows) else np.asarray(rows)
        if rows.shape[1:] != (self.n_features_in_,):
            raise ValueError(
                f"X has shape {rows.shape}, not (n_images, {self.n_features_in_})."
            )
        images = device_of(rows).reshape(rows, (rows.shape[0], *self.image_shape_))
        return answering_device(X).put(images)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Return names such as ``pixel_3_7_0``, for row, column and channel.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names to keep, if the input was already flat.

        Returns
        -------
        names : ndarray of str objects
        """
        check_is_fitted(self, "image_shape_")
        if len(self.image_shape_) == 1:
            return OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        places = product(*(map(str, range(side)) for side in self.image_shape_))
        return np.array(["_".join(("pixel", *place)) for place in places], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = [np.dtype(self.dtype).name]
        return tags
