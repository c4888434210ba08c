"""The step rule for data in which only one class has weight."""

from contextlib import nullcontext

import numpy as np

from ..objective import Objective
from ..optimize import Stop


class Certain:
    """A softmax over one class is always right, so there is nothing to learn."""

    steps_per_report = 1
    running = staticmethod(nullcontext)

    def __init__(self, objective: Objective) -> None:
        self._objective, self.weights = objective, objective.zeros()

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        cost, gradient = self._objective.evaluate(self.weights)
        is_finite = np.isfinite(gradient).all()  # and so is X
        return cost[None], Stop.CONVERGED if is_finite else Stop.NOT_FINITE
