"""The cost and its gradient on some rows: the course's formulas."""

from typing import Any, NamedTuple

import numpy as np

from .links import Link


class Rows(NamedTuple):
    """Samples, with what the cost needs to know of each."""

    X: Any  # (samples, features), dense or CSR
    y: np.ndarray  # (1, samples)
    share: np.ndarray  # (models, samples); the course's 1 / m, or 0 if held out


def dot(a: np.ndarray, X: Any) -> np.ndarray:
    # `@` holds the GIL when its result is small, and `np.dot` copies a strided X.
    return a.dot(X) if isinstance(X, np.ndarray) and X.flags.forc else a @ X


def propagate(
    rows: Rows, link: Link, w: np.ndarray, b: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return these rows' part of ``cost``, ``dw`` and ``db``.

    The two products with ``X`` run in the precision of ``w``, the rest in float64.
    """
    X, y, share = rows
    X = X.astype(w.dtype, copy=False)

    Z = dot(w, X.T) + b
    A = link.activate(Z)
    cost = link.loss(Z, A, y, share)  # -mean(y log A + (1 - y) log(1 - A))

    dZ = link.error(A, y, share)  # (A - y) / m
    dw = dot(dZ.astype(w.dtype, copy=False), X)
    db = np.add.reduce(dZ, axis=1, keepdims=True)
    return cost, dw, db
