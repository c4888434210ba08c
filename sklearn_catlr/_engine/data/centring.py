"""Taking a large offset, such as that of Unix times, out of the columns.

Logits would be differences of huge terms, whose rounding hides the end of a descent.
"""

import numpy as np
from scipy import sparse

from .. import plan
from .blocks import ALL, Block, as_block

LARGE_OFFSET = 1e3
WIDEST_RANGE = 0.5  # of the offset


class Centring:
    """The intercepts make up for it, so the optimum stays the same."""

    def __init__(self, columns: np.ndarray, offsets: np.ndarray) -> None:
        self._columns, self._offsets = columns, offsets

    @classmethod
    def of(cls, job: plan.Job, X: Block) -> Centring | None:
        """Return it, if some columns are far from zero and a copy is affordable."""
        first_row = X.dense_rows(np.arange(1), ALL)[0]
        large = np.flatnonzero(np.abs(first_row) > LARGE_OFFSET)
        if not len(large) or not plan.affords_centring(job, len(large)):
            return None
        entries = X.dense_rows(np.arange(job.n_samples), large)
        low, high = entries.min(axis=0), entries.max(axis=0)
        middle = (low + high) / 2
        is_offset = high - low < WIDEST_RANGE * np.abs(middle)
        return cls(large[is_offset], middle[is_offset]) if is_offset.any() else None

    def applied_to(self, X: np.ndarray | sparse.csr_array) -> Block:
        row = np.zeros((1, X.shape[1]), X.dtype)
        row[0, self._columns] = self._offsets
        if sparse.issparse(X):
            return as_block(X - sparse.csr_array(row)[np.zeros(X.shape[0], int)])
        return Block(X - row)

    def _shifted(self, weights: np.ndarray, sign: int) -> np.ndarray:
        shifts = sign * weights[:, self._columns] @ self._offsets
        if len(weights) > 1:  # a softmax's intercepts sum to zero
            shifts -= shifts.mean()
        return np.column_stack((weights[:, :-1], weights[:, -1] + shifts))

    def to_coordinates(self, weights: np.ndarray) -> np.ndarray:
        return self._shifted(weights, 1)

    def to_weights(self, coordinates: np.ndarray) -> np.ndarray:
        return self._shifted(coordinates, -1)
