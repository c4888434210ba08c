"""The automatic rule for a smooth penalty: L-BFGS on top of an inverse Hessian."""

from collections.abc import Callable

import numpy as np

from .. import plan
from ..hessian.estimate import Hessian
from ..objective import Objective
from .automatic import Automatic
from .lbfgs import History, less_mean
from .line_search import Found

# Far from the optimum, Newton's steps on this loss fall short each time.
SHORTFALL, STRETCH = 0.1, 1.5
DEAR_PRICE = 10


class QuasiNewton(Automatic):
    _direction: np.ndarray

    def __init__(
        self,
        objective: Objective,
        start: np.ndarray,
        tol: float,
        hessian: Hessian,
        to_weights: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        start = less_mean(start)  # which no step changes
        super().__init__(objective, start, tol, hessian.schedule, to_weights)
        self._hessian, self._stretch = hessian, 1.0
        self._history = History(objective.data.job)

    @property
    def position(self) -> np.ndarray:
        weights = self._point.weights
        if weights.dtype == np.float32:  # whose rounding has moved the mean
            return less_mean(weights.astype(float))
        return weights

    def _begin(self) -> None:
        super()._begin()
        if self._objective is not self._exact:
            self._point = self._point.astype(plan.step_type(self._exact.data.job))

    def _aim(self, solved: np.ndarray) -> None:
        """Choose a direction, given the inverse Hessian times the gradient."""
        gradient, self._solved = self._point.gradient, solved
        self._direction = self._history.direction(gradient, solved)
        self._estimated_gap = -float(np.vdot(gradient, self._direction)) / 2

    def _propose(self) -> None:
        self._aim(self._hessian.solve(self._point.gradient))

    def _refresh(self) -> None:
        self._hessian.refresh(self._objective, self.position, self._point.cost)
        is_newton = self._schedule.is_newton
        self._history.restart(is_newton)
        self._propose()
        if is_newton:
            self._direction *= self._stretch

    def _move(self, found: Found) -> None:
        start, end = self._point, found.end
        solved, step = self._hessian.solve(end.gradient), self._direction
        step *= found.length
        self._history.add(step, end.gradient - start.gradient, solved - self._solved)
        slope_left = np.vdot(end.gradient, step) / np.vdot(start.gradient, step)
        self._stretch = STRETCH if found.length == 1 and slope_left > SHORTFALL else 1.0
        self._point = end
        self._aim(solved)
        self._hessian.look_for_sparsity(self._exact)

    def _is_direction_dear(self) -> bool:
        """A step that is cut very short is followed by a new estimate."""
        return self._schedule.is_newton and self._schedule.method.price > DEAR_PRICE

    def _bound(self) -> float:
        squared_slope = self._hessian.squared_slope(self._point.gradient)
        return self._exact.penalty.gap_bound(squared_slope)
