"""The sums over all rows that a fit can ask for, wherever the rows live."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cached_property, partial

import numpy as np

from .. import plan
from ..links import Link
from ..propagate import propagate
from .blocks import ALL, Rows, SparseBlock
from .drawing import spread_out, thinned
from .moments import (
    SAMPLING_LOGITS,
    Curvature,
    Moments,
    Sampling,
    diagonal_moments,
    has_float32_digits,
    joint_moments,
    sampled_moments,
)

Sums = tuple[np.ndarray, ...]
Term = Callable[[Rows], Sums]  # one block's part of some sums

ROUGH_ROWS = 64
CONSTANT_VARIANCE, OFFSET_VARIANCE = 1e-13, 1e-4  # of a column's mean square
WIDEST_SQUARE = 1e24  # leaves float32 room for sums and products
LEAST_CONFUSION = 1e-12  # its square is still a normal float32
SLIP, LEAP = 1e-2, 1.0  # changes of a margin that count as a fall, and as a run
SURE_MARGIN = 18.0  # a row that can run for ever has passed this when a descent ends
CERTAIN_MARGIN = 37.0  # with more, its probability is 1 in float64


def add_up(parts: Iterable[Sums]) -> Sums:
    """Add tuples of arrays, entry by entry, into the first tuple."""
    parts = iter(parts)
    total = list(next(parts))
    for part in parts:
        for place, term in enumerate(part):
            total[place] += term
    return tuple(total)


def _cost_and_gradient(
    link: Link, weights: np.ndarray, dtype: type, rows: Rows
) -> Sums:
    X, y, share = rows
    Z, A, gradient = propagate(weights, X.astype(dtype), y, share, link)
    return link.loss(Z, A, y, share), gradient


def _cost(link: Link, weights: np.ndarray, dtype: type, rows: Rows) -> Sums:
    Z = rows.X.astype(dtype).logits(weights)
    return (link.loss(Z, link.activate(Z), rows.y, rows.share),)


def _column_sums(stride: int, rows: Rows) -> Sums:
    X, share = rows.X, rows.share[:1, :]
    if stride > 1 and not isinstance(X, SparseBlock):
        picked = spread_out(share.shape[1], stride)
        X, share = X.on_rows(picked), X.device.pick(share, picked, axis=1)
    return X.sums(share), X.squares(share), X.device.sum(share)[None]


def _overlaps(stride: int, means: np.ndarray, units: np.ndarray, rows: Rows) -> Sums:
    """Return the sum of the squared products of pairs of rows, and their number."""
    xp = rows.X.device
    picked = spread_out(rows.y.shape[1], stride)
    picked = picked[xp.fetch(xp.pick(rows.share[0, :], picked)) > 0]
    S = rows.X.centred(picked, ALL, means, float) / xp.cast(units, float)
    products, count = xp.fetch(S @ S.T), len(picked)
    np.fill_diagonal(products, 0)
    return (np.array([np.vdot(products, products), count * (count - 1)]),)


def _second_moment_times(v: np.ndarray, dtype: type, rows: Rows) -> Sums:
    X = rows.X.astype(dtype)
    return (X.gradient(X.logits(v) * rows.share),)


def _confusion(curvature: Curvature, stride: int, rows: Rows) -> Sums:
    rows, _ = thinned(rows, stride)
    xp = rows.X.device
    A = xp.at_least(curvature.probabilities(rows), LEAST_CONFUSION)
    A *= xp.sqrt(xp.cast(rows.share, xp.dtype_of(A)))
    return (A @ A.T,)


def _margin_moves(
    link: Link, before: np.ndarray, after: np.ndarray, rows: Rows
) -> Sums:
    X, xp, counted = rows.X.astype(np.float64), rows.X.device, rows.share > 0
    old, new = (link.margins(X.logits(each), rows.y) for each in (before, after))
    fell = (new < old - SLIP) & (new < SURE_MARGIN)
    ran = (new > old + LEAP) & (new > SURE_MARGIN) & (old < CERTAIN_MARGIN)
    return (np.array([int(xp.count_nonzero(counted & each)) for each in (fell, ran)]),)


class Data(ABC):
    """Rows with their labels and shares, which a subclass knows how to reach.

    Attributes
    ----------
    dtype : type
        The precision that the rows are stored in, or are cast to if they are no floats.
    finest : type
        The greatest precision that products with them can have.
    """

    finest: type = np.float64

    def __init__(self, job: plan.Job, y: np.ndarray, share: np.ndarray) -> None:
        self.job, self.y, self.share = job, y, share
        self.dtype: type = np.float32 if job.itemsize == 4 else np.float64
        self._tries_float32_sums = job.form is plan.Form.SPARSE
        self._rough_stride = max(1, job.n_samples // ROUGH_ROWS)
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
        term = partial(_cost, link, weights, dtype)
        return self._sum(term, self._block_rows[dtype])[0]

    def column_moments(self, stride: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and mean squares of every so many rows, or else zeros."""
        term = partial(_column_sums, stride)
        sums, squares, share = self._sum(term, stride * self._block_rows[np.float64])
        total = np.float64(share.item() or 1)
        return sums[0] / total, squares[0] / total

    @cached_property
    def rough_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """`column_moments` of a few rows, which show the columns' offsets and units."""
        return self.column_moments(self._rough_stride)

    def redundancy(self) -> float | None:
        """Return how many columns say the same as each one, on average, if it shows.

        It is the mean squared eigenvalue of their correlation matrix.
        """
        if self.job.form is plan.Form.SPARSE:
            return None
        means, squares = self.rough_moments
        units = np.sqrt(np.maximum(squares - means**2, CONSTANT_VARIANCE * squares))
        term = partial(
            _overlaps, self._rough_stride, means, np.where(units > 0, units, 1)
        )
        total, n_pairs = self._sum(term, self.job.n_samples)[0]
        shown = total / n_pairs / np.count_nonzero(units) if total > 0 else np.inf
        # A triangle's last columns are nearly empty, and dilute the others' likeness.
        return shown**2 if self.job.in_row_basis else shown

    def has_uneven_rows(self) -> bool:
        """Tell whether some have far more entries than most, as documents do."""
        return False

    def n_common_columns(self) -> int:
        """Return how many columns many rows have, if the rows are a sparse table."""
        return 0

    def survives_float32(self) -> bool:
        """Tell whether rounding leaves every column's variation whole."""
        if self.job.form is plan.Form.SPARSE:  # its zeros rule out an offset
            return True
        means, squares = self.rough_moments
        variances = squares - means**2
        varies = variances > CONSTANT_VARIANCE * squares
        is_offset = varies & (variances < OFFSET_VARIANCE * squares)
        return not is_offset.any() and 1 / WIDEST_SQUARE < squares.max() < WIDEST_SQUARE

    def in_float32(self) -> Data:
        """Return the form in which float32 products are fastest."""
        return self

    def second_moment_times(self, v: np.ndarray) -> np.ndarray:
        """Return the mean of ``x x.T v``, where each ``x`` ends in a 1."""
        term = partial(_second_moment_times, v, self.dtype)
        return self._sum(term, self._block_rows[self.dtype])[0]

    def margin_moves(
        self, link: Link, before: np.ndarray, after: np.ndarray
    ) -> tuple[int, int]:
        """Count the margins that fell at all, and those that ran up."""
        term = partial(_margin_moves, link, before, after)
        return tuple(self._sum(term, self._block_rows[np.float64])[0])

    def _drawing_rows(self) -> int:
        """Return a block length that is worth a square result."""
        rows = max(plan.SHORT_BLOCK, SAMPLING_LOGITS // self.job.n_outputs)
        return max(rows, self.job.n_features)

    def confusion(self, curvature: Curvature, stride: int) -> np.ndarray:
        """Return the products of each two classes' probabilities, summed over rows."""
        term = partial(_confusion, curvature, stride)
        return self._sum(term, stride * self._drawing_rows())[0]

    def sampled_moments(self, curvature: Curvature, sampling: Sampling) -> Moments:
        term = partial(sampled_moments, curvature, sampling)
        return Moments(*self._sum(term, sampling.stride * self._drawing_rows()))

    def covariance(self, link: Link, centre: np.ndarray) -> np.ndarray:
        """Return the mean products of all rows, measured from ``centre``."""
        zeros = np.zeros((link.n_outputs, 1))  # at which every row curves alike
        curvature = Curvature(link, zeros, None, 0.0, self.finest)
        sampling = Sampling(True, 1, 1, ALL, centre, None, self.finest)
        moments = self.sampled_moments(curvature, sampling)
        return moments.second[0] / moments.mass.sum()

    def _diagonal_moments(self, curvature: Curvature, dtype: type) -> Moments:
        is_alike = not curvature.weights.any()  # so one class tells of them all
        term = partial(diagonal_moments, curvature, dtype, 1 if is_alike else None)
        *sums, empty = self._sum(term, self._block_rows[np.float64])
        n_copies = len(curvature.weights) if is_alike else 1
        mass, first, squares = (each.repeat(n_copies, 0).astype(float) for each in sums)
        return Moments(mass, first, squares, empty)

    def diagonal_moments(self, curvature: Curvature) -> Moments:
        # For float64 sums, sparse rows in float32 are cast whole, in each product.
        if self._tries_float32_sums and curvature.dtype == np.float32:
            moments = self._diagonal_moments(curvature, np.float32)
            if has_float32_digits(moments):
                return moments
            self._tries_float32_sums = False
        return self._diagonal_moments(curvature, self.finest)

    def joint_moments(
        self, curvature: Curvature, sampling: Sampling, places: list[np.ndarray]
    ) -> np.ndarray:
        term = partial(joint_moments, curvature, sampling, places)
        return self._sum(term, sampling.stride * self._drawing_rows())[0]
