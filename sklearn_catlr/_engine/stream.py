"""What the batches of a stream have shown so far."""

from dataclasses import dataclass

import numpy as np

ByFeature = np.ndarray | float  # a number until the first batch has come

TYPICAL_SQUARED_GRADIENT = 0.05  # of a batch, on features in units of their range


@dataclass
class StreamState:
    """Running statistics. The arrays are replaced, never changed."""

    weight: float = 0.0
    n_batches: int = 0
    mean: ByFeature = 0.0
    low: ByFeature = np.inf
    high: ByFeature = -np.inf
    squared_gradients: ByFeature = 0.0
    class_totals: ByFeature = 0.0

    @classmethod
    def after_fit(cls, weight: float) -> StreamState:
        # The data's ranges are not known, so err on the wide side, with small steps.
        return cls(weight, low=0.0, high=0.0)

    @property
    def has_outlasted_fit(self) -> bool:
        """A batch adds at most 1 to each sum of squares, so any more is a fit's."""
        return bool(np.max(self.squared_gradients) <= self.n_batches)

    def add(self, weight: float) -> float:
        """Count a batch's total weight; return its part of all the weight so far."""
        if not self.n_batches:  # as if what `fit` saw had come in such batches
            self.squared_gradients = TYPICAL_SQUARED_GRADIENT * self.weight / weight
        self.weight += weight
        return weight / self.weight

    def balance(self, y: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
        """Count a batch; return its weights such that the classes so far are level."""
        totals = self.class_totals = self.class_totals + np.bincount(
            y, weights, n_classes
        )
        level = totals.sum() / np.count_nonzero(totals)
        return weights / np.maximum(totals[y], np.finfo(float).tiny) * level

    def observe(self, low: np.ndarray, high: np.ndarray, mean: ByFeature) -> None:
        self.low = np.minimum(self.low, np.asarray(low, float))
        self.high = np.maximum(self.high, np.asarray(high, float))
        self.n_batches += 1
        self.mean = self.mean + (mean - self.mean) / self.n_batches

    def add_gradient(self, gradient: np.ndarray) -> np.ndarray:
        """Count a gradient; return the sum of all their squares."""
        total = self.squared_gradients = self.squared_gradients + gradient**2
        return total
