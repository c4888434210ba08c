"""What the displays share."""

import os
from math import ceil, sqrt
from typing import TYPE_CHECKING

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._support.extras import require

if TYPE_CHECKING:
    import matplotlib.axes

type Axes = matplotlib.axes.Axes  # lazy, so that signatures can be read without it


def steps_of(estimator: BaseEstimator) -> list[BaseEstimator]:
    """Return the fitted steps, from inside any Pipelines and searches."""
    check_is_fitted(estimator)
    return _unwrapped(estimator)


def _unwrapped(estimator: BaseEstimator) -> list[BaseEstimator]:
    if hasattr(estimator, "best_estimator_"):
        return _unwrapped(estimator.best_estimator_)
    if hasattr(estimator, "steps"):
        return [inner for _, step in estimator.steps for inner in _unwrapped(step)]
    return [estimator]


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    if ax is not None:
        return ax
    pyplot = require("matplotlib.pyplot", "plot")
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def plain(name: object, limit: int = 24) -> str:
    """Return a user's name, shortened, that Matplotlib will not read as mathematics."""
    text, head = str(name), limit // 2
    if len(text) > limit:  # names often share a start, or an end
        text = f"{text[:head]}…{text[head + 1 - limit :]}"
    return text.replace("$", r"\$")


def tail(path: object, limit: int = 18) -> str:
    """Return a file's name for a caption. Its end is kept, where the numbers are."""
    name = "".join(c if c.isprintable() else "?" for c in os.path.basename(str(path)))
    return plain(name if len(name) <= limit else "…" + name[1 - limit :], limit)


def grid_shape(count: int, n_columns: int | None) -> tuple[int, int]:
    n_columns = n_columns or min(count, ceil(sqrt(2 * count)))
    return ceil(count / n_columns), n_columns


def tiles(
    ax: Axes, count: int, shape: tuple[int, int], caption: float, width: float = 1.0
) -> list[Axes]:
    """Divide ``ax`` into small axes, leaving the fraction ``caption`` above each."""
    ax.set_axis_off()
    n_rows, n_columns = shape
    w, h = width / n_columns, 1 / n_rows
    made = []
    for index in range(count):
        row, column = divmod(index, n_columns)
        box = ((column + 0.04) * w, 1 - (row + 1) * h, 0.92 * w, (1 - caption) * h)
        made.append(ax.inset_axes(box, xticks=[], yticks=[], frame_on=False))
    return made
