"""The step rule for batches that pass by: AdaGrad on normalised features."""

import numpy as np

from ..objective import Objective
from ..optimize import Stop
from ..stream import StreamState

RATE = 4.0  # how far the first step may move the logits, over the root of features
EXTRA_FEATURES = 16  # counted in, or a few features would each take too long a step
FEATURES_A_LENGTH = 50  # dense features whose squares, in their units, add up to 1
LEAST_SQUARED_GRADIENT = 1e-6
RUNAWAY_LOSS = 2.0  # of a batch, that one feature causes
LEAST_KEPT = 0.5  # of its weights, in case an outlier was to blame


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

    def _units(self) -> np.ndarray:
        state = self._state
        if self._objective.fit_intercept:
            return np.subtract(state.high, state.low)
        return np.maximum(state.high, -state.low)

    def _observe(self) -> tuple[np.ndarray, float]:
        """Fold the batch into the state; return inverse units, and a row's features.

        Those that a sparse row lacks are not counted, or its steps would be tiny.
        """
        objective, state = self._objective, self._state
        means, squares = objective.data.column_moments()
        state.observe(*objective.data.extremes(), means * objective.fit_intercept)
        units = self._units()
        per_unit = np.divide(1, units, out=np.zeros_like(units), where=units > 0)
        spreads = (squares - means**2).clip(0) + (means - state.mean) ** 2
        length = np.fmin(spreads * per_unit**2, 1).sum()
        return per_unit, min(len(units), FEATURES_A_LENGTH * length)

    def _reined_in(self, dw: np.ndarray, shrinkage: np.ndarray) -> np.ndarray:
        """Return ``w``, less where a range has outgrown its weight, as a clock's does.

        Steps shrink with the growing range, so could never undo such a weight.
        """
        w = self.weights[:, :-1]
        if not self._state.has_outlasted_fit:  # whose ranges are being found again
            return w
        is_runaway = ((w * dw).sum(axis=0) > RUNAWAY_LOSS) & (shrinkage > 0)
        return w * np.where(is_runaway, np.maximum(shrinkage**2, LEAST_KEPT), 1)

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        state, old_units = self._state, self._units()
        per_unit, n_features = self._observe()
        cost, gradient = self._objective.evaluate(self.weights)
        if not np.isfinite(cost + gradient.sum()):
            return cost[None], Stop.NOT_FINITE
        gradient[:, :-1] -= gradient[:, -1:] * state.mean
        kept = self._reined_in(gradient[:, :-1], old_units * per_unit)
        gradient[:, :-1] *= per_unit
        squares = state.add_gradient(gradient) + LEAST_SQUARED_GRADIENT
        rates = RATE / np.sqrt((n_features + EXTRA_FEATURES) * squares)
        step = rates * gradient
        penalty, w_rates = self._objective.penalty, rates[:, :-1] * per_unit**2
        w, b = self.weights[:, :-1], self.weights[:, -1]
        moved = kept - penalty.damp(step[:, :-1] * per_unit, w_rates)
        moved = penalty.shrink(moved, penalty.damp(w_rates, w_rates))
        b = b - step[:, -1] + ((w - moved) * state.mean).sum(axis=1)
        self.weights = np.column_stack((moved, b))
        return cost[None], None
