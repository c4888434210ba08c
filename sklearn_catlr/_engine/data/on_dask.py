"""Rows whose chunks Dask holds, here or on a cluster."""

from contextlib import AbstractContextManager

import dask
import dask.array as da
import numpy as np

from ..plan import Job
from ..threads import hold_blas
from .base import Data, Sums, Term, add_up
from .blocks import Block, Rows

FAN_IN = 3  # sums are added in a tree. On each level, fewer than this wait in memory


class _Pass:
    """A term and its arguments, sent once a pass and opaque to Dask."""

    def __init__(self, term: Term, block_rows: int) -> None:
        self._term, self._block_rows = term, block_rows

    @np.errstate(all="ignore")
    def run(self, X: np.ndarray, y: np.ndarray, share: np.ndarray) -> Sums:
        with hold_blas():  # Dask's threads already use the cores
            blocks = Rows(Block(X), y, share).in_blocks(self._block_rows)
            return tuple(add_up(map(self._term, blocks)))


@np.errstate(all="ignore")
def _add(first: Sums, *others: Sums) -> Sums:
    # Dask may run a task again, so its inputs must stay as they are.
    return add_up((tuple(array.copy() for array in first), *others))


class OnDask(Data):
    """A Dask array with some whole rows in each chunk, and known chunk sizes."""

    def __init__(self, job: Job, X: da.Array, y: np.ndarray, share: np.ndarray) -> None:
        super().__init__(job, y, share)
        self._X, sizes = X, X.chunks[0]
        # Labels and shares go to the workers once, and stay while we refer to them.
        self._persisted = dask.persist(
            *(da.from_array(a, (-1, sizes), name=False) for a in (y, share))
        )
        chunks = [array.to_delayed().ravel() for array in (X, *self._persisted)]
        self._chunks = list(zip(*chunks, strict=True))

    def running(self) -> AbstractContextManager[None]:
        return hold_blas()

    def _sum(self, term: Term, block_rows: int) -> Sums:
        job = dask.delayed(_Pass(term, block_rows), traverse=False)
        run, add = dask.delayed(_Pass.run), dask.delayed(_add)
        parts = [run(job, *chunk) for chunk in self._chunks]
        while True:
            parts = [add(*parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
            if len(parts) == 1:
                # Copied, as arrays that crossed the network may be read-only.
                return _add(parts[0].compute())

    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        X = self._X if self.share.all() else self._X[np.flatnonzero(self.share)]
        return dask.compute(X.min(axis=0), X.max(axis=0))
