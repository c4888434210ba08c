"""Predictions from fitted weights, shared by both classifiers."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._engine.data.blocks import linear
from .._engine.links import link_for
from .._engine.threads import blas_for
from .._support.arrays import Dense, Matrix, MatrixLike, is_dask
from .checks import check_features, explain_non_finite

# An intercept beyond this cancels an offset in X, which float32 would blur.
LARGEST_FLOAT32_INTERCEPT = 1e3


def fitted_attributes(weights: np.ndarray, dtype: type) -> dict[str, np.ndarray]:
    w, b = weights[:, :-1], weights[:, -1]
    if np.abs(b).max() > LARGEST_FLOAT32_INTERCEPT:
        dtype = np.float64
    return {"coef_": w.astype(dtype), "intercept_": b.astype(dtype)}


@np.errstate(all="ignore")
def logits(X: Matrix, coef: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    with blas_for(X.size * len(coef)):
        Z = linear(X, coef, intercept)
    if not np.isfinite(Z).all():
        raise explain_non_finite(X, "X holds values so large that the logits overflow.")
    return Z


def class_indices(Z: np.ndarray) -> np.ndarray:
    """Return each sample's winning class; a tie goes to the first."""
    return (Z[0] > 0).astype(np.intp) if len(Z) == 1 else Z.argmax(axis=0)


def _scores(Z: np.ndarray) -> np.ndarray:
    return Z[0] if len(Z) == 1 else Z.T


def _probabilities(Z: np.ndarray) -> np.ndarray:
    activate = link_for(max(2, len(Z))).activate
    return activate(np.concatenate((-Z, Z)) if len(Z) == 1 else Z).T


def log_probabilities(Z: np.ndarray) -> np.ndarray:
    return (log_expit(np.concatenate((-Z, Z))) if len(Z) == 1 else log_softmax(Z, 0)).T


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """A classifier with ``coef_``, ``intercept_`` and ``classes_``."""

    coef_: np.ndarray
    intercept_: np.ndarray
    classes_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _from_logits(
        self, X: MatrixLike, finish: Callable[[np.ndarray], np.ndarray]
    ) -> Dense:
        if not hasattr(self, "coef_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet.")
        rows = check_features(self, X, reset=False)
        coef, intercept = self.coef_, self.intercept_
        if not is_dask(rows):
            return finish(logits(rows, coef, intercept))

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
        return self._from_logits(X, _scores)

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Return the likeliest class of each row. A tie goes to the earlier class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        return self._from_logits(X, lambda Z: self.classes_[class_indices(Z)])

    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """Return the probability of each class, in the order of ``classes_``.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        return self._from_logits(X, _probabilities)

    def predict_log_proba(self, X: MatrixLike) -> np.ndarray:
        """Return log-probabilities, which stay finite where probabilities round to 0.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
        """
        return self._from_logits(X, log_probabilities)
