"""A point's gradient, as a penalty with a kink sees it."""

from typing import NamedTuple

import numpy as np

from ...ladder import Support
from ...penalty import ElasticNet
from ..line_search import Point

# The lasso's only bound is near the root of the gap: meeting it doubles the digits. So
# it counts by the share of the threshold that is still unbalanced, and at least by:
LEAST_SHARE, SHARE_A_ROOT_OF_TOL = 0.01, 10  # whichever is less


def _centred(gradient: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return the gradient with that of ``w`` as if the intercept were settled."""
    centred = gradient.copy()
    centred[:, :-1] -= gradient[:, -1:] * means
    if len(gradient) > 1:  # their sum is rounding, along which nothing curves
        centred[:, -1] -= gradient[:, -1].mean()
    return centred


class Slopes(NamedTuple):
    point: Point
    centred: np.ndarray
    unbalanced: np.ndarray
    bound: float  # on the gap

    @classmethod
    def at(
        cls, point: Point, means: np.ndarray, penalty: ElasticNet, tol: float
    ) -> Slopes:
        weights, cost, gradient = point
        centred = _centred(gradient, means)
        unbalanced = penalty.unbalanced(weights, centred)
        unbalanced[:, -1] = 0
        bound = penalty.slope_bound(weights[:, :-1], centred[:, :-1], cost)
        if not penalty.curvature:
            least = min(LEAST_SHARE, SHARE_A_ROOT_OF_TOL * np.sqrt(tol))
            bound *= min(1, max(least, unbalanced.max() / penalty.threshold))
        squared_slope = float(np.vdot(unbalanced, unbalanced))
        bound = min(bound, penalty.gap_bound(squared_slope))
        return cls(point, centred, unbalanced, bound)

    def support(self, penalty: ElasticNet) -> Support:
        w = self.point.weights[:, :-1]
        is_used = w != 0
        n_pulled = np.count_nonzero(is_used | (self.unbalanced[:, :-1] > 0))
        sizes = np.abs(w[is_used])
        size = sizes @ sizes / sizes.sum() if len(sizes) else None
        ridge_ratio = penalty.curvature / penalty.threshold
        return Support(len(sizes) / w.size, n_pulled / w.size, size, ridge_ratio)
