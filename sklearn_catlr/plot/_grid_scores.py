"""A heat map of a search over rates and step counts."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from ._common import Axes, axes_or_new


class GridScoresDisplay:
    """Mean cross-validation scores by rate and step count, with the best framed.

    Parameters
    ----------
    scores : ndarray of shape (n_rates, n_step_counts)
        NaN where there is no score.
    learning_rates, num_iterations : sequences
        The values along the two axes.

    Attributes
    ----------
    im_ : AxesImage
    ax_ : Axes
    figure_ : Figure
    """

    def __init__(
        self,
        scores: np.ndarray,
        learning_rates: Sequence[float | str],
        num_iterations: Sequence[int],
    ) -> None:
        self.scores = scores
        self.learning_rates, self.num_iterations = learning_rates, num_iterations

    def plot(self, ax: Axes | None = None, *, cmap: str = "viridis") -> Self:
        """Draw on ``ax`` or a new figure, in the colour map ``cmap``."""
        self.ax_ = ax = axes_or_new(ax)
        self.figure_ = ax.figure
        self.im_ = ax.imshow(self.scores, cmap, aspect="auto", origin="lower")
        for (row, column), score in np.ndenumerate(self.scores):
            if np.isfinite(score) and self.scores.size <= 150:
                light = np.dot(self.im_.to_rgba(score)[:3], (0.3, 0.6, 0.1)) > 0.5
                colour = "black" if light else "white"
                ax.text(column, row, f"{score:.3f}", ha="center", va="center", c=colour)
        row, column = divmod(int(np.nanargmax(self.scores)), self.scores.shape[1])
        left, right, low, high = column - 0.5, column + 0.5, row - 0.5, row + 0.5
        corners = [left, right, right, left], [low, low, high, high]
        ax.fill(*corners, fill=False, edgecolor="crimson", linewidth=2.5, clip_on=False)
        rates = [r if r == "auto" else f"{r:.3g}" for r in self.learning_rates]
        ax.set_xticks(range(len(self.num_iterations)), map(str, self.num_iterations))
        ax.set_yticks(range(len(rates)), rates)
        ax.set(xlabel="Iterations", ylabel="Learning rate", frame_on=False)
        ax.tick_params(length=0)
        bar = ax.figure.colorbar(self.im_, ax=ax, label="Mean cross-validation score")
        bar.outline.set_visible(False)
        return self

    @classmethod
    def from_estimator(
        cls, search: BaseEstimator, *, ax: Axes | None = None, cmap: str = "viridis"
    ) -> Self:
        """Plot a fitted search. A cell shows its best over any other parameters.

        Parameters
        ----------
        search : estimator
            A ``GridSearchCV`` or the like, a `GDLogisticRegressionCV`, or a Pipeline
            that ends in one.
        ax : Axes, default=None
            Where to draw. None makes a figure.
        cmap : str, default="viridis"
            The colour map.

        Returns
        -------
        display : GridScoresDisplay
        """
        search = search[-1] if hasattr(search, "steps") else search
        if not hasattr(search, "cv_results_"):
            raise ValueError(f"Expected a fitted search, got {search!r}.")
        results = search.cv_results_
        metric = getattr(search, "refit", None)
        means = [key for key in results if key.startswith("mean_test_")]
        is_first = metric is True or len(means) == 1
        scores = results.get(means[0] if is_first else f"mean_test_{metric}")
        cells = [
            {name.rpartition("__")[2]: value for name, value in params.items()}
            for params in results["params"]
        ]
        if scores is None or not all(
            {"learning_rate", "num_iterations"} <= set(cell) for cell in cells
        ):
            raise ValueError(
                "The search must vary learning_rate and num_iterations, and have one "
                "score (with several, the one named by refit)."
            )
        rates = {cell["learning_rate"] for cell in cells}
        rows = sorted(rates, key=lambda rate: np.inf if rate == "auto" else rate)
        columns = sorted({cell["num_iterations"] for cell in cells})
        table = np.full((len(rows), len(columns)), np.nan)
        for cell, score in zip(cells, scores, strict=True):
            at = (
                rows.index(cell["learning_rate"]),
                columns.index(cell["num_iterations"]),
            )
            table[at] = np.fmax(table[at], score)
        return cls(table, rows, columns).plot(ax, cmap=cmap)
