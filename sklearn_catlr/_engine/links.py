"""From logits to probabilities and losses, for two classes and for more.

``Z`` (logits) and ``A`` (probabilities) have shape (models * outputs, samples).
``share`` is (models, samples): each sample's part in each model's mean loss.

Both losses use ``-log A[true] = (Z[top] - Z[true]) - log A[top]``. The top class's
probability cannot underflow, so the loss is finite for every finite logit.
"""

import numpy as np
from scipy.special import expit

from .._support.devices import Array, device_of

VECTOR_EXP_PAYS = 600  # logits: NumPy's exp is faster than expit, but takes four calls
LEAST_FLOAT32 = 1e-25  # a smaller error would end as a subnormal number, which is slow


class Sigmoid:
    """Two classes: one output, and ``y`` holds 0.0 and 1.0."""

    n_classes = 2
    n_outputs = 1
    steepest = 1 / 4  # the most curvature that the loss has along a logit

    def activate(self, Z: Array) -> Array:
        if type(Z) is np.ndarray and Z.size < VECTOR_EXP_PAYS:
            return expit(Z)
        with np.errstate(over="ignore"):
            odds = device_of(Z).exp_over(-Z)
        odds += 1
        return 1 / odds

    def margins(self, Z: Array, y: Array) -> Array:
        """Return by how much the true class's logit leads each other's."""
        return Z * (2 * y - 1)

    def loss(self, Z: Array, A: Array, y: Array, share: Array) -> Array:
        xp = device_of(Z)
        losses = xp.at_least(Z, 0) - Z * y
        losses -= xp.log(xp.maximum(A, 1.0 - A))
        return xp.weighted_sums(losses, share)

    def error(self, A: Array, y: Array, share: Array) -> Array:
        """Return the derivative of the loss by the logits."""
        dZ = A - y
        dZ *= share
        return dZ


class Softmax:
    """More classes: one output each, and ``y`` holds their indices."""

    steepest = 1 / 2

    def __init__(self, n_classes: int) -> None:
        self.n_classes = self.n_outputs = n_classes

    def _by_model(self, stacked: Array) -> Array:
        k, (n_rows, n_samples) = self.n_classes, stacked.shape
        return device_of(stacked).reshape(stacked, (n_rows // k, k, n_samples))

    def margins(self, Z: Array, y: Array) -> Array:
        """Return by how much the true class's logit leads each one's, in one model."""
        return device_of(Z).at_labels(self._by_model(Z), y) - Z

    def activate(self, Z: Array) -> Array:
        xp, logits = device_of(Z), self._by_model(Z)
        A = xp.exp_over(logits - xp.max(logits, axis=1, keepdims=True))
        A *= 1.0 / xp.sum(A, axis=1, keepdims=True)
        return xp.reshape(A, Z.shape)

    def loss(self, Z: Array, A: Array, y: Array, share: Array) -> Array:
        xp, Z, A = device_of(Z), self._by_model(Z), self._by_model(A)
        chances = xp.at_labels(A, y)
        if xp.least(chances) > LEAST_FLOAT32:
            return -xp.weighted_sums(xp.cast(xp.log(chances), float), share)
        gap = xp.max(Z, axis=1) - xp.at_labels(Z, y)
        return xp.weighted_sums(gap - xp.log(xp.max(A, axis=1)), share)

    def error(self, A: Array, y: Array, share: Array) -> Array:
        """Return the derivative of the loss by the logits."""
        xp = device_of(A)
        dtype = xp.dtype_of(A)
        floored = xp.at_least(A, LEAST_FLOAT32 if dtype == np.float32 else 0)
        dZ = xp.less_one_at_labels(self._by_model(floored), y)
        dZ *= xp.cast(share, dtype)[:, None, :]
        return xp.reshape(dZ, A.shape)


Link = Sigmoid | Softmax


def link_for(n_classes: int) -> Link:
    return Sigmoid() if n_classes == 2 else Softmax(n_classes)
