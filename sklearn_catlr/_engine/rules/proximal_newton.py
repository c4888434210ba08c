"""The automatic rule under L1: to the minimum of a quadratic model plus the penalty."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..hessian.working_set import WorkingSet
from ..objective import Objective
from ..optimize import Stop
from ..penalty import ElasticNet
from .automatic import Automatic
from .lasso import Lasso
from .line_search import Found, Point

# The lasso's only bound is near the root of the gap: meeting it doubles the digits. So
# it counts by the share of the threshold that is still unbalanced, and at least by:
LEAST_SHARE, SHARE_A_ROOT_OF_TOL = 0.01, 10  # whichever is less


class Slopes(NamedTuple):
    """A point's gradient, as the working set and the penalty see it."""

    point: Point
    centred: np.ndarray
    unbalanced: np.ndarray
    bound: float  # on the gap


class ProximalNewton(Automatic):
    def __init__(
        self,
        objective: Objective,
        start: np.ndarray,
        tol: float,
        working: WorkingSet,
        to_weights: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        if not start.any():  # where every weight's pull is judged from
            start = objective.without_features()
        super().__init__(objective, start, tol, working.schedule, to_weights)
        assert isinstance(objective.penalty, ElasticNet)
        self._working, self._penalty = working, objective.penalty
        self._is_small = objective.data.job.is_small
        self._has_exact_zeros = True  # a shortened step stops short of them
        self._has_learnt = True
        self._known: Slopes | None = None

    def _slopes(self) -> Slopes:
        """Return those at the present point. On wide data they are much of a step."""
        if self._known is None or self._known.point is not self._point:
            weights, cost, gradient = self._point
            centred = self._working.centred(gradient)
            unbalanced = self._penalty.unbalanced(weights, centred)
            unbalanced[:, -1] = 0
            bound = self._penalty.slope_bound(weights[:, :-1], centred[:, :-1], cost)
            if not self._penalty.curvature:
                least = min(LEAST_SHARE, SHARE_A_ROOT_OF_TOL * np.sqrt(self._tol))
                worst = unbalanced.max() / self._penalty.threshold
                bound *= min(1, max(least, worst))
            squared_slope = float(np.vdot(unbalanced, unbalanced))
            bound = min(bound, self._penalty.gap_bound(squared_slope))
            self._known = Slopes(self._point, centred, unbalanced, bound)
        return self._known

    def _propose(self, is_thorough: bool = False) -> None:
        working = self._working
        # The intercepts' coordinates are measured from here.
        start = working.inside(self.position) * working.is_weight
        slope = working.inside(self._slopes().centred)
        thresholds = self._penalty.threshold * working.is_weight
        # A model with a block for each class is too far off to be worth solving well.
        is_by_class = len(start) > 1
        is_rough = is_by_class and not (self._is_small or self._may_have_arrived())
        lasso = Lasso(working.quadratic, start, slope, thresholds, is_rough)
        end, self._estimated_gap = lasso.solve(is_thorough or self._is_small)
        working.count_solve(lasso.work)
        self._step_inside = end - start
        self._direction = working.direction(self._step_inside)
        if len(self._direction) > 1:
            self._shift(self.position[:, :-1], self._direction[:, :-1])

    def _shift(self, w: np.ndarray, step: np.ndarray) -> None:
        """Add to ``step`` the best move of all classes alike, which costs no loss.

        A model with a block for each class cannot see that, and would crawl there.
        """
        target = w + step
        if (shift := self._penalty.common_shift(target)).any():
            step[:] = target - shift - w

    def _refresh(self) -> None:
        pulls = np.abs(self._slopes().centred[:, :-1]) / self._penalty.threshold
        self._working.refresh(self._objective, self.position, self._point.cost, pulls)
        self._has_exact_zeros, self._known = True, None  # the centre has moved
        self._propose()

    def _heads_for_zeros(self) -> bool:
        """Tell whether the whole step would bring some weight to zero."""
        assert self._direction is not None
        return bool(self.position[self.position + self._direction == 0].any())

    def _move(self, found: Found) -> None:
        self._has_exact_zeros = found.length == 1 or not self._heads_for_zeros()
        before, self._point = self._slopes().centred, found.end
        change = self._working.inside(self._slopes().centred - before)
        step = found.length * self._step_inside
        self._has_learnt = self._working.quadratic.learn(step, change)
        # A direction is dear, and wasted if the estimate is about to be renewed.
        self._direction = None
        if self._may_have_arrived():  # only the lasso's bound needs the model's word
            self._propose(is_thorough=not self._penalty.curvature)

    def _may_have_arrived(self) -> bool:
        """Tell whether the bound is met, so that the model's estimate now decides."""
        return self._bound() <= self._stopping.allowed(self._point.cost)

    def _bound(self) -> float:
        return self._slopes().bound if self._has_exact_zeros else np.inf

    def _is_outgrown(self) -> bool:
        """Tell whether a weight outside the working set pulls harder than any in it."""
        unbalanced = self._slopes().unbalanced
        return unbalanced.max() > self._working.inside(unbalanced).max()

    def _step(self) -> Stop | None:
        schedule = self._schedule
        if not schedule.is_stale:
            is_spent = not self._has_learnt or schedule.is_old
            schedule.is_stale = is_spent or self._is_outgrown()
        return super()._step()
