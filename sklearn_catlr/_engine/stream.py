"""The step rule for batches that pass by: AdaGrad on normalised features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .curvature import column_means
from .design import Design
from .optimize import Stop

RATE = 4.0  # how far the first step may move the logits, over the root of features


@dataclass
class StreamState:
    """What the batches so far have shown. The arrays are replaced, never changed."""

    weight: float = 0.0
    n_batches: int = 0
    mean: Any = 0.0
    low: Any = np.inf
    high: Any = -np.inf
    squared_gradients: Any = 0.0
    class_totals: Any = 0.0

    @classmethod
    def after_fit(cls, weight: float) -> "StreamState":
        # The data's ranges are not known, so err on the wide side, with small steps.
        return cls(weight, low=0.0, high=0.0)

    def add(self, weight: float) -> float:
        """Count a batch's total weight; return its part of all the weight so far."""
        if not self.n_batches:  # as if what `fit` saw had come in such batches
            self.squared_gradients = 0.05 * self.weight / weight
        self.weight += weight
        return weight / self.weight

    def balance(self, y: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
        """Count a batch; return its weights such that the classes so far are level."""
        self.class_totals = self.class_totals + np.bincount(y, weights, n_classes)
        level = self.class_totals.sum() / np.count_nonzero(self.class_totals)
        return weights / np.maximum(self.class_totals[y], 1e-300) * level


class Streaming:
    """Steps on one batch, which update ``state``.

    Features are measured from their running mean, in units of their range so far, so
    that neither their offset nor their scale matters.
    """

    steps_per_report = 1

    def __init__(self, design: Design, start: np.ndarray, state: StreamState) -> None:
        self._design, self.weights, self._state = design, start, state
        self.running = design.running

    def _observe(self) -> np.ndarray:
        """Fold the batch into the state; return each feature's unit."""
        design, state = self._design, self._state
        X, _, share = design.rows
        X = X if share.all() else X[np.flatnonzero(share)]
        low, high = X.min(axis=0), X.max(axis=0)
        if sparse.issparse(X):
            low, high = low.toarray().ravel(), high.toarray().ravel()
        state.low = np.minimum(state.low, np.asarray(low, float))
        state.high = np.maximum(state.high, np.asarray(high, float))
        state.n_batches += 1
        if design.fit_intercept:
            state.mean = (
                state.mean + (column_means(design) - state.mean) / state.n_batches
            )
            return state.high - state.low
        return np.maximum(state.high, -state.low)

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        state, unit = self._state, self._observe()
        cost, gradient = self._design.propagate(self.weights)
        if not np.isfinite(cost + gradient.sum()):
            return cost[None], Stop.NOT_FINITE
        per_unit = np.divide(1, unit, out=np.zeros_like(unit), where=unit > 0)
        gradient[:, :-1] -= gradient[:, -1:] * state.mean
        gradient[:, :-1] *= per_unit
        state.squared_gradients = state.squared_gradients + gradient**2
        rates = RATE / np.sqrt((len(unit) + 16) * (state.squared_gradients + 1e-6))
        step = rates * gradient
        # The divisor makes the penalty's part an implicit step, which cannot overshoot.
        step[:, :-1] *= per_unit / (
            1 + self._design.penalty * rates[:, :-1] * per_unit**2
        )
        step[:, -1] -= (step[:, :-1] * state.mean).sum(axis=1)
        self.weights = self.weights - step
        return cost[None], None
