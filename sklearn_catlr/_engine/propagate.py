"""The course's formulas. Every fit, on every kind of data, steps through here."""

from typing import Protocol

import numpy as np

from .links import Link


class Inputs(Protocol):
    """Some rows of ``X``, however they are stored."""

    def logits(self, weights: np.ndarray) -> np.ndarray:
        """Return ``w X.T + b``, of shape (outputs, samples)."""

    def gradient(self, dZ: np.ndarray) -> np.ndarray:
        """Return ``dw = dZ X`` and ``db = sum(dZ)``, in the shape of the weights."""


def propagate(
    weights: np.ndarray, X: Inputs, y: np.ndarray, share: np.ndarray, link: Link
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the logits, the probabilities and the gradient on these rows.

    ``share`` is the course's ``1 / m``, or 0 for a row that is held out. The cost is
    ``link.loss(Z, A, y, share)``: no step needs it, so callers may take it in bulk.
    """
    Z = X.logits(weights)  # w X + b
    A = link.activate(Z)  # sigmoid(Z), or softmax(Z)
    dZ = link.error(A, y, share)  # (A - y) / m
    return Z, A, X.gradient(dZ)
