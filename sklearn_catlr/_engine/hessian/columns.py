"""The exact Hessian on sparse rows, which is never multiplied out."""

import numpy as np

from ..data.blocks import SparseBlock
from ..data.in_memory import InMemory
from ..data.moments import Curvature
from ..objective import Objective
from .preconditioner import Spread
from .quadratic import LEAST_CURVATURE

LEAST_RIVALS = 1e-12  # of the probability: with less, their mean logit is rounding


class ByColumn:
    """For each class, ``X.T @ diag(by_row) @ X``, with columns measured from means.

    A class's logit curves the loss by how far it moves from its rivals' mean.
    """

    def __init__(
        self, objective: Objective, weights: np.ndarray, damping: float
    ) -> None:
        data = objective.data
        assert isinstance(data, InMemory)
        assert isinstance(data.rows.X, SparseBlock)
        curvature = Curvature(
            objective.link, weights, None, damping, objective.dtype, damps_errors=True
        )
        self._X, self.is_centred = data.rows.X.by_column, objective.fit_intercept
        self.probabilities = curvature.probabilities(data.rows)
        self.by_row = curvature.at(self.probabilities, data.rows)
        spread = Spread.of(data.diagonal_moments(curvature), 0, self.is_centred)
        self.mass, self.means, self.diagonal = (
            spread.mass,
            spread.means,
            spread.diagonal,
        )
        self.diagonal += objective.penalty.curvature + LEAST_CURVATURE

    def arrays(self, c: int) -> tuple[np.ndarray, ...]:
        """Return one class's part, as `sweep_columns` takes it."""
        X, own = self._X, (self.by_row[c], self.means[c], self.diagonal[c])
        return X.data, X.indices, X.indptr, *own

    def mean(self, logits: np.ndarray) -> np.ndarray:
        """Return each row's, by the classes' probabilities."""
        return np.einsum("ci,ci->i", self.probabilities, logits)

    def rivals(self, c: int, own: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Return the other classes' mean logit, given one's own and that of all."""
        p = self.probabilities[c]
        return (mean - p * own) / np.maximum(1 - p, LEAST_RIVALS)

    def along(self, logits: np.ndarray) -> float:
        """Return the loss's curvature along a step that adds these to the logits."""
        if len(logits) == 1:
            return self.by_row[0] @ logits[0] ** 2
        mean = self.mean(logits)
        return sum(
            self.by_row[c] @ (own * (own - self.rivals(c, own, mean)))
            for c, own in enumerate(logits)
        )
