"""Coordinate descent on the exact model of sparse rows, one class at a time."""

import numpy as np

from ...hessian.columns import ByColumn
from ...hessian.working_set import highest
from ...penalty import Ridge
from .slopes import Slopes

NEARLY_PULLED = 0.9  # of the threshold: such a weight may leave zero within a step
FIRST_WEIGHTS = 500
SWEEPS_A_ROUND = 5
FIRST_REPEATS = 3  # and each further leap is as many times longer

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
        self._units = np.sqrt(hessian.diagonal[classes, columns])
        self.weights, self._logits = self._start.copy(), np.zeros(hessian.by_row.shape)
        self._rng = np.random.default_rng(0)

    def shuffled(self) -> Order:
        return [self._rng.permutation(columns) for columns in self._columns]

    def _sweep_class(self, c: int, columns: np.ndarray, lead: np.ndarray) -> None:
        """Update the class's weights, and in place its logits' ``lead`` on the rest."""
        from ...compiled import sweep_columns

        hessian, penalty, w = self._hessian, self._penalty, self.weights[c]
        settings = self._slope_less_ridge[c], penalty.curvature, penalty.threshold
        total = hessian.by_row[c] @ lead
        sweep_columns(w, lead, total, columns, *settings, *hessian.arrays(c))
        if hessian.is_centred:
            shift = (self._gradient[c, -1] + hessian.by_row[c] @ lead) / hessian.mass[c]
            w[-1] -= shift
            lead -= shift

    def sweep(self, order: Order) -> None:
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

    def _place(self) -> Place:
        return self.weights.take(self._near), self.weights[:, -1].copy(), self._logits

    def _gain_at(self, w: np.ndarray, b: np.ndarray, logits: np.ndarray) -> float:
        start = self._start.take(self._near)
        step = w - start
        curved = self._hessian.along(logits) + self._penalty.curvature * step @ step
        sloped = self._gradient.take(self._near) @ step
        sloped += self._gradient[:, -1] @ (b - self._start[:, -1])
        return -(sloped + curved / 2 + self._penalty.kinked_change(start, step))

    def gain(self) -> float:
        return self._gain_at(*self._place())

    def _leap(self, w: np.ndarray, b: np.ndarray, logits: np.ndarray) -> bool:
        """Go there if that gains more; tell whether it did."""
        if gains := self._gain_at(w, b, logits) > self.gain():
            self.weights.put(self._near, w)
            self.weights[:, -1], self._logits = b, logits
        return bool(gains)

    def _go_on(self, way: Place) -> None:
        """Repeat a sweep's move ever more times, while that gains.

        Between columns that are nearly twins, each sweep moves as little as the last,
        until one of them reaches zero. Anderson's rule sees no end to that.
        """
        times = np.float64(FIRST_REPEATS)
        while self._leap(
            *(a + times * d for a, d in zip(self._place(), way, strict=True))
        ):
            times *= FIRST_REPEATS

    def hasten(self, order: Order) -> None:
        """Sweep a few times, and leap to where that is heading, by Anderson's rule."""
        # Most zeros will stay so.
        order = [own[w[own] != 0] for own, w in zip(order, self.weights, strict=True)]
        path, intercepts = [self.weights.take(self._near)], []
        first = self._logits.copy()
        changes = np.empty((SWEEPS_A_ROUND, *first.shape), np.float32)
        for change in changes:
            self.sweep(order)
            path.append(self.weights.take(self._near))
            intercepts.append(self.weights[:, -1].copy())
            np.subtract(self._logits, first, out=change)
        moves = np.diff(path, axis=0) * self._units
        if not np.isfinite(products := moves @ moves.T).all():
            return
        amounts = np.linalg.lstsq(products, np.ones(SWEEPS_A_ROUND))[0]
        amounts /= amounts.sum()
        for amount, change in zip(amounts, changes, strict=True):
            first += amount * change
        if not self._leap(amounts @ path[1:], amounts @ intercepts, first):
            w, b, logits = (each[-1] - each[-2] for each in (path, intercepts, changes))
            self._go_on((w, b, logits))
