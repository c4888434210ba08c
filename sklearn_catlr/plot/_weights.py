"""The weights, folded back into the shape of an image."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin

from .._images.batches import is_image_shape
from .._support.devices import fetched
from ._common import Axes, axes_or_new, grid_shape, plain, steps_of, tiles


class WeightsDisplay:
    """Where brightness speaks for a class (red) and against it (blue).

    Parameters
    ----------
    weights : ndarray of shape (n_maps, height, width)
        The weights, summed over the colour channels.
    names : sequence of str
        The title of each map.

    Attributes
    ----------
    images_ : list of AxesImage
    ax_ : Axes
    figure_ : Figure
    """

    def __init__(self, weights: np.ndarray, names: Sequence[object]) -> None:
        self.weights, self.names = weights, names

    def plot(self, ax: Axes | None = None, *, n_columns: int | None = None) -> Self:
        """Draw on ``ax`` or a new figure, ``n_columns`` maps to a row."""
        count = len(self.weights)
        rows, columns = shape = grid_shape(count, n_columns)
        side = 4 if count == 1 else 1.7
        self.ax_ = ax = axes_or_new(ax, (side * columns + 1.2, 1.1 * side * rows))
        self.figure_ = ax.figure
        # A few extreme pixels would wash out the rest, and the lasso's zeros all.
        sizes = np.abs(self.weights[self.weights != 0])
        limit = np.quantile(sizes, 0.995) if len(sizes) else 1
        self.images_ = []
        places = tiles(ax, count, shape, 0.08 if rows == 1 else 0.17, width=0.93)
        for tile, weights, name in zip(places, self.weights, self.names, strict=True):
            self.images_.append(tile.imshow(weights, "RdBu_r", vmin=-limit, vmax=limit))
            tile.set_title(plain(name, 50 if count == 1 else 18), fontsize=10, pad=4)
        bar = ax.figure.colorbar(
            self.images_[0], ax.inset_axes((0.95, 0.1, 0.022, 0.72))
        )
        bar.outline.set_visible(False)
        bar.ax.tick_params(labelsize=8, length=0)
        return self

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        image_shape: tuple[int, ...] | None = None,
        ax: Axes | None = None,
        n_columns: int | None = None,
    ) -> Self:
        """Plot the weights of a model that was fitted on pixels.

        Parameters
        ----------
        estimator : estimator
            A fitted Pipeline with an `ImageFlattener`, or a search over one.
        image_shape : tuple of int, default=None
            The shape of an image, for a classifier with no flattener.
        ax : Axes, default=None
            Where to draw. None makes a figure.
        n_columns : int, default=None
            How many classes go in a row.

        Returns
        -------
        display : WeightsDisplay
        """
        steps = steps_of(estimator)
        shape = image_shape or getattr(steps[0], "image_shape_", ())
        coef, names = fetched(steps[-1].coef_), list(fetched(steps[-1].classes_))
        # Such a step makes new features, which PCA may leave as many as the pixels.
        is_mixed = any(isinstance(s, ClassNamePrefixFeaturesOutMixin) for s in steps)
        if is_mixed or not is_image_shape(shape) or np.prod(shape) != coef.shape[1]:
            raise ValueError(
                "The weights are not those of an image's pixels. Pass a Pipeline that "
                "starts with an ImageFlattener fitted on images, or give image_shape."
            )
        if len(coef) == 1:
            names = [f"{names[1]} (red) or {names[0]} (blue)"]
        weights = coef.reshape(len(coef), *shape[:2], -1).sum(axis=3)
        return cls(weights, names).plot(ax, n_columns=n_columns)
