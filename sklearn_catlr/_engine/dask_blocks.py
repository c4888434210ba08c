"""A design matrix whose row blocks Dask holds, here or on a cluster."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np

from .design import Design, Sums, add_up, sum_over_blocks
from .links import Link
from .propagate import Rows
from .threads import serial_blas

FAN_IN = 8  # partial sums are added in a tree, so few of them wait in memory


class _Job:
    """A function and its arguments, sent once a pass and opaque to Dask."""

    def __init__(self, *job: Any) -> None:
        self._job = job

    @np.errstate(all="ignore")
    def run(self, X: np.ndarray, y: np.ndarray, share: np.ndarray) -> Sums:
        with serial_blas():  # Dask's threads already use the cores
            return sum_over_blocks(Rows(X, y, share), *self._job)


@np.errstate(all="ignore")
def _add(first: Sums, *others: Sums) -> Sums:
    # Dask may run a task again, so its inputs must stay as they are.
    return add_up((tuple(array.copy() for array in first), *others))


class DaskBlocks(Design):
    """Rows of a Dask array with whole rows in each chunk, and known chunk sizes."""

    def __init__(
        self, rows: Rows, link: Link, penalty: np.ndarray, fit_intercept: bool
    ) -> None:
        super().__init__(rows, link, penalty, fit_intercept)
        sizes = rows.X.chunks[0]
        # Labels and shares go to the workers once, not with every step.
        y, share = dask.persist(
            *(da.from_array(a, (-1, sizes), name=False) for a in (rows.y, rows.share))
        )
        self._persisted = y, share  # the cluster keeps them while we refer to them
        blocks = [array.to_delayed().ravel() for array in (rows.X, y, share)]
        self._blocks = [
            block for size, *block in zip(sizes, *blocks, strict=True) if size
        ]

    def running(self) -> Any:
        return serial_blas()

    def total(self, function: Callable[..., Sums], block_size: int, *args: Any) -> Sums:
        job = dask.delayed(_Job(block_size, function, *args), traverse=False)
        run, add = dask.delayed(_Job.run), dask.delayed(_add)
        parts = [run(job, *block) for block in self._blocks]
        while True:
            parts = [add(*parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
            if len(parts) == 1:
                # Copied, as arrays that crossed the network may be read-only.
                return _add(parts[0].compute())
