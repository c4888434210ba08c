"""What the data's scale says of alpha: where to begin, and where columns come in."""

from typing import NamedTuple

import numpy as np

from .._engine.threads import hold_blas
from .columns import columns_of, first_slopes
from .fits import Setting
from .folds import Fold

RIDGE_STRIDE, LASSO_STRIDE = 10 ** (1 / 2), 10 ** (1 / 4)
ROUNDING_UP = 1.06  # more than rounding to two digits can take away
FIRST_ALPHA = 1 / 3  # of the columns' total variance: the best is seldom far from it
# A penalty's grip on a column, over the column's curvature.
SPENT, FREE, HELD = 1e-6, 0.04, 30
RISE, RISE_IN_ROWS = 0.01, 5  # of the loss. Luck moves it by about one row's part


class Scale(NamedTuple):
    """``curvatures`` and ``promises`` have an entry for each column, smallest first."""

    first_alpha: float
    l1_ratio: float
    unit: float  # of the sample weights
    rise: float  # of the loss, beyond luck
    bulk_curvature: float  # of a column without its outliers, if they swamp the rest
    curvatures: np.ndarray  # of the summed loss, along its weight
    promises: np.ndarray  # the share of the loss that it may take away, beyond luck

    @property
    def stride(self) -> float:
        """The factor between two alphas."""
        return LASSO_STRIDE if self.l1_ratio else RIDGE_STRIDE

    def grip(self, alpha: float) -> float:
        """Return the curvature of a column that is just coming into play."""
        threshold = alpha * self.l1_ratio
        return threshold * threshold / self.unit + (alpha - threshold)

    def frees_all(self, alpha: float) -> bool:
        return self.grip(alpha) < FREE * self.curvatures[0]

    def is_spent(self, alpha: float) -> bool:
        """Tell whether a weaker penalty could only make sure answers surer."""
        return self.grip(alpha) < SPENT * min(self.curvatures[0], self.bulk_curvature)

    def holds_all(self, alpha: float) -> bool:
        return self.grip(alpha) > self.curvatures.sum()

    def awaited(self, alpha: float) -> float:
        """Return the typical curvature of any promising columns that are to come."""
        is_held = HELD * self.curvatures.cumsum() < self.grip(alpha)
        is_small = HELD * self.curvatures < self.curvatures[-1]
        gains = self.promises[is_held & is_small]
        if not gains.sum() > self.rise:
            return self.bulk_curvature
        typical = self.curvatures[np.argmax(gains.cumsum() > gains.sum() / 2)]
        return min(typical, self.bulk_curvature)


def _zeroing_strength(setting: Setting, fold: Fold) -> float:
    """Return the least strength of L1 at which every weight of this fold is zero."""
    slopes = first_slopes(setting.objective([fold], 0, 0))
    return np.abs(slopes).max() * fold.weights().sum()


def _ridge_scale(setting: Setting) -> Scale:
    objective = setting.objective([setting.whole], 0, 0)
    total_variance, bulk_variance, variances, slopes = columns_of(objective, setting.X)
    weights = setting.whole.weights()
    # A whole power of ten, so that small counts act just as repeated rows do.
    unit = 10 ** np.trunc(np.log10(np.average(weights, weights=weights)))
    n_rows = weights.sum() / unit

    start = objective.without_features()
    chances = objective.link.activate(start[:, -1:])
    by_class = np.maximum(chances * (1 - chances), 1 / n_rows)  # also for a lone class
    mass = weights.sum() * by_class.mean()
    curvatures, bulk = mass * variances, mass * bulk_variance
    evidence = (slopes**2 / by_class).sum(axis=0)
    gains = (evidence - len(by_class) / n_rows) / 2
    # Columns that are taken alone may all promise the same thing.
    promises = gains / max(objective.cost(start).item(), gains.sum())

    first = FIRST_ALPHA * total_variance * unit
    order, rise = np.argsort(curvatures), RISE + RISE_IN_ROWS / n_rows
    return Scale(first, 0.0, unit, rise, bulk, curvatures[order], promises[order])


@np.errstate(all="ignore")
@hold_blas()  # or its threads would go on spinning on the cores that the fits need
def scales_of(setting: Setting, l1_ratios: list[float]) -> list[Scale]:
    """Return one for each ratio. Under L1 it begins where every weight is zero."""
    ridge = _ridge_scale(setting)
    if not any(l1_ratios):
        return [ridge] * len(l1_ratios)
    folds = setting.whole, *setting.folds
    zeroing = max(_zeroing_strength(setting, fold) for fold in folds)
    least = np.sqrt(FREE * ridge.curvatures[0] * ridge.unit)
    first = max(ROUNDING_UP * zeroing, least)
    return [
        ridge._replace(first_alpha=first / ratio, l1_ratio=ratio) if ratio else ridge
        for ratio in l1_ratios
    ]
