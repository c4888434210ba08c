"""Predictions from fitted weights, shared by both classifiers."""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags

from .._engine.data.blocks import linear
from .._engine.data.on_device import DeviceBlock
from .._engine.links import link_for
from .._engine.threads import blas_for
from .._support.arrays import Dense, Matrix, MatrixLike, is_dask
from .._support.devices import HOST, Array, Host, device_of, fetched, product_type
from .._support.dispatch import OnDevices, answering_device
from .checks import check_features, explain_non_finite

# An intercept beyond this cancels an offset in X, which float32 would blur.
LARGEST_FLOAT32_INTERCEPT = 1e3
TYPICAL_ROWS = 5  # whose median stands for all


def fitted_attributes(
    weights: np.ndarray, dtype: type, device: Host = HOST
) -> dict[str, Array]:
    w, b = weights[:, :-1], weights[:, -1]
    if np.abs(b).max() > LARGEST_FLOAT32_INTERCEPT:
        dtype = np.float64
    return {
        "coef_": device.put(w.astype(dtype)),
        "intercept_": device.put(b.astype(dtype)),
    }


def term_size(weights: np.ndarray, X: Matrix) -> float:
    """Return the summed sizes of a typical logit's terms, which may cancel in it."""
    if not isinstance(X, np.ndarray):
        return 0.0
    rows = np.abs(X[:: len(X) // TYPICAL_ROWS + 1])
    sizes = np.sort((np.abs(weights[:, :-1]) @ rows.T).max(axis=0))
    return float(sizes[len(sizes) // 2])


def unchecked_logits(X: Matrix, coef: Array, intercept: Array) -> Array:
    """Return the logits where ``X`` is. The weights are there too, or in NumPy."""
    if (xp := device_of(X)) is HOST:
        with blas_for(X.size * coef.shape[0]):
            return linear(X, coef, intercept, has_threads=True)
    dtype = np.promote_types(product_type(X), product_type(coef))
    weights = xp.concat(
        (xp.cast(coef, dtype), xp.cast(intercept, dtype)[:, None]), axis=1
    )
    return DeviceBlock(X).logits_in(weights, dtype)


@np.errstate(all="ignore")
def logits(X: Matrix, coef: Array, intercept: Array) -> Array:
    Z = unchecked_logits(X, coef, intercept)
    if not is_finite(Z):
        raise explain_non_finite(X, "X holds values so large that the logits overflow.")
    return Z


def is_finite(Z: Array) -> bool:
    xp = device_of(Z)
    return bool(np.isfinite(Z).all() if xp is HOST else xp.all(xp.isfinite(Z)))


def class_indices(Z: Array) -> np.ndarray:
    """Return each sample's winning class; a tie goes to the first."""
    xp = device_of(Z)
    if Z.shape[0] == 1:
        return xp.fetch(Z[0, :] > 0).astype(np.intp)
    return xp.fetch(xp.argmax(Z, axis=0))


def _scores(Z: Array) -> Array:
    return Z[0, :] if Z.shape[0] == 1 else Z.T


def _probabilities(Z: Array) -> Array:
    activate = link_for(max(2, Z.shape[0])).activate
    return activate(device_of(Z).concat((-Z, Z)) if Z.shape[0] == 1 else Z).T


def log_probabilities(Z: Array) -> Array:
    xp = device_of(Z)
    if Z.shape[0] == 1:
        return -xp.logaddexp(xp.zeros_like(Z), xp.concat((Z, -Z))).T
    shifted = Z - xp.max(Z, axis=0)
    return (shifted - xp.log(xp.sum(xp.exp(shifted), axis=0))).T


class LinearClassifier(ClassifierMixin, OnDevices):
    """A classifier with ``coef_``, ``intercept_`` and ``classes_``."""

    coef_: np.ndarray
    intercept_: np.ndarray
    classes_: np.ndarray
    _answers_in_numpy = False  # even to an X that is on a device

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _answering_in_numpy(self) -> Self:
        """Return a copy for scorers, as many metrics take only NumPy's arrays."""
        twin = copy(self)
        twin._answers_in_numpy = True
        return twin

    def _answer(self, answer: Array, X: MatrixLike, method: str) -> Array:
        if type(X) is np.ndarray or self._answers_in_numpy:
            return fetched(answer)
        device = answering_device(X)
        return device.put_labels(answer) if method == "predict" else device.put(answer)

    def _labels(self, Z: Array) -> np.ndarray:
        return fetched(self.classes_)[class_indices(Z)]

    def _from_logits(
        self, X: MatrixLike, finish: Callable[[Array], Array], method: str
    ) -> Dense:
        if not hasattr(self, "coef_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet.")
        self._require_device(self.coef_, X, method)
        rows = check_features(self, X, reset=False)
        coef, intercept = self.coef_, self.intercept_
        if type(coef) is not np.ndarray and device_of(coef) is not device_of(rows):
            coef, intercept = fetched(coef), fetched(intercept)
        if type(coef) is np.ndarray:  # a user may have set a number, or a flat row
            coef, intercept = np.atleast_2d(coef), np.atleast_1d(intercept)
        if not is_dask(rows):
            return self._answer(finish(logits(rows, coef, intercept)), X, method)

        def on_block(block: np.ndarray) -> np.ndarray:
            return finish(logits(block, coef, intercept))

        sample = on_block(np.zeros((1, rows.shape[1]), rows.dtype))
        return rows.map_blocks(
            on_block,
            chunks=(rows.chunks[0], *sample.shape[1:]),
            drop_axis=1 if sample.ndim == 1 else None,
            meta=sample[:0],
        )

    def decision_function(self, X: MatrixLike) -> np.ndarray:
        """Return the logits. Like the other predictions, lazy if ``X`` is a Dask array.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        logits : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, the log-odds of ``classes_[1]``.
        """
        return self._from_logits(X, _scores, "decision_function")

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Return the likeliest class of each row. A tie goes to the earlier class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        return self._from_logits(X, self._labels, "predict")

    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """Return the probability of each class, in the order of ``classes_``.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        return self._from_logits(X, _probabilities, "predict_proba")

    def predict_log_proba(self, X: MatrixLike) -> np.ndarray:
        """Return log-probabilities, which stay finite where probabilities round to 0.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
        """
        return self._from_logits(X, log_probabilities, "predict_log_proba")

    def score(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        accuracy : float
        """
        true, predicted, weights = (
            each.compute() if is_dask(each) else fetched(each)
            for each in (y, self.predict(X), sample_weight)
        )
        return accuracy_score(true, predicted, sample_weight=weights)
