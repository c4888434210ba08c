"""The images that a model gets wrong with most confidence."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._classifier.checks import check_labels
from .._images.batches import (
    Batch,
    Images,
    Item,
    arrays_in,
    as_batch_anywhere,
    is_picture,
    learn_ranges,
    to_rgb,
)
from .._pixel_range import PixelRanges
from .._support.devices import device_of, extremes_of, fetched, is_foreign
from ._common import Axes, axes_or_new, grid_shape, plain, steps_of, tail, tiles

PHOTO_SIZE = (160, 160)


def _ranges(batch: Batch, scale: float | str) -> PixelRanges:
    if isinstance(scale, str):
        return learn_ranges(batch, scale)
    # Bytes that are brighter than a stated white are photos, whose white is 255.
    fits = [extremes_of(array)[1] <= scale for array in arrays_in(batch)]
    return PixelRanges.stated(scale, for_arrays=bool(fits) and all(fits))


def _in_rgb(
    item: Item, ranges: PixelRanges, image_shape: tuple[int, ...] | None
) -> np.ndarray:
    if is_picture(item):
        return to_rgb([item], PHOTO_SIZE, ranges)[0]
    array = np.asarray(item)
    if array.ndim == 1:
        if image_shape is None or len(image_shape) == 1:
            raise ValueError("X has flat rows. To draw them, pass image_shape=.")
        array = array.reshape(image_shape)
    return to_rgb([array], array.shape[:2], ranges)[0]


class MistakesDisplay:
    """The most confident mistakes, the worst first.

    Parameters
    ----------
    images : sequence of RGB arrays
        The images to show.
    true, predicted : sequences
        Their labels, and the model's answers.
    confidence : sequence of float
        The probability that the model gave to each answer.
    paths : sequence of paths or None, default=None
        The images' files, whose names are shown.

    Attributes
    ----------
    images_ : list of AxesImage
    ax_ : Axes
    figure_ : Figure
    """

    def __init__(
        self,
        images: Sequence[np.ndarray],
        true: np.ndarray,
        predicted: np.ndarray,
        confidence: np.ndarray,
        paths: Sequence[object] | None = None,
    ) -> None:
        self.images, self.confidence, self.paths = images, confidence, paths
        self.true, self.predicted = true, predicted

    def plot(self, ax: Axes | None = None, *, n_columns: int | None = None) -> Self:
        """Draw on ``ax`` or a new figure, ``n_columns`` images to a row."""
        count = len(self.images)
        rows, columns = shape = grid_shape(max(1, count), n_columns)
        self.ax_ = ax = axes_or_new(ax, (1.7 * columns, 2.1 * rows))
        self.figure_ = ax.figure
        self.images_ = []
        for i, tile in enumerate(tiles(ax, count, shape, 0.32 if self.paths else 0.25)):
            self.images_.append(tile.imshow(self.images[i]))
            answer = f"said {plain(self.predicted[i], 12)}, {self.confidence[i]:.0%}"
            lines = [answer, f"label: {plain(self.true[i], 16)}"]
            lines += [tail(self.paths[i])] if self.paths else []
            tile.set_title("\n".join(lines), fontsize=8, pad=3)
        if not count:
            ax.text(0.5, 0.5, "No mistakes", ha="center", transform=ax.transAxes)
        return self

    @classmethod
    def from_predictions(
        cls,
        X: Images,
        y: ArrayLike,
        probabilities: np.ndarray,
        classes: ArrayLike,
        *,
        n_images: int = 8,
        scale: float | str = "auto",
        image_shape: tuple[int, ...] | None = None,
        ax: Axes | None = None,
        n_columns: int | None = None,
    ) -> Self:
        """Plot the mistakes among predictions that were already made.

        Parameters
        ----------
        X : array of images, or list of arrays, PIL images or paths
        y : array-like of shape (n_samples,)
            The true labels.
        probabilities : ndarray of shape (n_samples, n_classes)
        classes : array-like of shape (n_classes,)
            The label of each column of ``probabilities``.
        n_images : int, default=8
            The most to show.
        scale : float or "auto", default="auto"
            The value of white, as in `ImageFlattener`.
        image_shape : tuple of int, default=None
            The shape of one image, if ``X`` has flat rows.
        ax : Axes, default=None
            Where to draw. None makes a figure.
        n_columns : int, default=None
            How many images go in a row.

        Returns
        -------
        display : MistakesDisplay
        """
        batch, probabilities = as_batch_anywhere(X), np.asarray(fetched(probabilities))
        true = check_labels(y, probabilities.shape)
        known = np.asarray(fetched(classes))
        count = len(batch) if isinstance(batch, list) else batch.shape[0]
        if count != len(true):
            raise ValueError(f"There are {count} images, but {len(true)} labels.")
        if set(true.tolist()).isdisjoint(known.tolist()):
            raise ValueError(
                f"y has labels such as {true[0]}, and none of the model's classes, "
                f"{known.tolist()}. Pass labels like those that it was fitted on."
            )
        predicted = known[probabilities.argmax(axis=1)]
        confidence = probabilities.max(axis=1)
        wrong = np.flatnonzero(predicted != true)
        worst = wrong[np.argsort(-confidence[wrong], kind="stable")][:n_images]
        if is_foreign(batch):
            shown = list(fetched(device_of(batch).pick(batch, worst)))
        else:
            shown = [batch[index] for index in worst]
        ranges = _ranges(batch, scale)
        images = [_in_rgb(item, ranges, image_shape) for item in shown]
        paths = [item for item in shown if isinstance(item, str | os.PathLike)]
        paths = paths if len(paths) == len(worst) else []
        display = cls(images, true[worst], predicted[worst], confidence[worst], paths)
        return display.plot(ax, n_columns=n_columns)

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, X: Images, y: ArrayLike, **options: Any
    ) -> Self:
        """Plot a fitted Pipeline's mistakes.

        Parameters
        ----------
        estimator : estimator
            Takes the images, and has ``predict_proba``.
        X, y, **options
            As for `from_predictions`.

        Returns
        -------
        display : MistakesDisplay
        """
        probabilities = estimator.predict_proba(X)
        first = steps_of(estimator)[0]
        options.setdefault("scale", getattr(first, "scale", "auto"))
        options.setdefault("image_shape", getattr(first, "image_shape_", None))
        return cls.from_predictions(X, y, probabilities, estimator.classes_, **options)
