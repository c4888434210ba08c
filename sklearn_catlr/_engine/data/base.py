"""The sums over all rows that a fit can ask for, wherever the rows live."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial

import numpy as np

from .. import plan
from ..links import Link
from ..propagate import propagate
from .blocks import Rows
from .moments import SAMPLING_LOGITS, Moments, Sampling, moments_of

Sums = tuple[np.ndarray, ...]
Term = Callable[[Rows], Sums]  # one block's part of some sums

SLIP, LEAP = 1e-2, 1.0  # changes of a margin that count as a fall, and as a run
SURE_MARGIN = 18.0  # a row that can run for ever has passed this when a descent ends
CERTAIN_MARGIN = 37.0  # with more, its probability is 1 in float64


def add_up(parts: Iterable[Sums]) -> Sums:
    """Add tuples of arrays, entry by entry, into the first tuple."""
    parts = iter(parts)
    total = next(parts)
    for part in parts:
        for running, term in zip(total, part, strict=True):
            running += term
    return total


def _cost_and_gradient(
    link: Link, weights: np.ndarray, dtype: type, rows: Rows
) -> Sums:
    X, y, share = rows
    Z, A, gradient = propagate(weights, X.astype(dtype), y, share, link)
    return link.loss(Z, A, y, share), gradient


def _cost(link: Link, weights: np.ndarray, dtype: type, rows: Rows) -> Sums:
    Z = rows.X.astype(dtype).logits(weights)
    return (link.loss(Z, link.activate(Z), rows.y, rows.share),)


def _column_sums(rows: Rows) -> Sums:
    return (rows.share[0] @ rows.X.X,)


def _second_moment_times(v: np.ndarray, dtype: type, rows: Rows) -> Sums:
    X = rows.X.astype(dtype)
    return (X.gradient(X.logits(v) * rows.share),)


def _confusion(link: Link, weights: np.ndarray, dtype: type, rows: Rows) -> Sums:
    A = link.activate(rows.X.logits_in(weights, dtype))
    return ((A * rows.share) @ A.T,)


def _margin_moves(
    link: Link, before: np.ndarray, after: np.ndarray, rows: Rows
) -> Sums:
    X, counted = rows.X.astype(np.float64), rows.share > 0
    old, new = (link.margins(X.logits(each), rows.y) for each in (before, after))
    fell = new < np.minimum(old - SLIP, SURE_MARGIN)
    ran = (new > np.maximum(old + LEAP, SURE_MARGIN)) & (old < CERTAIN_MARGIN)
    return (np.array([np.sum(counted & fell), np.sum(counted & ran)]),)


class Data(ABC):
    """Rows with their labels and shares, which a subclass knows how to reach.

    Attributes
    ----------
    dtype : type
        The precision that the rows are stored in, or are cast to if they are no floats.
    """

    def __init__(self, job: plan.Job, y: np.ndarray, share: np.ndarray) -> None:
        self.job, self.y, self.share = job, y, share
        self.dtype: type = np.float32 if job.itemsize == 4 else np.float64
        self._block_rows: dict[object, int] = {
            np.float32: plan.block_rows(job, 4),
            np.float64: plan.block_rows(job, 8),
        }

    @abstractmethod
    def running(self) -> AbstractContextManager[None]:
        """Return the context inside which the sums have their threads."""

    @abstractmethod
    def _sum(self, term: Term, block_rows: int) -> Sums:
        """Add up ``term`` over all rows, a block at a time."""

    @abstractmethod
    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's least and greatest value, among rows with a share."""

    def cost_and_gradient(self, link: Link, weights: np.ndarray, dtype: type) -> Sums:
        term = partial(_cost_and_gradient, link, weights, dtype)
        return self._sum(term, self._block_rows[dtype])

    def cost(self, link: Link, weights: np.ndarray, dtype: type) -> np.ndarray:
        return self._sum(partial(_cost, link, weights, dtype), self._block_rows[dtype])[
            0
        ]

    def column_means(self) -> np.ndarray:
        return self._sum(_column_sums, self._block_rows[self.dtype])[0]

    def second_moment_times(self, v: np.ndarray) -> np.ndarray:
        """Return the mean of ``x x.T v``, where each ``x`` ends in a 1."""
        term = partial(_second_moment_times, v, self.dtype)
        return self._sum(term, self._block_rows[self.dtype])[0]

    def confusion(self, link: Link, weights: np.ndarray, dtype: type) -> np.ndarray:
        """Return the mean product of each two classes' probabilities."""
        term = partial(_confusion, link, weights, dtype)
        return self._sum(term, self._block_rows[dtype])[0]

    def margin_moves(
        self, link: Link, before: np.ndarray, after: np.ndarray
    ) -> tuple[int, int]:
        """Count the margins that fell at all, and those that ran up."""
        term = partial(_margin_moves, link, before, after)
        return tuple(self._sum(term, self._block_rows[np.float64])[0])

    def moments(self, link: Link, weights: np.ndarray, sampling: Sampling) -> Moments:
        block_rows = max(plan.SHORT_BLOCK, SAMPLING_LOGITS // link.n_outputs)
        term = partial(moments_of, link, weights, sampling)
        return Moments(*self._sum(term, block_rows))
