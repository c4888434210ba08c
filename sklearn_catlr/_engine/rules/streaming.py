"""The step rule for batches that pass by: AdaGrad on normalised features."""

import numpy as np

from ..objective import Objective
from ..optimize import Stop
from ..stream import StreamState

RATE = 4.0  # how far the first step may move the logits, over the root of features
EXTRA_FEATURES = 16  # counted in, or a few features would each take too long a step
LEAST_SQUARED_GRADIENT = 1e-6


class Streaming:
    """Steps on one batch, which update ``state``.

    Features are measured from their running mean, in units of their range so far, so
    that neither their offset nor their scale matters.
    """

    steps_per_report = 1

    def __init__(
        self, objective: Objective, start: np.ndarray, state: StreamState
    ) -> None:
        self._objective, self.weights, self._state = objective, start, state
        self.running = objective.running

    def _observe(self) -> np.ndarray:
        """Fold the batch into the state; return each feature's unit."""
        data, state = self._objective.data, self._state
        if self._objective.fit_intercept:
            state.observe(*data.extremes(), data.column_moments()[0])
            return np.subtract(state.high, state.low)
        state.observe(*data.extremes(), state.mean)
        return np.maximum(state.high, -state.low)

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        state, unit = self._state, self._observe()
        cost, gradient = self._objective.evaluate(self.weights)
        if not np.isfinite(cost + gradient.sum()):
            return cost[None], Stop.NOT_FINITE
        per_unit = np.divide(1, unit, out=np.zeros_like(unit), where=unit > 0)
        gradient[:, :-1] -= gradient[:, -1:] * state.mean
        gradient[:, :-1] *= per_unit
        squares = state.add_gradient(gradient) + LEAST_SQUARED_GRADIENT
        rates = RATE / np.sqrt((len(unit) + EXTRA_FEATURES) * squares)
        step = rates * gradient
        penalty, w_rates = self._objective.penalty, rates[:, :-1] * per_unit**2
        w, b = self.weights[:, :-1], self.weights[:, -1]
        moved = w - penalty.damp(step[:, :-1] * per_unit, w_rates)
        moved = penalty.shrink(moved, penalty.damp(w_rates, w_rates))
        b = b - step[:, -1] + ((w - moved) * state.mean).sum(axis=1)
        self.weights = np.column_stack((moved, b))
        return cost[None], None
