"""A dense or CSR matrix in memory, of which each thread takes a run of rows."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .. import plan
from ..threads import Map, even_runs, thread_map, threads_allowed
from .base import Data, Sums, Term, add_up
from .blocks import Rows, SparseBlock

UNEVEN_SPREAD = 0.5  # of the rows' lengths, as a share of their mean
COMMON, FULL = 0.02, 0.5  # shares of the rows that have a column
TABLE_FULLNESS = 0.15  # of the entries, the least share in full columns. Text has less
COUNTED_ROWS = 2000


def _weighted_sums(rows: Rows) -> Sums:
    return (rows.X.astype(np.float64).sums(rows.share),)


class InMemory(Data):
    def __init__(self, job: plan.Job, rows: Rows) -> None:
        super().__init__(job, rows.y, rows.share)
        self.rows = rows
        self._n_threads = 1
        self._map: Map = map
        self._cuts: dict[tuple[int, int], list[list[Rows]]] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        n_threads = plan.useful_threads(self.job)
        if n_threads == 1 or (n_threads := min(n_threads, threads_allowed())) == 1:
            yield
            return
        self._n_threads = n_threads
        try:
            with thread_map(n_threads) as self._map:
                yield
        finally:
            self._n_threads = 1

    def _shards(self, block_rows: int) -> list[list[Rows]]:
        """Return each thread's blocks, which are kept: sparse ones are slow to cut."""
        key = self._n_threads, block_rows
        if key not in self._cuts:
            runs = even_runs(self.job.n_samples, self._n_threads)
            shards = (self.rows.part(run.start, run.stop) for run in runs)
            self._cuts[key] = [list(each.in_blocks(block_rows)) for each in shards]
        return self._cuts[key]

    def _sum(self, term: Term, block_rows: int) -> Sums:
        if self._n_threads == 1:
            if self.job.n_samples <= block_rows:
                return term(self.rows)
            return add_up(map(term, self._shards(block_rows)[0]))

        @np.errstate(all="ignore")  # a new thread does not inherit the caller's setting
        def on_shard(blocks: list[Rows]) -> Sums:
            return add_up(map(term, blocks))

        return add_up(self._map(on_shard, self._shards(block_rows)))

    def column_sums(self, weights: np.ndarray) -> np.ndarray:
        """Return each column's sum in float64, under each row of ``weights``."""
        job = self.job._replace(n_outputs=len(weights))
        weighted = InMemory(job, self.rows._replace(share=weights))
        with weighted.running():
            return weighted._sum(_weighted_sums, plan.block_rows(job, 8))[0]

    def in_float32(self) -> Data:
        if self.dtype == np.float32 or not plan.copies_to_float32(self.job):
            return self
        rows = self.rows._replace(X=self.rows.X.in_float32)
        return InMemory(self.job._replace(itemsize=4), rows)

    def has_uneven_rows(self) -> bool:
        if not isinstance(self.rows.X, SparseBlock):
            return False
        lengths = np.diff(self.rows.X.X.indptr)
        return lengths.std() > UNEVEN_SPREAD * lengths.mean()

    def n_common_columns(self) -> int:
        if not isinstance(self.rows.X, SparseBlock) or self.has_uneven_rows():
            return 0
        X = self.rows.X.X
        counted = X[:: 1 + X.shape[0] // COUNTED_ROWS]
        shares = np.bincount(counted.indices, minlength=1) / counted.shape[0]
        is_table = shares[shares > FULL].sum() > TABLE_FULLNESS * shares.sum()
        return int(np.count_nonzero(shares > COMMON)) if is_table else 0

    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        X = self.rows.X.X
        X = X if self.share.all() else X[np.flatnonzero(self.share)]
        if isinstance(X, np.ndarray):
            return X.min(axis=0), X.max(axis=0)
        return X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
