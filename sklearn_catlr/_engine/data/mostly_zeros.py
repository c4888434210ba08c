"""Dense rows that are mostly zeros, as one-hot columns are, held as a CSR matrix."""

import numpy as np
from scipy import sparse

from ..._support.devices import product_type
from .blocks import glimpse

SEARCHED_ENTRIES = 2**20  # at a time


def _compressed(X: np.ndarray) -> sparse.csr_array:
    """Do what ``csr_array(X)`` does, ten times as fast: NumPy is quick on booleans."""
    rows, columns = np.divmod(np.flatnonzero(X != 0).astype(np.int32), X.shape[1])
    starts = np.searchsorted(rows, np.arange(len(X) + 1)).astype(np.int32)
    return sparse.csr_array((X[rows, columns], columns, starts), X.shape)


def _by_rows(X: np.ndarray, most_entries: float) -> sparse.csr_array | None:
    parts, step = [], max(1, SEARCHED_ENTRIES // X.shape[1])
    for start in range(0, len(X), step):
        parts.append(_compressed(X[start : start + step]))
        most_entries -= parts[-1].nnz
        if most_entries < 0:
            return None
    return sparse.vstack(parts, format="csr")


def as_sparse(X: np.ndarray, most_entries: float) -> sparse.csr_array | None:
    """Return ``X`` as floats in CSR, if no more entries than these are nonzero."""
    if most_entries <= 0 or (glimpse(X) != 0).mean() * X.size > most_entries:
        return None
    is_fortran = X.flags.f_contiguous  # and so quickest to search by columns
    found = _by_rows(X.T if is_fortran else X, most_entries)
    if found is None:
        return None
    return (found.T.tocsr() if is_fortran else found).astype(
        product_type(X), copy=False
    )
