"""The kinds of array that we take, named without importing Dask or pandas."""

from typing import TYPE_CHECKING, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

if TYPE_CHECKING:
    import dask.array as da

type DaskArray = da.Array
type Dense = np.ndarray | DaskArray
type Matrix = Dense | sparse.csr_array  # rows that have been checked
type MatrixLike = ArrayLike | Matrix  # rows as a user gives them

FLOATS = np.float64, np.float32
DENSE_TYPES = *FLOATS, np.uint8  # NumPy's rows of any other type are copied as floats


def is_dask(X: object) -> TypeGuard[DaskArray]:
    return hasattr(X, "__dask_graph__")


def with_known_rows(X: DaskArray) -> DaskArray:
    """Return a Dask array with whole rows in each chunk, and known chunk sizes."""
    if not hasattr(X, "chunks"):
        X = X.to_dask_array(lengths=True)
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
