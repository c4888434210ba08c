"""When an automatic descent has arrived, cannot go on, or has nowhere to arrive."""

from collections import deque

import numpy as np

from ..hessian.estimate import Hessian
from ..objective import Objective
from ..optimize import Stop
from .line_search import RESOLUTION, Point, noise_in

SAFETY = 20  # sound Hessians were seen to understate the gap by up to 7 times
UNBOUNDED_SAFETY = 1e5  # with no penalty there is no bound, so go on to near rounding
NEARBY = 1e3  # tolerances: a Hessian from further up the slope proves nothing
IDLE_STEPS = 100  # so many that gain nothing end a descent
SETTLED = (1e-4, 1e-6, 1e-8, 1e-10, 1e-12)  # shares of the cost still to gain


class Stopping:
    def __init__(self, objective: Objective, tol: float) -> None:
        self._objective, self._tol = objective, tol
        self._costs: deque[float] = deque(maxlen=IDLE_STEPS)
        self._settled: list[np.ndarray] = []  # the weights on reaching each of SETTLED
        self._flawless = 0.0  # the cost under which every sample is right
        if objective.penalty.is_zero:
            share = objective.data.share
            self._flawless = np.log(2) * share[share > 0].min()

    def allowed(self, cost: float) -> float:
        return self._tol * cost + RESOLUTION

    def is_close(self, point: Point, hessian: Hessian, estimate: float) -> bool:
        """Tell whether the cost is within the tolerance of the optimum.

        ``estimate``, a quadratic model's gap, can be far too low: one outlier's
        curvature hides a slope. The penalty's own curvature gives a bound that cannot.
        """
        penalty, allowed = self._objective.penalty, self.allowed(point.cost)
        if penalty.is_zero:
            return UNBOUNDED_SAFETY * SAFETY * estimate <= allowed
        if SAFETY * estimate > allowed:
            return False
        return penalty.gap_bound(hessian.centred(point.gradient)) <= allowed

    def after_step(
        self, point: Point, hessian: Hessian, estimate: float, close: bool
    ) -> Stop | None:
        self._costs.append(point.cost)
        if self._objective.penalty.is_zero:
            reached = sum(estimate < share * point.cost for share in SETTLED)
            self._settled += [point.weights] * (reached - len(self._settled))
        if point.cost < self._flawless:
            return Stop.SEPARATED
        if close and hessian.is_true_within(NEARBY * self.allowed(point.cost)):
            return self.ending(point, Stop.CONVERGED)
        noise = noise_in(point.cost)
        if len(self._costs) == IDLE_STEPS and self._costs[0] - point.cost <= noise:
            at_rounding = hessian.is_dense and estimate <= noise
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
