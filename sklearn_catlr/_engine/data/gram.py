"""The rows' inner products, and combinations of rows, in float64 whatever they are."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..memo import Memo, fingerprint
from ..threads import thread_map, threads_allowed
from .base import Sums, add_up
from .blocks import CAST_ENTRIES
from .packed import as_bytes, likely_divisor

NARROWEST_CAST = 256  # columns
BYTE_ROWS = 160  # with fewer, checking for bytes costs more than it saves
MIDDLE_BYTE, EXACT_COLUMNS = 128, 1024  # 1024 * 128**2 is float32's 2**24
DENSE_SHARE = 0.07  # of the rows: a sparse column with more is multiplied as dense
THREADED_PRODUCTS = 2e7
COLUMNS_A_ROW = 4  # with fewer for each thread, adding their results outweighs the gain


def _cast_width(n_rows: int) -> int:
    return max(NARROWEST_CAST, CAST_ENTRIES // n_rows)


def _column_blocks(X: np.ndarray) -> Iterator[np.ndarray]:
    """Yield ``X`` as float64: whole if it is already, else a few columns at a time."""
    width = X.shape[1] if X.dtype == np.float64 else _cast_width(len(X))
    for start in range(0, X.shape[1], width):
        yield X[:, start : start + width].astype(float, copy=False)


def gram(X: np.ndarray, memo: Memo | None) -> np.ndarray:
    """Return ``X @ X.T``, which must not be changed."""
    if memo is None:
        return _gram(X)
    key = "gram", fingerprint(X)
    (products,) = memo.get(key) or (_gram(X),)
    memo.put(key, products)
    return products


def _float_gram(X: np.ndarray) -> np.ndarray:
    return add_up((block @ block.T,) for block in _column_blocks(X))[0]


def _byte_gram(X: np.ndarray, divisor: float) -> np.ndarray | None:
    """Return that of bytes over ``divisor``, or None if ``X`` is anything else.

    Sums of so few such small integers are exact in float32, which is twice as fast.
    """
    n = len(X)
    total = np.zeros((n + 1, n + 1))
    for start in range(0, X.shape[1], EXACT_COLUMNS):
        Q = as_bytes(X[:, start : start + EXACT_COLUMNS], divisor)
        if Q is None:
            return None
        centred = np.empty((n + 1, Q.shape[1]), np.float32)
        np.subtract(Q, MIDDLE_BYTE, out=centred[:n], dtype=np.float32)
        centred[n] = MIDDLE_BYTE  # a row of Q is its centred row plus this one
        total += centred @ centred.T
    products = total[:n, :n]
    products += total[n, :n]
    products += total[:n, n:] + total[n, n]
    products /= divisor**2
    return products


def _sparse_gram(X: sparse.csr_array) -> np.ndarray:
    """A column takes the square of its entries, so the common ones go to BLAS."""
    n, columns = X.shape[0], sparse.csc_array(X, dtype=float)
    is_common = np.diff(columns.indptr) > DENSE_SHARE * n
    rare, common = columns[:, ~is_common], columns[:, is_common]
    products = (rare.tocsr() @ rare.T).toarray()
    width = _cast_width(n)
    for start in range(0, common.shape[1], width):
        block = common[:, start : start + width].toarray()
        products += block @ block.T
    return products


def _gram(X: np.ndarray) -> np.ndarray:
    if sparse.issparse(X):
        return _sparse_gram(X)
    n_samples, n_features = X.shape
    # In float32, pixels / 255 are rounded, and `weights_from` will read them so.
    may_be_bytes = n_samples >= BYTE_ROWS and X.dtype != np.float32
    divisor = likely_divisor(X) if may_be_bytes else None

    @np.errstate(all="ignore")
    def of_columns(part: np.ndarray) -> Sums:
        products = _byte_gram(part, divisor) if divisor else None
        return (_float_gram(part) if products is None else products,)

    # BLAS shares a small result badly among its threads, so we split the columns.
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
