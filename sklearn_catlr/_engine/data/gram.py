"""The rows' inner products, and combinations of rows, in float64 whatever they are."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..threads import thread_map, threads_allowed
from .base import Sums, add_up
from .blocks import CAST_ENTRIES

NARROWEST_CAST = 256  # columns
THREADED_PRODUCTS = 2e7
COLUMNS_A_ROW = 4  # with fewer for each thread, adding their results outweighs the gain


def _column_blocks(X: np.ndarray) -> Iterator[np.ndarray]:
    """Yield ``X`` as float64: whole if it is already, else a few columns at a time."""
    width = X.shape[1]
    if X.dtype != np.float64:
        width = max(NARROWEST_CAST, CAST_ENTRIES // len(X))
    for start in range(0, X.shape[1], width):
        yield X[:, start : start + width].astype(float, copy=False)


def gram(X: np.ndarray) -> np.ndarray:
    """Return ``X @ X.T``."""
    if sparse.issparse(X):
        rows = sparse.csr_array(X, dtype=float, copy=True)
        return (rows @ rows.T).toarray()

    @np.errstate(all="ignore")
    def of_columns(part: np.ndarray) -> Sums:
        return add_up((block @ block.T,) for block in _column_blocks(part))

    # BLAS shares a small result badly among its threads, so we split the columns.
    n_samples, n_features = X.shape
    n_threads = 1
    if n_samples * X.size > THREADED_PRODUCTS:
        worthwhile = n_features // (COLUMNS_A_ROW * n_samples)
        n_threads = max(1, min(threads_allowed(), worthwhile))
    with thread_map(n_threads) as run:
        return add_up(run(of_columns, np.array_split(X, n_threads, axis=1)))[0]


def weights_from(amounts: np.ndarray, X: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the weights ``amounts @ X``, with these intercepts."""
    if sparse.issparse(X):
        return np.column_stack((amounts @ X, b))
    weights, start = np.empty((len(amounts), X.shape[1] + 1)), 0
    for block in _column_blocks(X):
        np.matmul(amounts, block, out=weights[:, start : start + block.shape[1]])
        start += block.shape[1]
    weights[:, -1] = b
    return weights


def times_rows(w: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return ``w @ X.T``."""
    if sparse.issparse(X):
        return w @ X.T
    step = max(1, CAST_ENTRIES // X.shape[1])
    return np.hstack([w @ X[i : i + step].T for i in range(0, len(X), step)])
