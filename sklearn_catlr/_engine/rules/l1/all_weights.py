"""A model in all the weights, for an elastic net that keeps many of them.

The L1 part pulls on each weight by at most the threshold. Were those pulls known, a
step would be the ridge's own, with them added to the gradient. So they are sought by
projected gradient steps, each of which applies the ridge's inverse Hessian once.
"""

import numpy as np

from ...hessian.estimate import Hessian
from ...hessian.schedule import Schedule
from ...objective import Objective
from ..lbfgs import History, less_mean
from ..line_search import Point
from .slopes import Slopes

MOST_ROUNDS = 20
# What setting weights to zero may cost a step, as shares of its gain and of its slope.
LOST_GAIN, LOST_SLOPE = 0.1, 0.2
FAR_OVERSHOT = 0.2  # a round is cut back if its best length is under this


class AllWeights:
    """``slopes`` are those at the start.

    Attributes
    ----------
    n_unsettled : int
        How many of the latest steps, in a row, used all their rounds.
    """

    def __init__(
        self, objective: Objective, hessian: Hessian, slopes: Slopes, tol: float
    ) -> None:
        self._hessian, self._penalty, self._tol = hessian, objective.penalty, tol
        weights = slopes.point.weights
        self._history = History(objective.data.job)
        self._limits = np.full(weights.shape[1], self._penalty.threshold)
        self._limits[-1] = 0
        wanted = np.where(weights != 0, np.copysign(np.inf, weights), -slopes.centred)
        self._pulls, self._rate = wanted.clip(-self._limits, self._limits), 1.0
        self._solved_at: Point | None = None
        self.n_unsettled = 0

    @property
    def schedule(self) -> Schedule:
        return self._hessian.schedule

    @property
    def _means(self) -> np.ndarray:
        return self._hessian.spread.means[: len(self._pulls)]

    def slopes_at(self, point: Point) -> Slopes:
        hidden = self._hessian.hidden_slope(point.gradient)
        return Slopes.at(point, self._means, self._penalty, self._tol, hidden)

    def refresh(self, objective: Objective, slopes: Slopes) -> None:
        self._hessian.refresh(objective, slopes.point.weights, slopes.point.cost)
        self._history.restart(self.schedule.is_newton)
        self._solved_at = None

    def _solve(self, point: Point) -> np.ndarray:
        """Return the estimate's inverse times the gradient with the pulls."""
        if self._solved_at is not point:
            slope = less_mean(point.gradient + self._pulls)
            self._solved, self._solved_at = self._hessian.solve(slope), point
        return self._solved

    def _curvatures(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each weight's, and that of moving a column in all classes alike.

        The second is truly the ridge's, but so little would make the rounds crawl.
        """
        ridge, own = self._penalty.curvature, np.ones(self._pulls.shape)
        own[:, :-1] = self._hessian.spread.diagonal[: len(own)] + ridge
        return own, np.sqrt(ridge * own[:, :-1].mean(axis=0))

    def _answer(
        self, slope: np.ndarray, solved: np.ndarray, common: np.ndarray
    ) -> np.ndarray:
        """Return the step that this slope calls for, were there no L1 part."""
        step = self._history.direction(slope, solved)
        if len(step) > 1:
            step[:, :-1] -= slope[:, :-1].mean(axis=0) / common
        return step

    def _verdict(
        self, point: Point, free: np.ndarray, dropped: np.ndarray, own: np.ndarray
    ) -> tuple[np.ndarray, float, bool]:
        """Return the step to ``free`` less ``dropped``, its gain, and if it will do."""
        weights, _, gradient = point
        step = free - dropped - weights
        step[:, -1] += np.vecdot(dropped[:, :-1], self._means)
        smooth = np.vdot(gradient + self._pulls, weights - free)
        kinked = np.sum(self._limits * np.abs(weights) - self._pulls * weights)
        gain = float(smooth / 2 + kinked)
        if np.vdot(dropped * own, dropped) > LOST_GAIN * gain:
            return step, gain, False
        slope = np.vdot(gradient, step)
        slope += self._penalty.kinked_change(weights[:, :-1], step[:, :-1])
        return step, gain, -slope >= (1 - LOST_SLOPE) * (smooth + kinked)

    def propose(
        self, slopes: Slopes, is_near: bool, is_thorough: bool
    ) -> tuple[np.ndarray, float]:
        point, limits, (own, common) = slopes.point, self._limits, self._curvatures()
        slope = point.gradient + self._pulls
        # Where the weights would go under these pulls, with none held at zero.
        free = point.weights + self._answer(slope, self._solve(point), common)
        stiffness, k = own.copy(), len(own)
        if k > 1:
            stiffness[:, :-1] = k / ((k - 1) / own[:, :-1] + 1 / common)
        for _ in range(MOST_ROUNDS):
            pulls = (self._pulls + self._rate * stiffness * free).clip(-limits, limits)
            # A weight leaves zero only against the full pull.
            dropped = free * (pulls * free < limits * np.abs(free))
            step, gain, will_do = self._verdict(point, free, dropped, own)
            if will_do:
                break
            change = pulls - self._pulls
            solved_change = self._hessian.solve(less_mean(change))
            answer = self._answer(change, solved_change, common)
            if not (curvature := -np.vdot(change, answer)) > 0:
                break
            # Barzilai and Borwein's rate, which gains by overshooting now and then.
            self._rate = np.vdot(change, change / stiffness) / curvature
            if (best := np.vdot(change, free) / curvature) < FAR_OVERSHOT:
                pulls = self._pulls + best * change
                answer *= best
                solved_change *= best
            self._pulls = pulls
            free += answer
            self._solved = self._solved + solved_change
        self.n_unsettled = 0 if will_do else self.n_unsettled + 1
        return step, gain

    def learn(self, before: Slopes, after: Slopes, length: float) -> None:
        start, end = before.point, after.point
        solved = self._solve(start)
        self._history.add(
            less_mean(end.weights - start.weights),
            less_mean(end.gradient - start.gradient),
            self._solve(end) - solved,
        )

    def is_spent(self, slopes: Slopes) -> bool:
        return False
