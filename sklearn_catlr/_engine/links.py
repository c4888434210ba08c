"""From logits to probabilities and losses, for two classes and for more.

``Z`` (logits) and ``A`` (probabilities) have shape (models * outputs, samples).
``share`` is (models, samples): each sample's part in each model's mean loss.

Both losses use ``-log A[true] = (Z[top] - Z[true]) - log A[top]``. The top class's
probability cannot underflow, so the loss is finite for every finite logit.
"""

import numpy as np
from scipy.special import expit

VECTOR_EXP_PAYS = 600  # logits: NumPy's exp is faster than expit, but takes four calls
LEAST_FLOAT32 = 1e-25  # a smaller error would end as a subnormal number, which is slow


class Sigmoid:
    """Two classes: one output, and ``y`` holds 0.0 and 1.0."""

    n_classes = 2
    n_outputs = 1
    steepest = 1 / 4  # the most curvature that the loss has along a logit

    def activate(self, Z: np.ndarray) -> np.ndarray:
        if Z.size < VECTOR_EXP_PAYS:
            return expit(Z)
        A = np.negative(Z)
        with np.errstate(over="ignore"):
            np.exp(A, out=A)
        A += 1
        return np.divide(1.0, A, out=A)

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
        logits = self._by_model(np.ascontiguousarray(Z))
        A = logits - logits.max(axis=1, keepdims=True)
        np.exp(A, out=A)
        A *= 1.0 / A.sum(axis=1, keepdims=True)
        return A.reshape(Z.shape)

    def _true_places(self, A: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return where the true classes are in ``A.flat``, by model and sample."""
        starts = np.arange(0, A.size, self.n_classes * y.size)[:, None]
        return y * y.size + np.arange(y.size) + starts

    def loss(
        self, Z: np.ndarray, A: np.ndarray, y: np.ndarray, share: np.ndarray
    ) -> np.ndarray:
        true = self._true_places(A, y)
        if (chances := A.take(true)).min() > LEAST_FLOAT32:
            return -np.vecdot(np.log(chances, dtype=float), share)
        gap = self._by_model(Z).max(axis=1) - Z.take(true)
        return np.vecdot(gap - np.log(self._by_model(A).max(axis=1)), share)

    def error(self, A: np.ndarray, y: np.ndarray, share: np.ndarray) -> np.ndarray:
        """Return the derivative of the loss by the logits."""
        dZ = np.maximum(A, LEAST_FLOAT32 if A.dtype == np.float32 else 0, order="C")
        dZ.ravel()[self._true_places(A, y)] -= 1
        by_model = self._by_model(dZ)
        by_model *= share.astype(A.dtype, copy=False)[:, None]
        return dZ


Link = Sigmoid | Softmax


def link_for(n_classes: int) -> Link:
    return Sigmoid() if n_classes == 2 else Softmax(n_classes)
