"""Pixels held as bytes, of which a pass reads an eighth as much as of floats."""

import sys
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from .. import plan
from ..threads import even_runs, thread_map, threads_allowed
from .blocks import CAST_ENTRIES, Block, few_used, glimpse

DIVISORS = (255.0, 1.0)


class PackedBlock(Block):
    """Rows that are exactly ``Q / divisor``. Only the two products read the bytes."""

    def __init__(self, X: np.ndarray, Q: np.ndarray, divisor: float) -> None:
        self.X, self._Q, self._divisor = X, Q, divisor
        self.dtype = np.dtype(float)  # its sums are no slower for that

    def part(self, start: int, stop: int) -> PackedBlock:
        return PackedBlock(self.X[start:stop], self._Q[start:stop], self._divisor)

    def astype(self, dtype: DTypeLike) -> Block:
        return self

    def logits(self, weights: np.ndarray) -> np.ndarray:
        from ..compiled import bytes_times

        if (used := few_used(weights[:, :-1])) is not None:
            w = weights[:, used] / self._divisor
            return w @ self._Q[:, used].T + weights[:, -1:]
        Z = np.empty((len(weights), len(self._Q)))
        scaled = np.divide(weights[:, :-1], self._divisor, dtype=float, order="C")
        for w, z in zip(scaled, Z, strict=True):
            bytes_times(self._Q, w, z)
        Z += weights[:, -1:]
        return Z

    def logits_in(self, weights: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        return self.logits(weights)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        from ..compiled import times_bytes

        scaled = np.divide(weights, self._divisor, dtype=float, order="C")
        sums = np.zeros((len(weights), self._Q.shape[1]))
        for row, total in zip(scaled, sums, strict=True):
            times_bytes(row, self._Q, total)
        return sums

    @cached_property
    def squared_norms(self) -> np.ndarray:
        return Block(self._Q).squared_norms / self._divisor**2


class _Loading:
    """Numba is slow to load, so fits go without until they have lost as much time."""

    lost_work = 0.0

    @classmethod
    def is_repaid(cls, gain: float) -> bool:
        cls.lost_work += gain
        return "numba" in sys.modules or cls.lost_work > plan.NUMBA_LOADING_WORK


@np.errstate(all="ignore")
def as_bytes(X: np.ndarray, divisor: float) -> np.ndarray | None:
    """Return the bytes that are exactly ``X * divisor``, if there are such."""
    if X.dtype == np.uint8:
        return X
    Q = np.multiply(X, divisor, out=np.empty_like(X, np.uint8), casting="unsafe")
    return Q if (np.divide(Q, divisor, dtype=X.dtype) == X).all() else None


def likely_divisor(X: np.ndarray) -> float | None:
    """Return what a few values suggest, which spares most other data a whole check."""
    if X.dtype == np.uint8:
        return 1.0
    few = glimpse(X)
    with np.errstate(all="ignore"):
        fitting = (
            d for d in DIVISORS if (np.rint(few * d).clip(0, 255) / d == few).all()
        )
        return next(fitting, None)


def _bytes_of(X: np.ndarray, divisor: float) -> np.ndarray | None:
    if X.dtype == np.uint8:
        return np.ascontiguousarray(X)
    Q, step = np.empty(X.shape, np.uint8), max(1, CAST_ENTRIES // X.shape[1])

    def pack(shard: slice) -> bool:
        for start in range(shard.start, shard.stop, step):
            rows = slice(start, min(start + step, shard.stop))
            if (own := as_bytes(X[rows], divisor)) is None:
                return False
            Q[rows] = own
        return True

    n_threads = threads_allowed()
    with thread_map(n_threads) as run:
        return Q if all(run(pack, even_runs(len(X), n_threads))) else None


def packed(job: plan.Job, X: np.ndarray, n_passes: int) -> PackedBlock | None:
    """Return the rows as bytes, if that is exact and these passes repay it."""
    gain = plan.packing_gain(job, n_passes)
    if gain <= 0 or not (divisor := likely_divisor(X)) or not _Loading.is_repaid(gain):
        return None
    Q = _bytes_of(X, divisor)
    return None if Q is None else PackedBlock(X, Q, divisor)
