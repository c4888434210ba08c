"""The rows as seen by weights that are written as a combination of them.

Every gradient is a combination of rows of ``X``, so the weights never leave the span
of those rows and their start. Once the rows' inner products are known, a step costs
samples x samples whatever the number of features.
"""

import numpy as np
from scipy.linalg.blas import dsymv

from ..memo import Memo
from .gram import gram, times_rows, weights_from
from .products import FEW_OUTPUTS, product

CACHE_LINE = 8  # float64 values
HALF_PAYS = 256  # from this size, reading half of the matrix repays a slower call


def _aligned_square(size: int) -> np.ndarray:
    """Return zeros whose rows start on cache lines, which BLAS reads much faster."""
    buffer = np.zeros(size * size + CACHE_LINE)
    skip = -(buffer.ctypes.data // buffer.itemsize) % CACHE_LINE
    return buffer[skip : skip + size * size].reshape(size, size)


class SampleSpace:
    """Inputs to `propagate` whose weights are amounts of each row.

    The basis is the rows (each with a 1 for the intercept), then the starting weights,
    then a bare intercept. The additions behave as samples that carry no weight.

    Attributes
    ----------
    start : ndarray of shape (outputs, size of the basis)
        The starting weights, as amounts.
    products : ndarray of shape (size of the basis, size of the basis)
        The basis's inner products. Its first rows are the samples, as amounts see them.
    """

    def __init__(
        self, X: np.ndarray, start: np.ndarray, fit_intercept: bool, memo: Memo | None
    ) -> None:
        n, started = len(X), np.flatnonzero(start[:, :-1].any(axis=1))
        self._X, self._w0 = X, start[started, :-1]
        self._extra = extra = slice(n, n + len(started))
        size = extra.stop + 1
        if len(start) <= FEW_OUTPUTS:  # with more, BLAS repacks the matrix anyway
            size += -size % CACHE_LINE

        self._intercepts = np.zeros(size)
        self._intercepts[:n], self._intercepts[-1] = fit_intercept, 1
        products = _aligned_square(size)
        products[:n, :n] = gram(X, memo)
        if len(started):
            products[extra, :n] = times_rows(self._w0, X)
            products[:n, extra] = products[extra, :n].T
            products[extra, extra] = self._w0 @ self._w0.T
        products[self._intercepts > 0] += self._intercepts
        self.products = products
        self.reads_half = len(start) == 1 and size >= HALF_PAYS

        self.start = np.zeros((len(start), size))
        self.start[started, np.arange(extra.start, extra.stop)] = 1
        self.start[:, -1] = start[:, -1]

    def padded(self, by_sample: np.ndarray) -> np.ndarray:
        """Return labels or shares with zeros for the additions to the basis."""
        padded = np.zeros((len(by_sample), len(self._intercepts)), by_sample.dtype)
        padded[:, : len(self._X)] = by_sample
        return padded

    def logits(self, amounts: np.ndarray) -> np.ndarray:
        if self.reads_half:
            return dsymv(1.0, self.products.T, amounts[0], lower=1)[None]
        if len(amounts) == 1:  # even one more call would show in so short a step
            return amounts.dot(self.products)
        if amounts.flags.f_contiguous:
            return self.products.dot(amounts.T).T
        return product(amounts, self.products)

    def gradient(self, dZ: np.ndarray) -> np.ndarray:
        return dZ  # `dZ X` is the combination of rows with these amounts

    def without_intercept(self, amounts: np.ndarray, Z: np.ndarray) -> np.ndarray:
        """Return the amounts that make the same ``w`` and no ``b``."""
        w = amounts.copy()
        w[:, -1] -= Z[:, -1]  # the bare intercept's logit is b
        return w

    def squared_norms(self, w: np.ndarray, Z: np.ndarray) -> np.ndarray:
        """Return each row's ``|w|**2``, given `without_intercept` and the logits."""
        return np.vecdot(w, Z - Z[:, -1:] * self._intercepts)

    def on_products(self, amounts: np.ndarray) -> np.ndarray:
        """Return weights that give `products` the logits which these give ``X``."""
        return np.column_stack((amounts, np.zeros(len(amounts))))

    def to_weights(self, amounts: np.ndarray) -> np.ndarray:
        of_rows, b = amounts[:, : len(self._X)], amounts @ self._intercepts
        weights = weights_from(of_rows, self._X, b)
        if len(self._w0):
            weights[:, :-1] += amounts[:, self._extra] @ self._w0
        return weights
