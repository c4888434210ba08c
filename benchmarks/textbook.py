"""The peer for fixed rates: the plain NumPy loop, with cost and gradient each step."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


def descend(
    X: Any, y: np.ndarray, rate: float, n_steps: int
) -> tuple[np.ndarray, float]:
    """Take samples as rows in memory: of the two layouts, the faster for this loop."""
    m = len(y)
    w, b, costs = np.zeros(X.shape[1]), 0.0, []
    for _ in range(n_steps):
        A = 1 / (1 + np.exp(-(X @ w + b)))
        costs.append(-np.sum(y * np.log(A) + (1 - y) * np.log(1 - A)) / m)
        dZ = A - y
        w = w - rate * (X.T @ dZ / m)
        b = b - rate * (np.sum(dZ) / m)
    return w, b


class Textbook(ClassifierMixin, BaseEstimator):
    def __init__(
        self, learning_rate: float = 0.005, num_iterations: int = 2000
    ) -> None:
        self.learning_rate, self.num_iterations = learning_rate, num_iterations

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        self.w_, self.b_ = descend(X, y, self.learning_rate, self.num_iterations)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (X @ self.w_ + self.b_ > 0).astype(int)
