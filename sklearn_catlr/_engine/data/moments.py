"""Moments of the rows under the curvature of the loss.

The curvature of moving a group of classes together is ``X.T @ diag(s) @ X`` with
``s = share * p * (1 - p)``, where ``p`` is the group's probability. Rows are drawn in
proportion to ``s``, so those that the model is sure of cost nothing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..links import Link
from .blocks import Block, Columns, Rows

SAMPLING_LOGITS = 2**20  # rows are drawn within blocks that have this many logits
CANDIDATES_A_DRAW = 8  # looking at more rows than this for each drawn only costs time
FEWEST_CANDIDATES = 50_000
DRAWN_ENTRIES, FEWEST_DRAWN = 2**19, 256  # copied out of X at a time
ROWS_A_SQUARE, MOST_DRAWN_ENTRIES = 2, 2**21  # for each column, to be worth its result
NEGLIGIBLE_CURVATURE = 1e-30  # keeps float32 clear of subnormal numbers, which are slow


class Curvature(NamedTuple):
    """Where the curvature is measured. The groups are the classes, then clusters."""

    link: Link
    weights: np.ndarray
    clusters: sparse.csr_array | None  # (clusters, outputs) of 0 and 1
    damping: float  # added to every row
    dtype: type  # of the logits

    def probabilities(self, X: Block) -> np.ndarray:
        if not self.weights.any():
            shape = len(self.weights), X.X.shape[0]
            return np.full(shape, 1 / self.link.n_classes, self.dtype)
        Z = X.logits_in(self.weights, self.dtype)
        p = self.link.activate(Z)
        if not self.damping:
            return p
        # A logarithmic barrier's curvature, which lets a wide margin change by more.
        if len(Z) > 1:
            return p + self.damping / (1 + (Z.max(axis=0) - Z) ** 2) * (1 - p)
        return np.minimum(p, 1 - p) + self.damping / (1 + Z**2)

    def of(self, rows: Rows) -> np.ndarray:
        """Return each group's curvature at each row."""
        p = with_clusters(self.probabilities(rows.X), self.clusters)
        s = np.maximum(p * (1 - p), NEGLIGIBLE_CURVATURE)
        s *= rows.share.astype(s.dtype)
        return s


def with_clusters(
    by_class: np.ndarray, clusters: sparse.csr_array | None
) -> np.ndarray:
    if clusters is None:
        return by_class
    return np.concatenate((by_class, clusters @ by_class), dtype=by_class.dtype)


class Sampling(NamedTuple):
    shared: bool  # whether the groups pool their second moments
    fraction: float  # of the rows
    stride: int  # between the rows that are candidates
    columns: Columns
    centre: np.ndarray  # moments are those of x - centre, in these columns
    probes: np.ndarray | None  # (columns, rank), to take `second` times
    dtype: type

    def of_pool(self, number: int) -> "Sampling":
        """Each group may have its own columns, as a row of ``columns``."""
        if self.centre.ndim == 1:
            return self
        return self._replace(
            columns=np.asarray(self.columns)[number], centre=self.centre[number]
        )


class Moments(NamedTuple):
    """Sums over the rows, for each group."""

    mass: np.ndarray
    first: np.ndarray
    squares: np.ndarray  # only where `second` is not the whole matrix
    second: np.ndarray  # or one for all the groups


def stride_for(n_rows: int, fraction: float) -> int:
    wanted = max(FEWEST_CANDIDATES, CANDIDATES_A_DRAW * fraction * n_rows)
    return max(1, int(n_rows / wanted))


def _draw(s: np.ndarray, fraction: float) -> tuple[np.ndarray, np.ndarray]:
    """Pick about ``fraction`` of the rows, alike for each group in ``s``.

    Return them, and each group's unbiased weights on them.
    """
    if fraction >= 1 or not s.any():
        picked = s.any(axis=0).nonzero()[0]
        return picked, s if len(picked) == s.shape[1] else s[:, picked]
    totals = s.sum(axis=1)
    scores = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0) @ s
    chances = np.minimum(scores * (max(1, fraction * len(scores)) / scores.sum()), 1)
    # Evenly spaced marks on the running total: no randomness, and little variance.
    marks = np.floor(np.cumsum(chances, dtype=float) + 0.5)
    picked = np.flatnonzero(np.diff(marks, prepend=0))
    return picked, s[:, picked] / chances[picked]


