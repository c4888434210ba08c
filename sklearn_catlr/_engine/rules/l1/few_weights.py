"""A model in a working set of the weights, for when most of them are zero."""

import numpy as np

from ...hessian.schedule import Schedule
from ...hessian.working_set import WorkingSet
from ...objective import Objective
from ..line_search import Point
from .lasso import Lasso
from .slopes import Slopes


class FewWeights:
    def __init__(self, objective: Objective, working: WorkingSet, tol: float) -> None:
        self._working, self._penalty, self._tol = working, objective.penalty, tol
        self._is_small, self._has_learnt = objective.data.job.is_small, True

    @property
    def schedule(self) -> Schedule:
        return self._working.schedule

    def slopes_at(self, point: Point) -> Slopes:
        return Slopes.at(point, self._working.means, self._penalty, self._tol)

    def refresh(self, objective: Objective, slopes: Slopes) -> None:
        pulls = np.abs(slopes.centred[:, :-1]) / self._penalty.threshold
        self._working.refresh(objective, slopes.point.weights, slopes.point.cost, pulls)

    def propose(
        self, slopes: Slopes, is_near: bool, is_thorough: bool
    ) -> tuple[np.ndarray, float]:
        working = self._working
        # The intercepts' coordinates are measured from here.
        start = working.inside(slopes.point.weights) * working.is_weight
        slope = working.inside(slopes.centred)
        thresholds = self._penalty.threshold * working.is_weight
        # A model with a block for each class is too far off to be worth solving well.
        is_rough = len(start) > 1 and not (self._is_small or is_near)
        lasso = Lasso(working.quadratic, start, slope, thresholds, is_rough)
        end, gain = lasso.solve(is_thorough or self._is_small)
        working.count_solve(lasso.work)
        self._step = end - start
        return working.direction(self._step), gain

    def learn(self, before: Slopes, after: Slopes, length: float) -> None:
        change = self._working.inside(after.centred - before.centred)
        self._has_learnt = self._working.quadratic.learn(length * self._step, change)

    def is_spent(self, slopes: Slopes) -> bool:
        """Tell whether it is old, or a weight outside pulls harder than any inside."""
        if not self._has_learnt or self.schedule.is_old:
            return True
        return slopes.unbalanced.max() > self._working.inside(slopes.unbalanced).max()
