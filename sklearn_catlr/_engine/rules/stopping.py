"""When an automatic descent has arrived, cannot go on, or has nowhere to arrive."""

from collections import deque
from collections.abc import Callable

import numpy as np

from ..hessian.schedule import Schedule
from ..objective import Objective
from ..optimize import Stop
from .line_search import RESOLUTION, Point, noise_in

SAFETY = 20  # sound Hessians were seen to understate the gap by up to 7 times
SMALL_JOB_SAFETY = 1e5
UNBOUNDED_SAFETY = 2e6  # with no penalty there is no bound, so go on to near rounding
NEARBY = 1e3  # tolerances: a Hessian from further up the slope proves nothing
PACE_STEPS = 12  # the latest, which tell how fast the descent is going
IDLE_STEPS = 100  # so many that gain nothing end a descent
SETTLED = (1e-4, 1e-6, 1e-8, 1e-10, 1e-12)  # shares of the cost still to gain


class Stopping:
    def __init__(self, objective: Objective, tol: float) -> None:
        self._objective, self._tol = objective, tol
        self._finest = objective.data.finest
        has_free_digits = objective.data.job.is_small and self._finest == np.float64
        self._safety = SMALL_JOB_SAFETY if has_free_digits else SAFETY
        self._costs: deque[float] = deque(maxlen=IDLE_STEPS)
        self._excesses: deque[float] = deque(maxlen=PACE_STEPS + 1)
        self._settled: list[np.ndarray] = []  # the weights on reaching each of SETTLED
        self._flawless = 0.0  # the cost under which every sample is right
        if objective.penalty.is_zero:
            share = objective.data.share
            self._flawless = np.log(2) * share[share > 0].min()

    def allowed(self, cost: float) -> float:
        if self._finest == np.float32:
            return self._tol * cost + noise_in(cost, np.float32)
        return self._tol * cost + RESOLUTION

    def excess(self, cost: float, estimate: float, bound: Callable[[], float]) -> float:
        """Return the most that the gap to the optimum may be, in tolerances.

        ``estimate``, a quadratic model's gap, can be far too low: one outlier's
        curvature hides a slope. A penalty gives a ``bound`` that cannot.
        """
        if self._objective.penalty.is_zero:
            return UNBOUNDED_SAFETY * estimate / self.allowed(cost)
        return max(self._safety * estimate, bound()) / self.allowed(cost)

    def settle_for_less(self) -> None:
        """Give up a small job's further digits, as rounding hides them."""
        self._safety = SAFETY

    def forget_costs(self) -> None:
        """Begin a new count of idle steps: a cost that was rounded down hides gains."""
        self._costs.clear()

    def steps_left(self, excess: float) -> float:
        """Return the steps to go, at the pace of the last few."""
        if excess <= 1:
            return 0
        past = self._excesses
        past.append(min([excess, *past]))
        pace = np.log(past[0] / past[-1]) / max(1, len(past) - 1)
        return np.log(past[-1]) / pace if pace > 0 else np.inf

    def after_step(
        self, point: Point, schedule: Schedule, estimate: float, close: bool
    ) -> Stop | None:
        self._costs.append(point.cost)
        if self._objective.penalty.is_zero:
            reached = sum(estimate < share * point.cost for share in SETTLED)
            self._settled += [point.weights] * (reached - len(self._settled))
        if point.cost < self._flawless:
            return Stop.SEPARATED
        is_bounded = not self._objective.penalty.is_zero
        is_nearby = schedule.is_true_within(NEARBY * self.allowed(point.cost))
        if close and (is_bounded or is_nearby):
            return self.ending(point, Stop.CONVERGED)
        noise = noise_in(point.cost, self._finest)
        if len(self._costs) == IDLE_STEPS and self._costs[0] - point.cost <= noise:
            at_rounding = schedule.is_newton and estimate <= noise
            return self.ending(point, Stop.CONVERGED if at_rounding else Stop.STALLED)
        return None

    def ending(self, point: Point, stop: Stop) -> Stop:
        """Return ``stop``, unless the last steps followed a ray that descends for ever.

        Along it some rows grow surer and none less so, which no optimum allows.
        """
        data, link = self._objective.data, self._objective.link
        for earlier in self._settled:
            n_fell, n_ran = data.margin_moves(link, earlier, point.weights)
            if n_ran and not n_fell:
                return Stop.SEPARATED
        return stop
