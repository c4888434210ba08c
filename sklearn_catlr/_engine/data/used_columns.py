"""Dropping the columns that no sparse row has, as most hashed ones are."""

import numpy as np
from scipy import sparse

from .. import plan


class UsedColumns:
    """The weights of all others are zero at the optimum."""

    def __init__(self, is_used: np.ndarray) -> None:
        self._is_used, self._kept = is_used, np.append(np.flatnonzero(is_used), -1)

    @classmethod
    def of(cls, X: sparse.csr_array) -> UsedColumns | None:
        """Return it, if that leaves far fewer columns."""
        is_used = np.zeros(X.shape[1], bool)
        is_used[X.indices] = is_used[0] = True
        return cls(is_used) if is_used.mean() < plan.USED_COLUMNS else None

    def applied_to(self, X: sparse.csr_array) -> sparse.csr_array:
        places = np.cumsum(self._is_used, dtype=X.indices.dtype) - 1
        shape = X.shape[0], len(self._kept) - 1
        return sparse.csr_array((X.data, places[X.indices], X.indptr), shape)

    def to_coordinates(self, weights: np.ndarray) -> np.ndarray:
        return weights[:, self._kept]

    def to_weights(self, coordinates: np.ndarray) -> np.ndarray:
        weights = np.zeros((len(coordinates), len(self._is_used) + 1))
        weights[:, self._kept] = coordinates
        return weights
