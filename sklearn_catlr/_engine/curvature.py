"""Estimates of the Hessian from a sample of the rows.

The curvature of moving a group of classes together is ``X.T @ diag(s) @ X`` with
``s = share * p * (1 - p)``, where ``p`` is the group's probability. Rows are drawn in
proportion to ``s``, so those that the model is sure of cost nothing.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from .design import BLOCK_BYTES, Design, Sums
from .links import Link
from .propagate import Rows
from .sample_space import times_rows

SAMPLING_LOGITS = 2**21  # rows are drawn within blocks that have this many logits
ENOUGH_CANDIDATES = 70_000  # rows to draw from; looking at more only costs time


def probabilities(X: Any, link: Link, weights: np.ndarray, dtype: type) -> np.ndarray:
    w: np.ndarray = weights[:, :-1].astype(dtype)
    b = weights[:, -1:]
    if sparse.issparse(X) or X.dtype == dtype:
        return link.activate(w @ X.T + b)
    return link.activate(times_rows(w, X) + b)


def _column_sums(rows: Rows) -> Sums:
    return (rows.share[0] @ rows.X,)


def column_means(design: Design) -> np.ndarray:
    return design.total(_column_sums, design.block_size)[0]


def _confusion(rows: Rows, link: Link, weights: np.ndarray, dtype: type) -> Sums:
    A = probabilities(rows.X, link, weights, dtype)
    return ((A * rows.share) @ A.T,)


def class_groups(design: Design, weights: np.ndarray) -> np.ndarray:
    """Return, as 0/1 rows, each class and each cluster of classes worth its own block.

    Classes that are mistaken for each other but not for the rest (three kinds of shoe
    among shirts) move together far more freely than their own blocks suggest.
    """
    k = design.link.n_outputs
    if k < 4:
        return np.eye(k)
    (confusion,) = design.total(
        _confusion, design.block_size, design.link, weights, design.dtype
    )
    np.fill_diagonal(confusion, 0)
    outward = confusion.sum(axis=1) + 1e-300
    closeness = confusion / np.sqrt(outward) / np.sqrt(outward)[:, None]
    merges = linkage(squareform(1 - closeness, checks=False).clip(0), "average")
    tree, curvature = list(np.eye(k)), list(outward)
    groups = tree.copy()
    for left, right in merges[:-1, :2].astype(int):
        group = tree[left] + tree[right]
        own, parts = group @ confusion @ (1 - group), curvature[left] + curvature[right]
        is_new = not any(np.array_equal(1 - group, known) for known in groups)
        worthwhile = own < 0.4 * parts and is_new
        if worthwhile:
            groups.append(group)
        tree.append(group)
        curvature.append(own if worthwhile else parts)
    return np.array(groups)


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


def _moments(
    rows: Rows,
    link: Link,
    weights: np.ndarray,
    logit_dtype: type,
    groups: np.ndarray,
    damping: float,
    fraction: float,
    centre: np.ndarray,
    probes: np.ndarray | None,
    dtype: type,
) -> Sums:
    X, share, d = rows.X, rows.share, len(centre)
    stride = int(min(share.size / ENOUGH_CANDIDATES, 1 / fraction))
    if stride > 1 and not sparse.issparse(X):
        X, share, fraction = X[::stride], stride * share[:, ::stride], stride * fraction
    p = groups @ probabilities(X, link, weights, logit_dtype)
    curvatures = (np.maximum(p * (1 - p), 0) + damping) * share
    mass = np.zeros(len(groups))
    first, squares = np.zeros((2, len(groups), d))
    second: np.ndarray = np.zeros(
        (len(groups), d, d if probes is None else probes.shape[1]), dtype
    )
    if not second.size and sparse.issparse(X):
        return curvatures.sum(axis=1), curvatures @ X, curvatures @ X.power(2), second

    step = max(256, 2 * BLOCK_BYTES // (8 * d))
    for g, s in enumerate(curvatures):
        picked, weight = _draw(s, fraction)
        mass[g] = weight.sum()
        for start in range(0, len(picked), step):
            chosen = X[picked[start : start + step]]
            chosen = chosen.toarray() if sparse.issparse(chosen) else chosen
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
    return mass, first, squares, second


def moments(design: Design, weights: np.ndarray, *settings: Any) -> Sums:
    """Return each group's curvature-weighted moments of ``x - centre``.

    ``settings`` are ``groups, damping, fraction, centre, probes, dtype``. The results
    are the total weight, the sum, the sum of squares (only with ``probes``), and the
    sum of outer products (times ``probes``, if given).
    """
    block_size = max(256, SAMPLING_LOGITS // design.link.n_outputs)
    return design.total(
        _moments, block_size, design.link, weights, design.dtype, *settings
    )
