"""An orthonormal basis of the rows' span, in which ``X`` is a small square matrix."""

from typing import Literal

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ..memo import Memo
from ..threads import hold_blas
from .gram import gram, times_rows, weights_from

GRAM_ROUNDING = 1e-15  # of its trace
# Rounding, as a share of the objective's least curvature, is about the logits' error.
# That adds less than its square to the gap.
LEAST_ERROR, MOST_ERROR, ERROR_A_ROOT_OF_TOL = 1e-7, 5e-4, 0.5


class RowBasis:
    """Lengths are kept, and so the penalty is: the optimum stays the same."""

    def __init__(self, X: np.ndarray, square: np.ndarray) -> None:
        self._X, self.square = X, square

    @classmethod
    def of(
        cls, X: np.ndarray, least_alpha: float, tol: float, memo: Memo | None
    ) -> RowBasis | None:
        """Return the basis, unless its rounding would show at this penalty a row."""
        products = gram(X, None) if memo is None else gram(X, memo).copy()
        rounding = GRAM_ROUNDING * products.trace()
        products.flat[:: X.shape[0] + 1] += rounding
        with hold_blas():
            square, failed = lapack.dpotrf(products.T, lower=True, overwrite_a=True)
        if failed or not np.isfinite(rounding):
            return None
        least_eigenvalue, _ = lapack.dpocon(square, 1.0, uplo="L")
        error = np.clip(ERROR_A_ROOT_OF_TOL * np.sqrt(tol), LEAST_ERROR, MOST_ERROR)
        harmless = error * max(least_eigenvalue, least_alpha)
        return cls(X, square) if rounding < harmless else None

    def to_coordinates(self, weights: np.ndarray) -> np.ndarray:
        if not weights.any():
            return np.zeros((len(weights), len(self.square) + 1))
        products = times_rows(weights[:, :-1], self._X)
        return np.column_stack((self._solve(products, "N"), weights[:, -1]))

    def to_weights(self, coordinates: np.ndarray) -> np.ndarray:
        amounts = self._solve(coordinates[:, :-1], "T")
        return weights_from(amounts, self._X, coordinates[:, -1])

    def _solve(self, rows: np.ndarray, trans: Literal["N", "T"]) -> np.ndarray:
        return solve_triangular(self.square, rows.T, trans, True, check_finite=False).T
