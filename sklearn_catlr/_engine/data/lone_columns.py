"""Merging the columns that only one row has, as most words of a vocabulary are.

Under a ridge their weights are in proportion to that row's values. So one column, of
the length of those values, does for them all, and the optimum stays the same.
"""

import numpy as np
from scipy import sparse

from .. import plan


class LoneColumns:
    """``basis`` has orthonormal columns, and one entry in each row."""

    def __init__(self, basis: sparse.csr_array) -> None:
        self._basis = basis

    @classmethod
    def of(cls, X: sparse.csr_array) -> LoneColumns | None:
        """Return it, if that leaves far fewer columns and no length overflows."""
        d = X.shape[1]
        is_lone = np.bincount(X.indices, minlength=d) == 1
        n_shared = d - np.count_nonzero(is_lone)
        if n_shared > plan.USED_COLUMNS * d:
            return None
        entries = np.flatnonzero(is_lone[X.indices])
        rows = X.indptr.searchsorted(entries, side="right")
        _, groups = np.unique(rows, return_inverse=True)
        values = X.data[entries].astype(float)
        lengths = np.sqrt(np.bincount(groups, values**2))
        if n_shared + len(lengths) > plan.USED_COLUMNS * d or np.isinf(lengths).any():
            return None
        places, amounts = (~is_lone).cumsum(dtype=X.indices.dtype) - 1, np.ones(d)
        places[X.indices[entries]] = n_shared + groups
        amounts[X.indices[entries]] = values / np.where(lengths, lengths, 1)[groups]
        return cls(
            sparse.csr_array((amounts, places, np.arange(d + 1, dtype=places.dtype)))
        )

    def applied_to(self, X: sparse.csr_array) -> sparse.csr_array:
        return X @ self._basis.astype(X.dtype, copy=False)

    def to_coordinates(self, weights: np.ndarray) -> np.ndarray:
        merged = [w @ self._basis for w in weights[:, :-1]]
        return np.column_stack((merged, weights[:, -1]))

    def to_weights(self, coordinates: np.ndarray) -> np.ndarray:
        weights = coordinates.take(np.append(self._basis.indices, -1), axis=1)
        weights[:, :-1] *= self._basis.data
        return weights
