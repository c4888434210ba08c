"""An exact model, minimised on the columns of sparse rows.

Under a weak penalty, thousands of rare words can stand in for one another. No block of
the Hessian could hold them all, while a sweep of their few entries is cheap.
"""

import numpy as np

from ...hessian.columns import ByColumn
from ...hessian.schedule import Schedule
from ...objective import Objective
from ...working_ladder import exact_ladder
from ..line_search import Point
from .column_descent import ColumnDescent
from .slopes import Slopes

SWEEPS_A_ROUND, CRAWL_ROUNDS = 3, 12
LONGEST_STEP = 8  # in crawls
STILL_TO_GAIN = 0.2  # of what has been gained


class SparseColumns:
    """It is made anew at each step.

    Attributes
    ----------
    n_crawls : int
        The work of the steps that ran out of sweeps, as columns or classes are bound
        up. A crawl is all the sweeps that the first step may take.
    """

    def __init__(self, objective: Objective, tol: float) -> None:
        self._penalty, self._tol = objective.penalty, tol
        self._means = objective.zeros()[:, :-1]
        self.schedule = Schedule(exact_ladder(objective.data.job), 0, 0)
        self.n_crawls = 0

    def slopes_at(self, point: Point) -> Slopes:
        return Slopes.at(point, self._means, self._penalty, self._tol)

    def refresh(self, objective: Objective, slopes: Slopes) -> None:
        weights, cost, _ = slopes.point
        vars(self).pop("_hessian", None)  # or two would be in memory
        self._hessian = ByColumn(objective, weights, self.schedule.damping)
        self._means = self._hessian.means
        self.schedule.renewed(cost)

    def propose(
        self, slopes: Slopes, is_near: bool, is_thorough: bool
    ) -> tuple[np.ndarray, float]:
        descent = ColumnDescent(self._hessian, slopes, self._penalty)
        descent.sweep_all()
        end, gain = descent.weights.copy(), descent.gain()
        # Each step loses the momentum, so a slow descent takes ever longer ones.
        length = min(1 + self.n_crawls, LONGEST_STEP)
        for count in range(1, length * CRAWL_ROUNDS + 1):
            descent.sweep_used(SWEEPS_A_ROUND)
            descent.sweep_all()
            if (more := descent.gain() - gain) > 0:  # momentum can also lead uphill
                end, gain = descent.weights.copy(), gain + more
            # A slow descent gains about as much again in as many rounds again.
            if is_near or not more * count > STILL_TO_GAIN * gain:
                break
        else:
            self.n_crawls += length
        step = end - slopes.point.weights
        if len(step) > 1:
            step[:, -1] -= step[:, -1].mean()
        return step, gain

    def learn(self, before: Slopes, after: Slopes, length: float) -> None:
        """Learn nothing, as the next step has a Hessian of its own."""

    def is_spent(self, slopes: Slopes) -> bool:
        return True
