"""A block of rows in memory, dense or sparse, with the products that it offers."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ..._support.devices import HOST
from .products import with_rows

Columns = np.ndarray | slice

ALL = slice(None)
FEW_COLUMNS = 6  # picking an entry takes as long as copying this many in a run
WIDE_ROW, GLIMPSED, PICKING_READS = 1000, 16, 30
GLIMPSED_ROWS, GLIMPSED_COLUMNS = 16, 1024
CAST_ENTRIES = 2**18  # float32 data is cast this many entries at a time
SQUARED_ENTRIES = 2**16
UNPACKED_ENTRIES = 2**21  # of sparse rows, as a dense copy to draw from


def linear(
    X: np.ndarray | sparse.sparray,
    w: np.ndarray,
    b: np.ndarray,
    has_threads: bool = False,
) -> np.ndarray:
    """Return the logits, of shape (outputs, samples)."""
    if X.dtype == np.uint8:  # NumPy would cast it whole
        return Block(X).logits_in(np.column_stack((w, b)), w.dtype)
    Z = with_rows(w, X, has_threads)
    if Z.itemsize < b.itemsize:
        return Z + b[:, None]
    Z += b[:, None]
    return Z


def few_used(w: np.ndarray) -> np.ndarray | None:
    """Return the columns that have a weight, if picking them beats reading them all."""
    width = w.shape[1]
    if width < WIDE_ROW or np.count_nonzero(w[0, :: width // GLIMPSED]) > GLIMPSED / 4:
        return None
    used = np.flatnonzero(w.any(axis=0))
    return used if len(used) * PICKING_READS < width else None


def glimpse(X: np.ndarray) -> np.ndarray:
    """Return a few entries from all over ``X``."""
    return X[:: len(X) // GLIMPSED_ROWS + 1, :: X.shape[1] // GLIMPSED_COLUMNS + 1]


def _chosen(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    # `take` is faster on short rows, but would first copy any other layout whole.
    return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]


class Block:
    """Dense rows. Products run at their precision, and all else at the weights'."""

    device = HOST

    def __init__(self, X: np.ndarray) -> None:
        self.X, self.dtype = X, X.dtype  # of the products

    def part(self, start: int, stop: int) -> Block:
        return Block(self.X[start:stop])

    def on_rows(self, rows: np.ndarray) -> Block:
        """Return a copy of these rows."""
        return Block(_chosen(self.X, rows))

    def on_columns(self, columns: np.ndarray) -> Block:
        """Return a copy of these columns."""
        X = self.X
        return Block(X.take(columns, axis=1) if X.flags.c_contiguous else X[:, columns])

    @cached_property
    def _parts(self) -> dict[tuple[int, int], Block]:
        return {}

    def kept_part(self, start: int, stop: int) -> Block:
        """Return the same `part` to each of a search's fits, with all that it knows."""
        if (start, stop) not in self._parts:
            self._parts[start, stop] = self.part(start, stop)
        return self._parts[start, stop]

    def astype(self, dtype: DTypeLike) -> Block:
        return self if self.X.dtype == dtype else Block(self.X.astype(dtype))

    def logits(self, weights: np.ndarray) -> np.ndarray:
        X, w, b = self.X, weights[:, :-1], weights[:, -1]
        if not (w[0, 0] or w.any()):  # as at the start of a fit
            return b[:, None].repeat(X.shape[0], axis=1)
        if isinstance(X, np.ndarray) and (used := few_used(w)) is not None:
            X, w = X[:, used], w[:, used]
        return linear(X, w.astype(X.dtype, copy=False), b)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """Return each column's sum, under each row of sample weights."""
        return with_rows(weights, self.X.T)

    def gradient(self, dZ: np.ndarray) -> np.ndarray:
        gradient = np.empty((len(dZ), self.X.shape[1] + 1), dZ.dtype)
        gradient[:, :-1] = self.sums(dZ.astype(self.dtype, copy=False))
        gradient[:, -1] = np.add.reduce(dZ, axis=1)
        return gradient

    def logits_in(self, weights: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        """Return the logits at this precision, with no copy of the whole block."""
        if self.X.dtype == dtype:
            return self.logits(weights)
        step = max(1, CAST_ENTRIES // self.X.shape[1])
        parts = (self.part(i, i + step) for i in range(0, self.X.shape[0], step))
        return np.hstack([part.astype(dtype).logits(weights) for part in parts])

    @cached_property
    def in_float32(self) -> Block:
        return self.astype(np.float32)

    def dense_rows(self, rows: np.ndarray, columns: Columns) -> np.ndarray:
        """Return a copy of some entries. ``columns`` that are all, are in order."""
        if isinstance(columns, slice) or len(columns) == self.X.shape[1]:
            return _chosen(self.X, rows)
        if len(columns) * FEW_COLUMNS < self.X.shape[1]:
            return self.X[np.ix_(rows, columns)]
        return _chosen(self.X, rows).take(columns, axis=1)

    def for_many_draws(self, columns: Columns, width: int) -> tuple[Block, Columns]:
        """Return a block, and columns of it, from which these are copied fastest."""
        return self, columns

    def centred(
        self, rows: np.ndarray, columns: Columns, centre: np.ndarray, dtype: type
    ) -> np.ndarray:
        """Return some entries less ``centre``, and only then rounded to ``dtype``."""
        chosen = self.dense_rows(rows, columns)
        out = chosen if chosen.dtype == dtype else np.empty(chosen.shape, dtype)
        return np.subtract(chosen, centre, out=out)

    def squares(self, weights: np.ndarray) -> np.ndarray:
        """Return each column's sum of squares, under each row of sample weights."""
        step = max(len(weights), SQUARED_ENTRIES // self.X.shape[1])
        runs = (slice(i, i + step) for i in range(0, len(self.X), step))
        parts = (weights[:, run] @ np.square(self.X[run], dtype=float) for run in runs)
        return reduce(np.add, parts)

    @cached_property
    def squared_norms(self) -> np.ndarray:
        """Each row's, roughly."""
        X = self.X
        return np.einsum("ij,ij->i", X, X, dtype=np.float32, casting="unsafe")


def _view(
    kind: type[sparse.sparray], shape: tuple[int, ...], *arrays: np.ndarray
) -> sparse.sparray:
    """Return a matrix on these arrays. SciPy would copy any small part of an array."""
    view = kind(shape, dtype=arrays[0].dtype)
    view.data, view.indices, view.indptr = arrays
    view.has_canonical_format = True  # or SciPy may sort the user's data in place
    return view


class SparseBlock(Block):
    """Rows of a CSR matrix."""

    X: sparse.csr_array

    def part(self, start: int, stop: int) -> SparseBlock:
        X, pointers = self.X, self.X.indptr[start : stop + 1]
        stored, shape = (
            slice(pointers[0], pointers[-1]),
            (len(pointers) - 1, X.shape[1]),
        )
        arrays = X.data[stored], X.indices[stored], pointers - pointers[0]
        return SparseBlock(_view(sparse.csr_array, shape, *arrays))

    def on_columns(self, columns: np.ndarray) -> Block:
        return as_block(self.X[:, columns])

    @cached_property
    def _columns(self) -> sparse.csc_array:
        X = self.X
        return _view(sparse.csc_array, X.shape[::-1], X.data, X.indices, X.indptr)

    @cached_property
    def by_column(self) -> sparse.csc_array:
        """A copy in which each column's entries lie together."""
        return self.X.tocsc()

    def sums(self, weights: np.ndarray) -> np.ndarray:
        return with_rows(weights, self._columns)

    def _with_values(self, values: np.ndarray) -> SparseBlock:
        """Return other values in the same places. SciPy would copy the places too."""
        X = copy(self.X)
        X.data = values
        return SparseBlock(X)

    def astype(self, dtype: DTypeLike) -> Block:
        if self.X.dtype == dtype:
            return self
        return self._with_values(self.X.data.astype(dtype))

    def logits_in(self, weights: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        return self.astype(dtype).logits(weights)

    def dense_rows(self, rows: np.ndarray, columns: Columns) -> np.ndarray:
        chosen = self.X[rows]
        return (chosen if isinstance(columns, slice) else chosen[:, columns]).toarray()

    def for_many_draws(self, columns: Columns, width: int) -> tuple[Block, Columns]:
        if self.X.shape[0] * width > UNPACKED_ENTRIES:
            return self, columns
        return Block(self.X[:, columns].toarray()), ALL

    def squares(self, weights: np.ndarray) -> np.ndarray:
        return self._with_values(np.square(self.X.data, dtype=weights.dtype)).sums(
            weights
        )

    @cached_property
    def squared_norms(self) -> np.ndarray:
        squared = self._with_values(np.square(self.X.data)).X
        return squared @ np.ones(squared.shape[1], self.dtype)


def as_block(X: np.ndarray | sparse.csr_array) -> Block:
    return SparseBlock(X).part(0, X.shape[0]) if sparse.issparse(X) else Block(X)


class Rows(NamedTuple):
    """Samples, with what the cost needs to know of each."""

    X: Block
    y: np.ndarray  # (1, samples)
    share: np.ndarray  # (models, samples); the course's 1 / m, or 0 if held out

    def part(self, start: int, stop: int) -> Rows:
        y, share = self.y[:, start:stop], self.share[:, start:stop]
        return Rows(self.X.kept_part(start, stop), y, share)

    def in_blocks(self, length: int) -> Iterator[Rows]:
        if (n := self.y.shape[1]) <= length:
            yield self
        else:
            yield from (self.part(i, min(i + length, n)) for i in range(0, n, length))
