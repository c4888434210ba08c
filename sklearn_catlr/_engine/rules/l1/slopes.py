"""A point's gradient, as a penalty with a kink sees it."""

from typing import NamedTuple

import numpy as np

from ...penalty import ElasticNet, Ridge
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
        cls,
        point: Point,
        means: np.ndarray,
        penalty: Ridge,
        tol: float,
        hidden: float = 0,
    ) -> Slopes:
        """``hidden`` is the most squared slope that stale ``means`` could cancel."""
        assert isinstance(penalty, ElasticNet)
        weights, cost, gradient = point
        centred = _centred(gradient, means)
        unbalanced = penalty.unbalanced(weights, centred)
        unbalanced[:, -1] = 0
        bound = penalty.gap_bound(float(np.vdot(unbalanced, unbalanced)) + hidden)
        if not hidden:  # which the tangent plane's bound has no room for
            by_plane = penalty.slope_bound(weights[:, :-1], centred[:, :-1], cost)
            if not penalty.curvature:
                least = min(LEAST_SHARE, SHARE_A_ROOT_OF_TOL * np.sqrt(tol))
                by_plane *= min(1, max(least, unbalanced.max() / penalty.threshold))
            bound = min(by_plane, bound)
        return cls(point, centred, unbalanced, bound)
