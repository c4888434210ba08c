"""Moments of the rows under the curvature of the loss.

The curvature of moving a group of classes together is ``X.T @ diag(s) @ X`` with
``s = share * p * (1 - p)``, where ``p`` is the group's probability. Rows are drawn in
proportion to ``s``, so those that the model is sure of cost nothing. Large rows are
drawn more often still, as a step overshoots along any that the sample has missed.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from ..._support.devices import Array, device_of
from ..links import Link
from ..threads import even_runs
from .blocks import Block, Columns, Rows
from .drawing import draw, thinned

SAMPLING_LOGITS = 2**20  # rows are drawn within blocks that have this many logits
DRAWN_ENTRIES, FEWEST_DRAWN = 2**19, 256  # copied out of X at a time
ROWS_A_SQUARE, MOST_DRAWN_ENTRIES = 2, 2**21  # for each column, to be worth its result
JOINT_BAND = 512  # rows of a joint matrix to a product, so that it needs little memory
ERROR_DAMPING, WORST_LAG = 10, 2  # on the damping; the lag at which it adds most
NEGLIGIBLE_CURVATURE = 1e-30  # keeps float32 clear of subnormal numbers, which are slow
LEAST_FLOAT32_SQUARES, LEAST_FLOAT32_VARIANCE = 1e-32, 1e-3  # the second, as a share


def _error_damping(lag: np.ndarray) -> np.ndarray:
    """Return what a wrong row gets, so that a rare word mends it by about its lag."""
    return ERROR_DAMPING * lag / (WORST_LAG**2 + lag**2)


class Curvature(NamedTuple):
    """Where the curvature is measured. The groups are the classes, then clusters."""

    link: Link
    weights: np.ndarray
    clusters: np.ndarray | None  # (clusters, outputs) of 0 and 1
    damping: float  # added to every row
    dtype: type  # of the logits
    damps_errors: bool = False  # whether rows that are wrong get more, in NumPy only

    def probabilities(self, rows: Rows) -> Array:
        X, xp = rows.X, rows.X.device
        if not self.weights.any():
            shape = len(self.weights), rows.y.shape[1]
            return xp.filled(shape, 1 / self.link.n_classes, self.dtype)
        Z = X.logits_in(self.weights, self.dtype)
        p, damping = self.link.activate(Z), float(self.damping)
        if not damping:
            return p
        # A logarithmic barrier's curvature, which lets a wide margin change by more.
        if len(self.weights) == 1:
            p = xp.minimum(p, 1 - p) + damping / (1 + Z**2)
            if self.damps_errors:
                p += damping * _error_damping((-self.link.margins(Z, rows.y)).clip(0))
                p.clip(0, 0.5, out=p)
            return p
        n_rivals, lags = len(self.weights) - 1, xp.max(Z, axis=0) - Z
        p += damping / n_rivals**0.5 / (1 + lags**2)
        if self.damps_errors:
            true = rows.y[0], np.arange(Z.shape[1])
            p[true] += damping * _error_damping(lags[true])
        return p / xp.sum(p, axis=0)  # or a cluster's probability could pass 1

    def of(self, rows: Rows) -> Array:
        """Return each group's curvature at each row."""
        return self.at(with_clusters(self.probabilities(rows), self.clusters), rows)

    def at(self, p: Array, rows: Rows) -> Array:
        """Return the same, given each group's probability."""
        xp = rows.X.device
        s = xp.at_least(p * (1 - p), NEGLIGIBLE_CURVATURE)
        s *= xp.cast(rows.share, xp.dtype_of(s))
        return s


def with_clusters(by_class: Array, clusters: np.ndarray | None) -> Array:
    if clusters is None:
        return by_class
    xp = device_of(by_class)
    return xp.concat((by_class, xp.cast(clusters, xp.dtype_of(by_class)) @ by_class))


class Sampling(NamedTuple):
    shared: bool  # whether the groups pool their second moments
    fraction: float  # of the rows
    stride: int  # between the rows that are candidates
    columns: Columns
    centre: np.ndarray  # moments are those of x - centre, in these columns
    probes: np.ndarray | None  # (columns, rank), to take `second` times
    dtype: type

    def of_pool(self, number: int) -> Sampling:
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


