"""Coordinate descent on the exact model of sparse rows, one class at a time."""

import numpy as np

from ...hessian.columns import ByColumn
from ...hessian.working_set import highest
from ...penalty import Ridge
from .slopes import Slopes

NEARLY_PULLED = 0.9  # of the threshold: such a weight may leave zero within a step
FIRST_WEIGHTS = 500
HALF_MOMENTUM_SWEEPS = 3  # as in Nesterov's method

type Order = list[np.ndarray]  # some columns for each class
type Place = tuple[np.ndarray, np.ndarray, np.ndarray]  # weights, intercepts, logits


def _near(slopes: Slopes, threshold: float) -> np.ndarray:
    """Return the places of the weights that are in use, or soon may be."""
    pulls = np.where(slopes.point.weights != 0, np.inf, np.abs(slopes.centred))
    pulls[:, -1] = 0
    near = np.flatnonzero(pulls > NEARLY_PULLED * threshold)
    n_used = int(np.count_nonzero(slopes.point.weights))
    most = n_used + max(n_used, FIRST_WEIGHTS)
    if len(pulls) > 1 and len(near) > most:  # each class would sweep all common words
        return near[highest(pulls.take(near), most)]
    return near


class ColumnDescent:
    """It moves the weights that are near to use, and the intercepts."""

    def __init__(self, hessian: ByColumn, slopes: Slopes, penalty: Ridge) -> None:
        self._hessian, self._penalty = hessian, penalty
        self._start, _, self._gradient = slopes.point
        self._slope_less_ridge = slopes.centred - penalty.curvature * self._start
        self._near, (k, width) = _near(slopes, penalty.threshold), self._start.shape
        classes, columns = np.divmod(self._near, width)
        self._columns = np.split(columns, classes.searchsorted(np.arange(1, k)))
        self._curvatures = hessian.diagonal[classes, columns]
        self.weights, self._logits = self._start.copy(), np.zeros(hessian.by_row.shape)
        self._rng = np.random.default_rng(0)
        self._previous: Place | None = None
        self._n_downhill = 0

    def _sweep_class(self, c: int, columns: np.ndarray, lead: np.ndarray) -> None:
        """Update the class's weights, and in place its logits' ``lead`` on the rest."""
        from ...compiled import sweep_columns

        hessian, penalty, w = self._hessian, self._penalty, self.weights[c]
        settings = self._slope_less_ridge[c], penalty.curvature, penalty.threshold
        total, mass = hessian.by_row[c] @ lead, hessian.mass[c]
        sweep_columns(w, lead, total, mass, columns, *settings, *hessian.arrays(c))
        if hessian.is_centred:
            shift = (self._gradient[c, -1] + hessian.by_row[c] @ lead) / mass
            w[-1] -= shift
            lead -= shift

    def _sweep(self, order: Order) -> None:
        if len(order) == 1:  # the other class's logit stays at zero
            self._sweep_class(0, order[0], self._logits[0])
            return
        hessian, mean = self._hessian, self._hessian.mean(self._logits)
        for c, (columns, own) in enumerate(zip(order, self._logits, strict=True)):
            rivals = hessian.rivals(c, own, mean)
            self._sweep_class(c, columns, lead := own - rivals)
            moved = lead + rivals
            mean += hessian.probabilities[c] * (moved - own)
            own[:] = moved

    def gain(self) -> float:
        """Return by how much the model and the penalty have fallen."""
        start = self._start.take(self._near)
        step = self.weights.take(self._near) - start
        curved = self._hessian.along(self._logits)
        curved += self._penalty.curvature * step @ step
        sloped = self._gradient.take(self._near) @ step
        sloped += self._gradient[:, -1] @ (self.weights[:, -1] - self._start[:, -1])
        return -(sloped + curved / 2 + self._penalty.kinked_change(start, step))

    def _coast(self) -> tuple[np.ndarray, np.ndarray]:
        """Go on by most of the last move: the more, the longer it has led downhill.

        Return the near weights, before and after.
        """
        here = self.weights.take(self._near), self.weights[:, -1].copy(), self._logits
        momentum = self._n_downhill / (self._n_downhill + HALF_MOMENTUM_SWEEPS)
        w, b, self._logits = (
            now + momentum * (now - before)
            for now, before in zip(here, self._previous or here, strict=True)
        )
        self.weights.put(self._near, w)
        self.weights[:, -1], self._previous = b, here
        return here[0], w

    def _sweep_with_momentum(self, order: Order) -> None:
        """Along columns that stand in for one another, plain sweeps would crawl."""
        before, coasted = self._coast()
        # In a fixed order, their errors would turn round and be swollen by momentum.
        self._sweep([self._rng.permutation(columns) for columns in order])
        after = self.weights.take(self._near)
        has_overshot = (after - coasted) * self._curvatures @ (after - before) < 0
        self._n_downhill = 0 if has_overshot else self._n_downhill + 1

    def sweep_all(self) -> None:
        self._sweep_with_momentum(self._columns)

    def sweep_used(self, n_times: int) -> None:
        """Pass over the zeros, most of which will stay so."""
        by_class = zip(self._columns, self.weights, strict=True)
        used = [columns[w[columns] != 0] for columns, w in by_class]
        for _ in range(n_times):
            self._sweep_with_momentum(used)
