"""About one row in so many, for sums that need not be exact."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ..._support.devices import Array
from .blocks import CAST_ENTRIES, Block, Columns, Rows, SparseBlock

# Rows often take turns, by class or by hour, and a whole stride could see only one of
# them. With the golden ratio's fraction added, it keeps in step with no period.
OFF_BEAT = (3 - 5**0.5) / 2
MOST_RUNS = 64  # as on a device each call is slow


def spread_out(n_rows: int, stride: int) -> np.ndarray:
    """Return the places of about one row in ``stride``, in order."""
    return np.arange(0, n_rows, 1 if stride == 1 else stride + OFF_BEAT).astype(np.intp)


class Thinned(Block):
    """Some rows of a dense block, to draw from. Few are copied at a time."""

    def __init__(self, whole: Block, rows: np.ndarray) -> None:
        self._whole, self._rows, self.device = whole, rows, whole.device

    def _runs(self) -> Iterator[Block]:
        n_entries = len(self._rows) * self._whole.X.shape[1]
        n_runs = min(1 + n_entries // CAST_ENTRIES, MOST_RUNS, len(self._rows))
        return map(self._whole.on_rows, np.array_split(self._rows, n_runs))

    def logits_in(self, weights: np.ndarray, dtype: DTypeLike) -> Array:
        parts = [run.logits_in(weights, dtype) for run in self._runs()]
        return self.device.concat(parts, axis=1)

    @cached_property
    def squared_norms(self) -> np.ndarray:
        return np.concatenate([run.squared_norms for run in self._runs()])

    def centred(
        self, rows: np.ndarray, columns: Columns, centre: np.ndarray, dtype: type
    ) -> Array:
        return self._whole.centred(self._rows[rows], columns, centre, dtype)


def thinned(rows: Rows, stride: int) -> tuple[Rows, float]:
    """Return them, and how many each stands for. Sparse rows are too slow to pick."""
    if stride == 1 or isinstance(rows.X, SparseBlock):
        return rows, 1
    xp, n_rows = rows.X.device, rows.y.shape[1]
    picked = spread_out(n_rows, stride)
    y, share = (xp.pick(each, picked, axis=1) for each in (rows.y, rows.share))
    return Rows(Thinned(rows.X, picked), y, share), n_rows / len(picked)
