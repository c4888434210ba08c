"""The loss before every step."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from .._support.devices import fetched
from ._common import Axes, axes_or_new, plain, steps_of


class LossCurveDisplay:
    """Every step's loss, for one model or several.

    Parameters
    ----------
    curves : sequence of arrays
        The losses of each model.
    names : sequence of str
        Their names in the legend.

    Attributes
    ----------
    lines_ : list of Line2D
    ax_ : Axes
    figure_ : Figure
    """

    def __init__(self, curves: Sequence[np.ndarray], names: Sequence[str]) -> None:
        self.curves, self.names = curves, names

    def plot(self, ax: Axes | None = None, **line_kwargs: Any) -> Self:
        """Draw on ``ax`` or a new figure, setting ``line_kwargs`` on each line."""
        self.ax_ = ax = axes_or_new(ax)
        self.figure_ = ax.figure
        self.lines_ = []
        for curve, name in zip(self.curves, self.names, strict=True):
            marker, label = "o" if len(curve) <= 50 else None, plain(name, 60)
            (line,) = ax.plot(curve, marker=marker, ms=3.5, lw=1.4, label=label)
            line.set(**line_kwargs)
            self.lines_.append(line)
        ax.set(xlabel="Step", ylabel="Loss")
        ax.set_ylim(0, 1.05 * ax.dataLim.ymax)
        ax.locator_params(axis="x", integer=True)
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(axis="y", alpha=0.25)
        labels = [str(line.get_label()) for line in ax.lines]
        ax.legend(list(ax.lines), labels, frameon=False, loc="upper right")
        return self

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, *, ax: Axes | None = None, **line_kwargs: Any
    ) -> Self:
        """Plot the ``loss_curve_`` of fitted models.

        Parameters
        ----------
        estimator : estimator, list of them, or dict from name to estimator
            Classifiers, Pipelines or searches. Unnamed ones go by their settings.
        ax : Axes, default=None
            Where to draw. None makes a figure.
        **line_kwargs
            Properties of ``Line2D``.

        Returns
        -------
        display : LossCurveDisplay
        """
        named = isinstance(estimator, Mapping)
        several = estimator if isinstance(estimator, list | tuple) else [estimator]
        models = [
            steps_of(each)[-1] for each in (estimator.values() if named else several)
        ]
        names = list(estimator) if named else [_settings(model) for model in models]
        return cls([fetched(model.loss_curve_) for model in models], names).plot(
            ax, **line_kwargs
        )


def _settings(model: BaseEstimator) -> str:
    penalty = "" if model.alpha == "auto" else f", alpha {model.alpha:g}"
    return f"rate {model.learning_rate}{penalty}"
