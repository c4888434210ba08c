"""The automatic rule under L1: to the minimum of a quadratic model plus the penalty."""

from collections.abc import Callable

import numpy as np

from ..hessian.working_set import WorkingSet
from ..objective import Objective
from ..optimize import Stop
from ..penalty import ElasticNet
from .automatic import Automatic
from .lasso import Lasso
from .line_search import Found

# The lasso's only bound is near the root of the gap: meeting it doubles the digits.
SLOPE_TOL = 0.1  # times the root of `tol`


class ProximalNewton(Automatic):
    def __init__(
        self,
        objective: Objective,
        start: np.ndarray,
        tol: float,
        working: WorkingSet,
        to_weights: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        super().__init__(objective, start, tol, working.schedule, to_weights)
        assert isinstance(objective.penalty, ElasticNet)
        self._working, self._penalty = working, objective.penalty
        self._is_small = objective.data.job.is_small
        self._has_exact_zeros = True  # a shortened step stops short of them

    def _propose(self, is_thorough: bool = False) -> None:
        working, (weights, _, gradient) = self._working, self._point
        start, slope = (
            working.inside(weights),
            working.inside(working.centred(gradient)),
        )
        start *= working.is_weight  # the intercepts' coordinates are measured from here
        thresholds = self._penalty.threshold * working.is_weight
        lasso = Lasso(working.quadratic, start, slope, thresholds)
        end, self._estimated_gap = lasso.solve(is_thorough or self._is_small)
        self._step_inside = end - start
        self._direction = working.direction(self._step_inside)

    def _refresh(self) -> None:
        weights, cost, gradient = self._point
        pulls = (
            np.abs(self._working.centred(gradient)[:, :-1]) / self._penalty.threshold
        )
        self._working.refresh(self._objective, weights, cost, pulls)
        self._has_exact_zeros = True
        self._propose()

    def _move(self, found: Found) -> None:
        working, change = self._working, found.end.gradient - self._point.gradient
        step = found.length * self._step_inside
        self._has_learnt = working.quadratic.learn(
            step, working.inside(working.centred(change))
        )
        self._point, self._has_exact_zeros = found.end, found.length == 1
        # A direction is dear, and wasted if the estimate is about to be renewed.
        self._direction = None
        if self._bound() <= self._stopping.allowed(found.end.cost):
            self._propose(is_thorough=True)

    def _bound(self) -> float:
        if not self._has_exact_zeros:
            return np.inf
        weights, cost, gradient = self._point
        w, dw = weights[:, :-1], self._working.centred(gradient)[:, :-1]
        by_slope = self._penalty.slope_bound(w, dw, cost)
        if not self._penalty.curvature:
            by_slope *= min(1, np.sqrt(self._tol) / SLOPE_TOL)
        return min(by_slope, self._penalty.gap_bound(w, dw))

    def _judge(self, found: Found) -> Stop | None:
        stop, (weights, _, gradient) = super()._judge(found), self._point
        slopes = self._penalty.unbalanced(weights, self._working.centred(gradient))
        slopes[:, -1] = 0
        is_outgrown = slopes.max() > self._working.inside(slopes).max()
        self._schedule.is_stale |= (
            is_outgrown or not self._has_learnt or self._schedule.is_old
        )
        return stop