def centred_rows(
    X: Block, picked: np.ndarray, sampling: Sampling, width: int
) -> Iterator[tuple[slice, Array]]:
    """Yield runs of ``picked``, short enough for rows this wide, with their rows."""
    entries = min(max(DRAWN_ENTRIES, ROWS_A_SQUARE * width**2), MOST_DRAWN_ENTRIES)
    step = max(FEWEST_DRAWN, entries // width)
    for start in range(0, len(picked), step):
        run = slice(start, min(start + step, len(picked)))
        yield (
            run,
            X.centred(picked[run], sampling.columns, sampling.centre, sampling.dtype),
        )


def sampled_moments(curvature: Curvature, sampling: Sampling, rows: Rows) -> Moments:
    xp = rows.X.device
    rows, stride = thinned(rows, sampling.stride)
    s, d = curvature.of(rows), sampling.centre.shape[-1]
    probes = None if sampling.probes is None else xp.put(sampling.probes)
    k = s.shape[0]
    has_own_rows = sampling.fraction < 1 and not sampling.shared
    is_apart = has_own_rows or sampling.centre.ndim > 1
    pools = [slice(g, g + 1) for g in range(k)] if is_apart else [slice(None)]
    mass, first = np.zeros(k), np.zeros((k, d))
    squares = np.zeros((k, 0 if probes is None else d))
    width = d if probes is None else probes.shape[1]
    sized = rows.X if width else None  # a diagonal would not repay the pass
    n_blocks = 1 if sampling.shared else k
    second: np.ndarray = np.zeros((n_blocks, d, width), sampling.dtype)
    X = rows.X
    if len(pools) > 1 and sampling.centre.ndim == 1:
        X, columns = X.for_many_draws(sampling.columns, d)
        sampling = sampling._replace(columns=columns)
    for number, pool in enumerate(pools):
        picked, weights = draw(s[pool, :], stride * sampling.fraction, sized)
        weights = xp.cast(weights, sampling.dtype)
        mass[pool] = xp.fetch(xp.sum(xp.cast(weights, float), axis=1))
        pooled = xp.sum(weights, axis=0, keepdims=True) if sampling.shared else weights
        roots, blocks = xp.sqrt(pooled), second[pool] if width else ()
        for run, S in centred_rows(X, picked, sampling.of_pool(number), d):
            first[pool] += xp.fetch(weights[:, run] @ S)
            if probes is not None:
                squares[pool] += xp.fetch(weights[:, run] @ xp.square(S))
            for g, block in enumerate(blocks):
                T = S * roots[g, run][:, None]
                block += xp.fetch(T.T @ (T if probes is None else T @ probes))
    return Moments(mass, first, squares, second)


def diagonal_moments(
    curvature: Curvature, dtype: type, n_groups: int | None, rows: Rows
) -> Moments:
    """Return moments about zero over all the rows: a sample would miss rare columns."""
    X, xp = rows.X, rows.X.device
    s = xp.cast(curvature.of(rows)[:n_groups, :], dtype)
    return Moments(xp.sum(s, axis=1), X.sums(s), X.squares(s), np.zeros(0, dtype))


def has_float32_digits(moments: Moments) -> bool:
    """Tell whether every column's variance has outlived sums in float32."""
    mass, first, squares, _ = moments
    is_offset = first**2 > (1 - LEAST_FLOAT32_VARIANCE) * mass[:, None] * squares
    is_tiny = (squares < LEAST_FLOAT32_SQUARES) & (first != 0)
    return bool(np.isfinite(squares).all() and not (is_offset | is_tiny).any())


def _others(p: Array) -> Array:
    """Return the other classes' total probability, with its digits near p = 1."""
    xp = device_of(p)
    total = xp.sum(p, axis=0)
    leads = p > total / 2
    return xp.where(leads, xp.sum(xp.where(leads, 0 * total, p), axis=0), total - p)


def joint_moments(
    curvature: Curvature, sampling: Sampling, places: list[np.ndarray], rows: Rows
) -> tuple[np.ndarray]:
    """Return the Hessian of a softmax, in some weights of each class and its intercept.

    ``places`` holds each class's columns, among those of ``sampling``.
    """
    xp = rows.X.device
    rows, stride = thinned(rows, sampling.stride)
    p = xp.at_least(curvature.probabilities(rows), NEGLIGIBLE_CURVATURE**0.5)
    others = _others(p)
    by_row = xp.sum(p * others, axis=0)
    picked, drawn = draw(rows.share * by_row, stride * sampling.fraction, rows.X)
    root = xp.sqrt(drawn / xp.pick(by_row, picked))
    p, others = (
        xp.cast(root * xp.pick(each, picked, axis=1), sampling.dtype)
        for each in (p, others)
    )
    sizes = [len(own) + 1 for own in places]
    edges = [0, *accumulate(sizes)]
    spans, size = list(starmap(slice, pairwise(edges))), edges[-1]
    ones = [len(sampling.centre)]  # the row of S for the intercept
    columns = np.concatenate([part for own in places for part in (own, ones)])
    hessian: np.ndarray = np.zeros((size, size), sampling.dtype)
    blocks: list[np.ndarray] = [np.zeros((m, m), sampling.dtype) for m in sizes]
    roots, bands = xp.sqrt(p * others), even_runs(size, 1 + size // JOINT_BAND)
    for run, S in centred_rows(rows.X, picked, sampling, size):
        S = xp.concat((S.T, xp.filled((1, S.shape[0]), 1, sampling.dtype)))
        V = xp.pick(S, columns)
        for c, (span, block) in enumerate(zip(spans, blocks, strict=True)):
            own = V[span, :] * roots[c, run]
            block += xp.fetch(own @ own.T)
            V[span, :] *= p[c, run]
        for band in bands:
            part, earlier = V[band, :], slice(band.start)
            hessian[band, band] -= xp.fetch(part @ part.T)
            hessian[band, earlier] -= xp.fetch(part @ V[earlier, :].T)
    for band in bands:
        hessian[: band.start, band] = hessian[band, : band.start].T
    for span, block in zip(spans, blocks, strict=True):
        hessian[span, span] = block
    return (hessian,)
