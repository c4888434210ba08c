"""Finding the alphas worth trying: from the data's scale, until the loss has turned."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._engine.objective import Objective

STRIDE = 10**0.5  # between two alphas
MOST_STRIDES = 40  # in each direction
FIRST_ALPHA = 1 / 3  # of the columns' total variance: the best is seldom far from it
FREEING_ALPHA = 0.01  # of a column's sum of squares: a weaker penalty hardly holds it
CONSTANT_VARIANCE = 1e-13  # of a column's mean square
# Changes of the loss, as shares of it. Luck moves it by about one row's part.
GAIN, LEAST_GAIN = 1e-3, 1e-4
RISE, RISE_IN_ROWS = 0.01, 5


class Outcome(NamedTuple):
    """An alpha's means over the folds."""

    loss: float
    score: float  # by the scorer that chooses
    is_sound: bool


class Scale(NamedTuple):
    first_alpha: float
    freeing_alpha: float  # for the smallest column
    rise: float  # of the loss, beyond luck

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, objective: Objective, total_weight: float) -> "Scale":
        """Measure the rows of ``objective``, whose weights have this sum."""
        means, squares = objective.data.column_moments()
        variances = squares - means**2 * objective.fit_intercept
        variances = variances[variances > CONSTANT_VARIANCE * squares]
        if not len(variances):
            variances = np.ones(1)
        n_rows = max(total_weight, int(np.count_nonzero(objective.data.share)))
        freeing = FREEING_ALPHA * variances.min() * total_weight
        return cls(FIRST_ALPHA * variances.sum(), freeing, RISE + RISE_IN_ROWS / n_rows)


def _rounded(alpha: float) -> float:
    return float(f"{alpha:.2g}")


def _gains(new: Outcome, earlier: list[Outcome]) -> bool:
    """Tell whether ``new`` is the best so far, by the loss or by the score."""
    least, best = (
        min(each.loss for each in earlier),
        max(each.score for each in earlier),
    )
    loses_less = new.loss < least - GAIN * least - LEAST_GAIN
    return loses_less or new.score > best + GAIN * abs(best) + LEAST_GAIN


def walk(scale: Scale, outcome_at: Callable[[float], Outcome]) -> None:
    """Try weaker penalties while they may gain, then stronger ones while they do."""
    seen = [outcome_at(_rounded(scale.first_alpha))]
    for stride in range(1, MOST_STRIDES):
        alpha = _rounded(scale.first_alpha / STRIDE**stride)
        new = outcome_at(alpha)
        # Small columns come into play late, so the loss may fall again after a plain.
        has_risen = not new.loss <= min(each.loss for each in seen) * (1 + scale.rise)
        may_gain = _gains(new, seen) or (alpha > scale.freeing_alpha and not has_risen)
        seen.append(new)
        if not (may_gain and new.is_sound):
            break
    first, *weaker = seen
    if any(each.loss < first.loss and each.score > first.score for each in weaker):
        return
    for stride in range(1, MOST_STRIDES):
        new = outcome_at(_rounded(scale.first_alpha * STRIDE**stride))
        if not _gains(new, seen):
            return
        seen.append(new)
