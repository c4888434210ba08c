"""An exact model, minimised on the columns of sparse rows.

Under a weak penalty, thousands of rare words can stand in for one another. No block of
the Hessian could hold them all, while a sweep of their few entries is cheap.
"""

import numpy as np

from ...hessian.columns import ByColumn
from ...hessian.schedule import Schedule
from ...ladder import exact_ladder
from ...objective import Objective
from ..line_search import Point
from .column_descent import ColumnDescent
from .slopes import Slopes

MOST_ROUNDS = 8  # in a step
STILL_TO_GAIN = 0.2  # of what has been gained


class SparseColumns:
    """It is made anew at each step.

    Attributes
    ----------
    n_crawls : int
        The steps that have used all their sweeps, as columns or classes are bound up.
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
        descent.sweep(order := descent.shuffled())
        gain = descent.gain()
        for count in range(1, MOST_ROUNDS + 1):
            descent.hasten(order)
            descent.sweep(order := descent.shuffled())
            before, gain = gain, descent.gain()
            # A slow descent gains about as much again in as many rounds again.
            if is_near or not (gain - before) * count > STILL_TO_GAIN * gain:
                break
        self.n_crawls += count == MOST_ROUNDS
        step = descent.weights - slopes.point.weights
        if len(step) > 1:
            step[:, -1] -= step[:, -1].mean()
        return step, gain

    def learn(self, before: Slopes, after: Slopes, length: float) -> None:
        """Learn nothing, as the next step has a Hessian of its own."""

    def is_spent(self, slopes: Slopes) -> bool:
        return True
