"""From logits to probabilities and losses, for two classes and for more.

``Z`` (logits) and ``A`` (probabilities) have shape (models * outputs, samples).
``share`` is (models, samples): each sample's part in each model's mean loss.

Both losses use ``-log A[true] = (Z[top] - Z[true]) - log A[top]``. The top class's
probability cannot underflow, so the loss is finite for every finite logit.
"""

import numpy as np
from scipy.special import expit


class Sigmoid:
    """Two classes: one output, and ``y`` holds 0.0 and 1.0."""

    n_classes = 2
    n_outputs = 1
    steepest = 1 / 4  # the most curvature that the loss has along a logit
    activate = staticmethod(expit)

    def margins(self, Z: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return by how much the true class's logit leads each other's."""
        return Z * (2 * y - 1)

    def loss(
        self, Z: np.ndarray, A: np.ndarray, y: np.ndarray, share: np.ndarray
    ) -> np.ndarray:
        losses = Z * ((Z > 0) - y)
        losses -= np.log(np.maximum(A, 1.0 - A))
        return np.vecdot(losses, share)

    def error(self, A: np.ndarray, y: np.ndarray, share: np.ndarray) -> np.ndarray:
        """Return the derivative of the loss by the logits."""
        dZ = A - y
        dZ *= share
        return dZ


class Softmax:
    """More classes: one output each, and ``y`` holds their indices."""

    steepest = 1 / 2

    def __init__(self, n_classes: int) -> None:
        self.n_classes = self.n_outputs = n_classes

    def _by_model(self, stacked: np.ndarray) -> np.ndarray:
        k = self.n_classes
        return stacked.reshape(len(stacked) // k, k, stacked.shape[1])

    def margins(self, Z: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return by how much the true class's logit leads each one's, in one model."""
        return Z[y.ravel(), np.arange(y.size)] - Z

    def activate(self, Z: np.ndarray) -> np.ndarray:
        logits = self._by_model(Z)
        A = self._by_model(np.empty(Z.shape, Z.dtype))
        np.subtract(logits, logits.max(axis=1, keepdims=True), out=A)
        np.exp(A, out=A)
        A *= 1.0 / A.sum(axis=1, keepdims=True)
        return A.reshape(Z.shape)

    def loss(
        self, Z: np.ndarray, A: np.ndarray, y: np.ndarray, share: np.ndarray
    ) -> np.ndarray:
        Z, A = self._by_model(Z), self._by_model(A)
        gap = Z.max(axis=1) - Z[:, y.ravel(), np.arange(y.size)]
        return np.vecdot(gap - np.log(A.max(axis=1)), share)

    def error(self, A: np.ndarray, y: np.ndarray, share: np.ndarray) -> np.ndarray:
        """Return the derivative of the loss by the logits."""
        dZ = self._by_model(A) * share[:, None]
        dZ[:, y.ravel(), np.arange(y.size)] -= share
        return dZ.reshape(A.shape)


Link = Sigmoid | Softmax


def link_for(n_classes: int) -> Link:
    return Sigmoid() if n_classes == 2 else Softmax(n_classes)
