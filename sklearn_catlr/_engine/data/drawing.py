"""Which rows stand for the rest, in sums that need not be exact."""

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ..._support.devices import Array, device_of
from .blocks import CAST_ENTRIES, Block, Columns, Rows, SparseBlock

CANDIDATES_A_DRAW = 8  # looking at more rows than this for each drawn only costs time
FEWEST_CANDIDATES = 50_000
# Rows often take turns, by class or by hour, and a whole stride could see only one of
# them. With the golden ratio's fraction added, it keeps in step with no period.
OFF_BEAT = (3 - 5**0.5) / 2
MOST_RUNS = 64  # as on a device each call is slow


def stride_for(n_rows: int, fraction: float) -> int:
    wanted = max(FEWEST_CANDIDATES, CANDIDATES_A_DRAW * fraction * n_rows)
    return max(1, int(n_rows / wanted))


def draw(s: Array, fraction: float, X: Block | None) -> tuple[np.ndarray, Array]:
    """Pick about ``fraction`` of the rows, alike for each group in ``s``.

    Return them, and each group's unbiased weights on them. Given ``X``, its larger
    rows are the likelier.
    """
    xp = device_of(s)
    if fraction >= 1 or not (totals := xp.fetch(xp.sum(s, axis=1))).any():
        (picked,) = xp.fetch(xp.sum(s, axis=0)).nonzero()
        return picked, s if len(picked) == s.shape[1] else xp.pick(s, picked, axis=1)
    inverses = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0)
    scores = xp.fetch(s[0, :] if len(totals) == 1 else xp.put(inverses) @ s)
    chances = scores / scores.sum()
    if X is not None:
        by_size = chances * X.squared_norms
        chances = np.fmax(chances, by_size / by_size.sum())  # past any that overflow
    chances *= max(1, fraction * len(scores))
    chances.clip(0, 1, out=chances)
    # Evenly spaced marks on the running total: no randomness, and little variance.
    marks = np.append(0.5, chances).cumsum().astype(np.intp)
    picked = np.flatnonzero(marks[1:] > marks[:-1])
    return picked, xp.pick(s, picked, axis=1) / xp.put(chances[picked])


def spread_out(n_rows: int, stride: int) -> np.ndarray:
    """Return the places of about one row in ``stride``, in order."""
    return np.arange(0, n_rows, 1 if stride == 1 else stride + OFF_BEAT).astype(np.intp)


class Thinned(Block):
    """Some rows of a dense block, to draw from. Few are copied at a time."""

    def __init__(self, whole: Block, rows: np.ndarray) -> None:
        self._whole, self._rows, self.device = whole, rows, whole.device

    def logits_in(self, weights: np.ndarray, dtype: DTypeLike) -> Array:
        n_entries = len(self._rows) * self._whole.X.shape[1]
        n_runs = min(1 + n_entries // CAST_ENTRIES, MOST_RUNS, len(self._rows))
        runs = map(self._whole.on_rows, np.array_split(self._rows, n_runs))
        parts = [run.logits_in(weights, dtype) for run in runs]
        return self.device.concat(parts, axis=1)

    @cached_property
    def squared_norms(self) -> np.ndarray:
        return self._whole.squared_norms[self._rows]

    def centred(
        self, rows: np.ndarray, columns: Columns, centre: np.ndarray, dtype: type
    ) -> Array:
        return self._whole.centred(self._rows[rows], columns, centre, dtype)


def thinned(rows: Rows, stride: int) -> tuple[Rows, float]:
    """Return about one in ``stride``, with the shares of all, and the true stride.

    Heavy and large rows are always among them. Sparse rows are too slow to pick.
    """
    if stride == 1 or isinstance(rows.X, SparseBlock):
        return rows, 1
    picked, share = draw(rows.share, 1 / (stride + OFF_BEAT), rows.X)
    if not len(picked):
        return rows, 1
    y = rows.X.device.pick(rows.y, picked, axis=1)
    return Rows(Thinned(rows.X, picked), y, share), rows.y.shape[1] / len(picked)
