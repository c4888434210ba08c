"""What the flattener and the embedder share."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils import Tags

from .._pixel_range import PixelRanges
from .._support.guards import all_or_nothing, check_number
from .batches import (
    Batch,
    Images,
    as_batch,
    is_image_shape,
    learn_ranges,
    refuse_lone_image,
    to_rgb,
)
from .decoding import Source
from .reader import read_in_range
from .rendering import Size


class ImageTransformer(CallbackSupportMixin, TransformerMixin, BaseEstimator):
    """A transformer that learns the range of its images' pixels at fit."""

    scale: float | str

    def _batch(self, X: Images) -> Batch:
        return as_batch(X)

    def _fit(self, X: Images, batch: Batch) -> None:
        raise NotImplementedError

    @all_or_nothing
    @with_callbacks
    def fit(self, X: Images, y: object = None) -> Self:
        """Learn the layout and range of the images.

        Of image files, only those with more than 8 bits are decoded.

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
        batch = self._batch(X)
        refuse_lone_image(batch)
        self._ranges = learn_ranges(batch, self.scale)
        self._fit(X, batch)
        context.call_on_fit_task_end(
            estimator=self, X=X, y=y, reconstruction_attributes={}
        )
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def pixels_for(transformer: ImageTransformer, batch: Batch, size: Size) -> np.ndarray:
    """Return images as uint8 RGB, with the white that ``transformer`` has learnt."""
    return to_rgb(batch, size, transformer._ranges)


def readable_pixels(
    transformer: ImageTransformer, paths: Sequence[Source], size: Size
) -> tuple[np.ndarray, dict[int, Exception]]:
    """Return the pixels of the files that can be read, and the others' errors."""
    failures: dict[int, Exception] = {}
    transformer._ranges.require_unsigned()
    pixels = read_in_range(paths, size, transformer._ranges, failures)
    return np.delete(pixels, list(failures), axis=0), dict(sorted(failures.items()))


def shows_pictures(transformer: ImageTransformer) -> bool:
    """Tell whether what it was fitted on can be resized and drawn."""
    shape = getattr(transformer, "image_shape_", (1, 1))
    return is_image_shape(shape) and not transformer._ranges.standardised


def restate_white(transformer: ImageTransformer, scale: float) -> None:
    """Make a fitted transformer take images whose white is ``scale``."""
    transformer._ranges = PixelRanges.stated(scale, for_arrays=True)


def white_of_bytes(transformer: ImageTransformer) -> float:
    """Return what a fitted transformer divides uint8 arrays by."""
    transformer._ranges.require_unsigned()
    return transformer._ranges.white(np.zeros((1, 1), np.uint8))
