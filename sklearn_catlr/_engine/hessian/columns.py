"""The exact Hessian of two classes on sparse rows, which is never multiplied out."""

import numpy as np

from ..data.blocks import SparseBlock
from ..data.in_memory import InMemory
from ..data.moments import Curvature
from ..objective import Objective
from .preconditioner import Spread
from .quadratic import LEAST_CURVATURE


class ByColumn:
    """``X.T @ diag(by_row) @ X``, with each column measured from its mean."""

    def __init__(
        self, objective: Objective, weights: np.ndarray, damping: float
    ) -> None:
        data = objective.data
        assert isinstance(data, InMemory)
        assert isinstance(data.rows.X, SparseBlock)
        curvature = Curvature(objective.link, weights, None, damping, objective.dtype)
        self._X, (self.by_row,) = data.rows.X.by_column, curvature.of(data.rows)
        self._is_centred = objective.fit_intercept
        spread = Spread.of(data.diagonal_moments(curvature), 0, self._is_centred)
        (self.mass,), (self.means,), (variation,) = spread
        self.diagonal = variation + objective.penalty.curvature + LEAST_CURVATURE

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """All of it, as `sweep_columns` takes it."""
        X = self._X
        return X.data, X.indices, X.indptr, self.by_row, self.means, self.diagonal

    def along(self, logits: np.ndarray) -> float:
        """Return the loss's curvature along a step that adds these to the logits."""
        centred = logits - self._is_centred * (self.by_row @ logits) / self.mass
        return self.by_row @ centred**2
