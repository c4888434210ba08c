"""Design matrices: the objective on data that lies in blocks of rows."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from .links import Link
from .propagate import Rows, propagate
from .threads import Map, thread_map, threads_allowed

Sums = tuple[np.ndarray, ...]

BLOCK_BYTES = 2**22  # of X: still in cache when the backward product reads it again
BLOCK_LOGITS = 2**15  # keeps the temporary arrays in cache too
THREADED_WORK = 4e6  # of `pass_work`: below it, waking threads costs more than it saves


def add_up(parts: Iterable[Sums]) -> Sums:
    """Add tuples of arrays, entry by entry, into the first tuple."""
    parts = iter(parts)
    total = next(parts)
    for part in parts:
        for running, term in zip(total, part, strict=True):
            running += term
    return total


def slice_rows(rows: Rows, start: int, stop: int) -> Rows:
    """Return a view of some rows. SciPy's own slicing would copy."""
    X = rows.X
    if sparse.issparse(X):
        pointers = X.indptr[start : stop + 1]
        stored = slice(pointers[0], pointers[-1])
        part = sparse.csr_array((len(pointers) - 1, X.shape[1]), dtype=X.dtype)
        part.data, part.indices = X.data[stored], X.indices[stored]
        part.indptr = pointers - pointers[0]
        part.has_canonical_format = True  # or SciPy may sort the user's data in place
    else:
        part = X[start:stop]
    return Rows(part, rows.y[:, start:stop], rows.share[:, start:stop])


def sum_over_blocks(
    rows: Rows, block_size: int, function: Callable[..., Sums], *args: Any
) -> Sums:
    """Add up ``function(block, *args)`` over blocks of ``block_size`` rows."""
    n_samples = rows.y.size
    if n_samples <= block_size:
        return function(rows, *args)
    return add_up(
        function(slice_rows(rows, start, start + block_size), *args)
        for start in range(0, n_samples, block_size)
    )


class Design:
    """The penalised objective, over rows that a subclass knows how to reach.

    Attributes
    ----------
    penalty : ndarray of shape (models * outputs, 1)
        ``alpha`` over the sum of the sample weights.
    dtype : dtype
        The precision of the products with ``X``. It starts as ``data_dtype``.
    """

    def __init__(
        self, rows: Rows, link: Link, penalty: np.ndarray, fit_intercept: bool
    ) -> None:
        if sparse.issparse(rows.X):
            rows = slice_rows(rows, 0, rows.y.size)
        self.rows, self.link = rows, link
        self.penalty, self.fit_intercept = penalty, fit_intercept
        self.n_samples, self.n_features = rows.X.shape
        self.is_sparse = sparse.issparse(rows.X)
        self.data_dtype: type = np.float32 if rows.X.dtype == np.float32 else np.float64
        self.dtype = self.data_dtype
        self._costs: list[np.ndarray] = []

        n_outputs = len(penalty)
        # A stored entry of a sparse matrix costs about as much as six dense ones.
        entries = 6 * rows.X.nnz if self.is_sparse else rows.X.size
        # The time of one `propagate`, in units of reading one dense entry.
        self.pass_work = entries * (1 + n_outputs / 3) + 40 * n_outputs * self.n_samples

    @property
    def block_size(self) -> int:
        """The number of rows that one call of `propagate` takes."""
        X, size = self.rows.X, max(256, BLOCK_LOGITS // len(self.penalty))
        if self.is_sparse:  # each block makes a whole gradient, so it must be worth one
            return max(size, self.n_features)
        if self.pass_work <= THREADED_WORK:
            return size
        fitting = BLOCK_BYTES // (self.n_features * np.dtype(self.dtype).itemsize)
        if isinstance(X, np.ndarray) and X.flags.f_contiguous and X.dtype == self.dtype:
            fitting = max(fitting, 4096)  # Fortran order needs long runs of a column
        return min(size, max(16, 4 * len(self.penalty), fitting))

    def total(self, function: Callable[..., Sums], block_size: int, *args: Any) -> Sums:
        """Add up ``function(rows, *args)`` over all rows, a block at a time."""
        raise NotImplementedError

    def running(self) -> Any:
        """Return the context manager inside which ``total`` has its threads."""
        raise NotImplementedError

    def propagate(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each model's objective, and the gradient in the shape of weights."""
        w, b = weights[:, :-1], weights[:, -1:]
        cost, dw, db = self.total(
            propagate,
            self.block_size,
            self.link,
            np.ascontiguousarray(w, self.dtype),
            b,
        )
        gradient = np.concatenate((dw, db if self.fit_intercept else 0 * db), axis=1)
        if np.count_nonzero(self.penalty):
            shrinkage = self.penalty * w
            gradient[:, :-1] += shrinkage
            cost += np.vecdot(shrinkage, w).reshape(len(cost), -1).sum(axis=1) / 2
        return cost, gradient

    # What a fixed rate needs. It never looks at a cost, so `SampleSpace`, which has
    # the same methods, is free to work them out later and in bulk.

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        cost, gradient = self.propagate(weights)
        self._costs.append(cost)
        return gradient

    def take_costs(self) -> np.ndarray:
        """Return the costs met by ``gradient`` since the last call, (steps, models)."""
        costs, self._costs = self._costs, []
        return np.array(costs)


class RowBlocks(Design):
    """A dense or CSR matrix in memory, of which each thread takes a run of rows."""

    _map: Map = map
    _shards: tuple[Rows, ...] = ()

    @contextmanager
    def running(self) -> Iterator[None]:
        n_threads = 1
        if self.pass_work > THREADED_WORK:
            worthwhile = int(2 * self.pass_work / THREADED_WORK)
            n_threads = min(threads_allowed(), worthwhile, self.n_samples)
        if n_threads == 1:
            yield
            return
        edges = np.linspace(0, self.n_samples, n_threads + 1).astype(int)
        self._shards = tuple(slice_rows(self.rows, *pair) for pair in pairwise(edges))
        try:
            with thread_map(n_threads) as self._map:
                yield
        finally:
            self._shards = ()

    def total(self, function: Callable[..., Sums], block_size: int, *args: Any) -> Sums:
        if not self._shards:
            return sum_over_blocks(self.rows, block_size, function, *args)

        @np.errstate(all="ignore")  # a new thread does not inherit the caller's setting
        def on_shard(shard: Rows) -> Sums:
            return sum_over_blocks(shard, block_size, function, *args)

        return add_up(self._map(on_shard, self._shards))
