"""The kinds of array that we take, named without importing Dask or pandas."""

from typing import TYPE_CHECKING, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

if TYPE_CHECKING:
    import dask.array as da
    import dask.dataframe as dd

type DaskArray = da.Array
type DaskTable = dd.DataFrame
type Dense = np.ndarray | DaskArray
type Matrix = Dense | sparse.csr_array  # rows that have been checked
type MatrixLike = ArrayLike | Matrix  # rows as a user gives them

FLOATS = np.float64, np.float32
DENSE_TYPES = *FLOATS, np.uint8  # NumPy's rows of any other type are copied as floats


def is_dask(X: object) -> TypeGuard[DaskArray]:
    return hasattr(X, "__dask_graph__")


def _table_as_array(table: DaskTable) -> DaskArray:
    """Booleans beside numbers, and nullable columns, would come out as objects."""
    kinds = {dtype.kind for dtype in np.ravel(table.dtypes)}
    if table.values.dtype == object and kinds <= set("biuf"):
        table = table.astype(float)
    return table.to_dask_array(lengths=True)


def with_known_rows(X: DaskArray) -> DaskArray:
    """Return a Dask array with some whole rows in each chunk, and known sizes."""
    if not hasattr(X, "chunks"):
        X = _table_as_array(X)
    if not isinstance(X._meta, np.ndarray) or np.ma.isMaskedArray(X._meta):
        raise TypeError(
            f"Dask's chunks must be plain NumPy arrays, got {type(X._meta).__name__}. "
            "Convert them with X.map_blocks, or pass X.compute()."
        )
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    filled = tuple(filter(None, X.chunks[0])) or -1  # a filter may have emptied some
    return X.rechunk((filled, *[-1] * (X.ndim - 1)))
