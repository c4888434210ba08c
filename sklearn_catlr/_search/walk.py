"""Finding the alphas worth trying: from the data's scale, until the loss has turned."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._engine.data.base import CONSTANT_VARIANCE
from .._engine.threads import hold_blas
from .fits import Setting
from .folds import Fold

RIDGE_STRIDE, LASSO_STRIDE = 10 ** (1 / 2), 10 ** (1 / 4)
ROUNDING_UP = 1.06  # more than rounding to two digits can take away
MOST_STRIDES = 60  # in each direction
FIRST_ALPHA = 1 / 3  # of the columns' total variance: the best is seldom far from it
FREEING_ALPHA = 0.01  # of a column's sum of squares: a weaker penalty hardly holds it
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
    stride: float  # between two alphas
    freeing_alpha: float  # for the smallest column
    rise: float  # of the loss, beyond luck
    is_first_strongest: bool  # as it makes every weight zero


def _zeroing_strength(setting: Setting, fold: Fold) -> float:
    """Return the least strength of L1 at which every weight of this fold is zero."""
    objective = setting.objective([fold], 0, 0)
    with objective.running():
        gradient = objective.at_finest().evaluate(objective.without_features())[1]
    return np.abs(gradient[:, :-1]).max() * fold.weights().sum()


@np.errstate(all="ignore")
@hold_blas()  # or its threads would go on spinning on the cores that the fits need
def scale_of(setting: Setting, l1_ratio: float) -> Scale:
    weights = setting.whole.weights()
    data = setting.objective([setting.whole], 0, 0).data
    with data.running():
        means, squares = data.column_moments()
    variances = squares - means**2 * setting.fit_intercept
    variances = variances[variances > CONSTANT_VARIANCE * squares]
    variances = variances if len(variances) else np.ones(1)
    least_squares = variances.min() * weights.sum()
    rise = RISE + RISE_IN_ROWS / max(weights.sum(), int(np.count_nonzero(weights)))
    if not l1_ratio:
        first, freeing = FIRST_ALPHA * variances.sum(), FREEING_ALPHA * least_squares
        return Scale(first, RIDGE_STRIDE, freeing, rise, False)
    folds = setting.whole, *setting.folds
    strength = max(_zeroing_strength(setting, fold) for fold in folds)
    freeing = FREEING_ALPHA * min(least_squares, np.sqrt(least_squares) / l1_ratio)
    first = max(ROUNDING_UP * strength / l1_ratio, freeing)
    return Scale(first, LASSO_STRIDE, freeing, rise, True)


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
        alpha = _rounded(scale.first_alpha / scale.stride**stride)
        new = outcome_at(alpha)
        # Small columns come into play late, so the loss may fall again after a plain.
        has_risen = not new.loss <= min(each.loss for each in seen) * (1 + scale.rise)
        may_gain = _gains(new, seen) or (alpha > scale.freeing_alpha and not has_risen)
        seen.append(new)
        if not (may_gain and new.is_sound):
            break
    first, *weaker = seen
    is_beaten = any(e.loss < first.loss and e.score > first.score for e in weaker)
    if is_beaten or scale.is_first_strongest:
        return
    for stride in range(1, MOST_STRIDES):
        new = outcome_at(_rounded(scale.first_alpha * scale.stride**stride))
        if not _gains(new, seen):
            return
        seen.append(new)
