"""Moments of the rows under the curvature of the loss, from a sample of them.

The curvature of moving a group of classes together is ``X.T @ diag(s) @ X`` with
``s = share * p * (1 - p)``, where ``p`` is the group's probability. Rows are drawn in
proportion to ``s``, so those that the model is sure of cost nothing.
"""

from typing import NamedTuple

import numpy as np

from ..links import Link
from .blocks import Rows

SAMPLING_LOGITS = 2**21  # rows are drawn within blocks that have this many logits
ENOUGH_CANDIDATES = 70_000  # rows to draw from; looking at more only costs time
DRAWN_ENTRIES, FEWEST_DRAWN = 2**20, 256  # copied out of X at a time


class Sampling(NamedTuple):
    groups: np.ndarray  # (groups, outputs) of 0 and 1
    damping: float  # curvature added to every row
    fraction: float  # of the rows
    centre: np.ndarray  # moments are those of x - centre
    probes: np.ndarray | None  # (features, rank), to take `second` times
    dtype: type
    logit_dtype: type


class Moments(NamedTuple):
    """Sums over the rows, for each group."""

    mass: np.ndarray
    first: np.ndarray
    squares: np.ndarray  # only with probes
    second: np.ndarray


def _draw(s: np.ndarray, fraction: float) -> tuple[np.ndarray, np.ndarray]:
    """Pick about ``fraction`` of the rows; return them and their unbiased weights."""
    if fraction >= 1 or not s.any():
        picked = np.flatnonzero(s)
        return picked, s[picked]
    threshold = s.sum() / max(1, fraction * len(s))
    # Evenly spaced marks on the running total: no randomness, and little variance.
    marks = np.floor(np.cumsum(np.minimum(s / threshold, 1)) + 0.5)
    picked = np.flatnonzero(np.diff(marks, prepend=0))
    return picked, np.maximum(s[picked], threshold)


def moments_of(
    link: Link, weights: np.ndarray, sampling: Sampling, rows: Rows
) -> Moments:
    groups, damping, fraction, centre, probes, dtype, logit_dtype = sampling
    d = len(centre)
    stride = max(1, int(min(rows.y.size / ENOUGH_CANDIDATES, 1 / fraction)))
    X, stride = rows.X.every(stride)
    p = groups @ link.activate(X.logits_in(weights, logit_dtype))
    curvatures = (
        (np.maximum(p * (1 - p), 0) + damping) * stride * rows.share[:, ::stride]
    )
    mass = np.zeros(len(groups))
    first, squares = np.zeros((2, len(groups), d))
    second: np.ndarray = np.zeros(
        (len(groups), d, d if probes is None else probes.shape[1]), dtype
    )
    if not second.size and not centre.any():
        return Moments(
            curvatures.sum(axis=1), curvatures @ X.X, X.squares(curvatures), second
        )

    step = max(FEWEST_DRAWN, DRAWN_ENTRIES // d)
    for g, s in enumerate(curvatures):
        picked, weight = _draw(s, stride * fraction)
        mass[g] = weight.sum()
        for start in range(0, len(picked), step):
            chosen = X.dense_rows(picked[start : start + step])
            root = np.sqrt(weight[start : start + step]).astype(dtype)
            # Centred before it is rounded, or an offset would swamp the variation.
            S = np.subtract(chosen, centre, out=np.empty(chosen.shape, dtype))
            S *= root[:, None]
            first[g] += root @ S
            if probes is None:
                second[g] += S.T @ S
            else:
                second[g] += S.T @ (S @ probes)
                squares[g] += np.einsum("ij,ij->j", S, S)
    return Moments(mass, first, squares, second)
