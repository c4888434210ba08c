"""An exact model for two classes, minimised on the columns of sparse rows.

Under a weak penalty, thousands of rare words can stand in for one another. No block of
the Hessian could hold them all, while a sweep of their few entries is cheap.
"""

import numpy as np

from ...hessian.columns import ByColumn
from ...hessian.schedule import Schedule
from ...ladder import exact_ladder
from ...objective import Objective
from ...penalty import Ridge
from ..line_search import Point
from .slopes import Slopes

NEARLY_PULLED = 0.9  # of the threshold: such a weight may leave zero within a step
SWEEPS_A_ROUND, FEWEST_ROUNDS, MOST_ROUNDS = 5, 2, 16
STILL_TO_GAIN = 0.2  # of what has been gained


class _Descent:
    """Coordinate descent on the model, in the weights that are ``near`` to use."""

    def __init__(self, hessian: ByColumn, slopes: Slopes, penalty: Ridge) -> None:
        self._hessian, self._penalty = hessian, penalty
        self._start, self._slope = slopes.point.weights[0, :-1], slopes.centred[0, :-1]
        is_pulled = np.abs(self._slope) > NEARLY_PULLED * penalty.threshold
        self.near = np.flatnonzero((self._start != 0) | is_pulled)
        self.w, self._logits = self._start.copy(), np.zeros(len(hessian.by_row))
        self._slope_less_ridge = self._slope - penalty.curvature * self._start

    def sweep(self, order: np.ndarray) -> None:
        from ...compiled import sweep_columns

        penalty, arrays = self._penalty, self._hessian.arrays
        settings = self._slope_less_ridge, penalty.curvature, penalty.threshold
        sweep_columns(self.w, self._logits, order, *settings, *arrays)

    def _gain_at(self, w: np.ndarray, logits: np.ndarray) -> float:
        start = self._start[self.near]
        step = w - start
        curved = self._hessian.along(logits) + self._penalty.curvature * step @ step
        kinked = self._penalty.kinked_change(start, step)
        return -(self._slope[self.near] @ step + curved / 2 + kinked)

    def gain(self) -> float:
        return self._gain_at(self.w[self.near], self._logits)

    def hasten(self, order: np.ndarray) -> None:
        """Sweep a few times, and leap to where that is heading, by Anderson's rule."""
        path, logits = [self.w[self.near]], []
        for _ in range(SWEEPS_A_ROUND):
            self.sweep(order)
            path.append(self.w[self.near])
            logits.append(self._logits.copy())
        moves = np.diff(path, axis=0) * np.sqrt(self._hessian.diagonal[self.near])
        if not np.isfinite(products := moves @ moves.T).all():
            return
        amounts = np.linalg.lstsq(products, np.ones(SWEEPS_A_ROUND))[0]
        amounts /= amounts.sum()
        leap = amounts @ path[1:], amounts @ logits
        if self._gain_at(*leap) > self.gain():
            self.w[self.near], self._logits = leap


class SparseColumns:
    def __init__(self, objective: Objective, tol: float) -> None:
        self._penalty, self._tol = objective.penalty, tol
        self._means = np.zeros((1, objective.data.job.n_features))
        self.schedule = Schedule(exact_ladder(objective.data.job), 0, 0)

    def slopes_at(self, point: Point) -> Slopes:
        return Slopes.at(point, self._means, self._penalty, self._tol)

    def refresh(self, objective: Objective, slopes: Slopes) -> None:
        weights, cost, _ = slopes.point
        self._hessian = ByColumn(objective, weights, self.schedule.damping)
        self._means = self._hessian.means[None]
        self.schedule.renewed(cost)

    def propose(
        self, slopes: Slopes, is_near: bool, is_thorough: bool
    ) -> tuple[np.ndarray, float]:
        hessian, rng, gain = self._hessian, np.random.default_rng(0), 0.0
        descent = _Descent(hessian, slopes, self._penalty)
        descent.sweep(order := rng.permutation(descent.near))
        for count in range(1, MOST_ROUNDS + 1):
            descent.hasten(order[descent.w[order] != 0])  # most zeros will stay so
            descent.sweep(order := rng.permutation(descent.near))
            before, gain = gain, descent.gain()
            # A slow descent gains about as much again in as many rounds again.
            is_done = not (gain - before) * count > STILL_TO_GAIN * gain
            if count >= FEWEST_ROUNDS and (is_done or is_near):
                break
        step, db = descent.w - slopes.point.weights[0, :-1], slopes.centred[0, -1]
        intercept = -db / hessian.mass - step @ hessian.means
        return np.append(step, intercept)[None], gain + db**2 / hessian.mass / 2

    def learn(self, before: Slopes, after: Slopes, length: float) -> None:
        """Learn nothing, as the next step has a Hessian of its own."""

    def is_spent(self, slopes: Slopes) -> bool:
        return True