def centred_rows(
    X: Block, picked: np.ndarray, sampling: Sampling, width: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield runs of ``picked``, short enough for rows this wide, with their rows."""
    entries = min(max(DRAWN_ENTRIES, ROWS_A_SQUARE * width**2), MOST_DRAWN_ENTRIES)
    step = max(FEWEST_DRAWN, entries // width)
    for start in range(0, len(picked), step):
        run = slice(start, start + step)
        chosen = X.dense_rows(picked[run], sampling.columns)
        # Centred before it is rounded, or an offset would swamp the variation.
        S: np.ndarray = np.empty(chosen.shape, sampling.dtype)
        yield run, np.subtract(chosen, sampling.centre, out=S)


def sampled_moments(curvature: Curvature, sampling: Sampling, rows: Rows) -> Moments:
    rows, stride = rows.every(sampling.stride)
    s, probes, d = curvature.of(rows), sampling.probes, sampling.centre.shape[-1]
    pools = (
        [slice(None)] if sampling.shared else [slice(g, g + 1) for g in range(len(s))]
    )
    mass, first = np.zeros(len(s)), np.zeros((len(s), d))
    squares = np.zeros((len(s), 0 if probes is None else d))
    width = d if probes is None else probes.shape[1]
    second: np.ndarray = np.zeros((len(pools), d, width), sampling.dtype)
    for number, (pool, pooled) in enumerate(zip(pools, second, strict=True)):
        picked, weights = _draw(s[pool], stride * sampling.fraction)
        weights = np.multiply(weights, stride, dtype=sampling.dtype)
        mass[pool] = weights.sum(axis=1, dtype=float)
        for run, S in centred_rows(rows.X, picked, sampling.of_pool(number), d):
            first[pool] += weights[:, run] @ S
            if probes is not None:
                squares[pool] += weights[:, run] @ np.square(S)
            if width:
                S *= np.sqrt(weights[:, run].sum(axis=0))[:, None]
                pooled += S.T @ (S if probes is None else S @ probes)
    return Moments(mass, first, squares, second)


def diagonal_moments(curvature: Curvature, rows: Rows) -> Moments:
    """Return moments about zero over all the rows: a sample would miss rare columns."""
    s = curvature.of(rows).astype(float)
    first, squares = map(np.ascontiguousarray, (rows.X.sums(s), rows.X.squares(s)))
    return Moments(s.sum(axis=1), first, squares, np.zeros(0))


def _others(p: np.ndarray) -> np.ndarray:
    """Return the other classes' total probability, with its digits near p = 1."""
    top = p.argmax(axis=0), np.arange(p.shape[1])
    others, rest = p.sum(axis=0) - p, p.copy()
    rest[top] = 0
    others[top] = rest.sum(axis=0)
    return others


def joint_moments(
    curvature: Curvature, sampling: Sampling, places: list[np.ndarray], rows: Rows
) -> tuple[np.ndarray]:
    """Return the Hessian of a softmax, in some weights of each class and its intercept.

    ``places`` holds each class's columns, among those of ``sampling``.
    """
    rows, stride = rows.every(sampling.stride)
    p = np.maximum(curvature.probabilities(rows.X), NEGLIGIBLE_CURVATURE**0.5)
    others = _others(p)
    total = rows.share * (p * others).sum(axis=0)
    picked, drawn = _draw(total, stride * sampling.fraction)
    root = np.sqrt(stride * rows.share[:, picked] * drawn / total[:, picked])
    p, others = (
        (root * each[:, picked]).astype(sampling.dtype) for each in (p, others)
    )
    edges = np.cumsum([0, *(len(own) + 1 for own in places)])
    spans = list(map(slice, edges[:-1], edges[1:]))
    hessian: np.ndarray = np.zeros((edges[-1], edges[-1]), sampling.dtype)
    for run, S in centred_rows(rows.X, picked, sampling, edges[-1]):
        S = np.vstack((S.T, np.ones(len(S), S.dtype)))
        V = S[np.concatenate([np.append(own, -1) for own in places])]
        for c, span in enumerate(spans):
            own = V[span] * np.sqrt(p[c, run] * others[c, run])
            hessian[span, span] += own @ own.T
            V[span] *= p[c, run]
            hessian[span, : span.start] -= V[span] @ V[: span.start].T
    for span in spans:
        hessian[: span.start, span] = hessian[span, : span.start].T
    return (hessian,)
