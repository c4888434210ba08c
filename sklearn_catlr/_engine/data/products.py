"""A few rows times a large matrix, by whichever calls are fastest for the shapes."""

import numpy as np
from scipy import sparse

from ..threads import blas_has_small_kernels

# A matrix product first repacks X, which takes longer than reading it a few times.
FEW_OUTPUTS, CACHED_ENTRIES = 5, (2**15, 2**21)
THIN_OUTPUTS, LONG_SUM = 60, 64  # such a product is faster with X as the left factor
FEW_SPARSE_OUTPUTS = 4  # SciPy takes this many one by one as fast as together
TRANSPOSING = 1.6  # a number, in the time of multiplying a stored entry

# OpenBLAS's kernels for small matrices skip the repacking, within these limits.
TILE_MULTIPLICATIONS = 1_000_000
TILE_RESULTS, TILE_SUM = 1200, 32  # most and least, if both factors run along the sum
TILED_ENTRIES = 2**22  # a larger matrix is no block, and may have BLAS's threads
TILED_OUTPUTS = 32  # with more, repacking is faster than tiles of columns
TILE_ROWS_AN_OUTPUT, LONG_TILE = 3, 200  # either repays a sum over the tiles of rows
VECTOR = 8  # entries


def product(a: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return ``a @ X``, by calls that may use BLAS's threads."""
    # `@` holds the GIL when its result is small, and `np.dot` copies a strided X.
    if not X.flags.forc:
        return a @ X
    if len(a) == 1 or X.size <= CACHED_ENTRIES[0] or a.dtype != X.dtype:
        return a.dot(X)
    if len(a) <= FEW_OUTPUTS and X.size < CACHED_ENTRIES[1]:
        return np.array([row.dot(X) for row in a])
    is_thin = len(a) <= THIN_OUTPUTS and len(X) >= LONG_SUM
    if is_thin and (X.flags.f_contiguous or X.itemsize == 8):
        return np.ascontiguousarray((X.T @ a.T).T)
    return a @ X


def _tiles(a: np.ndarray, width: int) -> np.ndarray:
    """Return a view of each whole run of so many columns, stacked."""
    n_tiles = a.shape[1] // width
    return a[:, : n_tiles * width].reshape(len(a), n_tiles, width).swapaxes(0, 1)


def _by_row_tiles(a: np.ndarray, X: np.ndarray, length: int) -> np.ndarray:
    rest = slice(len(X) // length * length, None)
    total = a[:, rest] @ X[rest]
    total += np.add.reduce(_tiles(a, length) @ _tiles(X.T, length).mT)
    return total


def _by_column_tiles(a: np.ndarray, X: np.ndarray, length: int) -> np.ndarray:
    if len(X) < TILE_SUM:
        a = np.asfortranarray(a)
    else:
        length = min(length, TILE_RESULTS // len(a) // VECTOR * VECTOR)
    rest = slice(X.shape[1] // length * length, None)
    result = np.empty((len(a), X.shape[1]), X.dtype)
    np.matmul(a, _tiles(X, length), out=_tiles(result, length))
    result[:, rest] = a @ X[:, rest]
    return result


def _block_product(a: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return ``a @ X``, in tiles that each lie together in memory, if those pay."""
    k, is_block = len(a), CACHED_ENTRIES[0] < X.size <= TILED_ENTRIES
    if k > 1 and is_block and a.dtype == X.dtype and blas_has_small_kernels():
        height, width = (
            TILE_MULTIPLICATIONS // (k * across) // VECTOR * VECTOR
            for across in X.shape[::-1]
        )
        if X.strides[1] == X.itemsize:
            if height >= min(TILE_ROWS_AN_OUTPUT * k, LONG_TILE):
                return _by_row_tiles(a, X, height)
        elif X.strides[0] == X.itemsize and width and k <= TILED_OUTPUTS:
            return _by_column_tiles(a, X, width)
    return product(a, X)


def with_rows(
    a: np.ndarray, X: np.ndarray | sparse.sparray, has_threads: bool = False
) -> np.ndarray:
    """Return ``a @ X.T``. If BLAS ``has_threads``, tiles would leave them idle."""
    if isinstance(X, np.ndarray):
        return product(a, X.T) if has_threads else _block_product(a, X.T)
    # Together, the outputs must be transposed, which is most of the work if X is wide.
    together = FEW_SPARSE_OUTPUTS * X.size + TRANSPOSING * len(a) * sum(X.shape)
    if together < len(a) * X.size:
        return np.ascontiguousarray((X @ a.T).T)
    return np.array([X @ row for row in a])
