"""Checks on the classifiers' data, with errors that give the remedy."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.validation import validate_data

from .._support.arrays import (
    DENSE_TYPES,
    FLOATS,
    Matrix,
    MatrixLike,
    is_dask,
    with_known_rows,
)
from .._support.devices import dtype_of, extremes_of, fetched, is_foreign
from .._support.dispatch import as_numpy, workable


def check_features(estimator: BaseEstimator, X: MatrixLike, *, reset: bool) -> Matrix:
    """Return X as rows of floats or bytes: an array of any library, or CSR.

    NaN and infinity are not looked for, as that would cost as much as a step. They
    show in the results, and `explain_non_finite` then names them.
    """
    X = X if type(X) is np.ndarray else workable(X)
    if (
        type(X) is np.ndarray
        and X.dtype in DENSE_TYPES
        and X.ndim == 2
        and X.size
        and (reset or X.shape[1] == getattr(estimator, "n_features_in_", None))
        and not hasattr(estimator, "feature_names_in_")
    ):
        estimator.n_features_in_ = X.shape[1]
        return X  # the checks below take longer than a prediction, or a short fit
    if isinstance(X, list | tuple) and len(X) and is_foreign(X[0]):
        X = [as_numpy(row) for row in X]
    first = X[0] if isinstance(X, list | tuple) and len(X) else 0
    if getattr(X, "ndim", 0) > 2 or np.ndim(first) > 1 or isinstance(first, str):
        raise ValueError(
            "X must have one row of numbers per sample. For images, put an "
            "ImageFlattener first: make_pipeline(ImageFlattener(), classifier)."
        )
    if is_dask(X) or is_foreign(X):
        rows = with_known_rows(X) if is_dask(X) else X
        dtype = dtype_of(rows)
        if rows.ndim != 2 or 0 in rows.shape or dtype.kind not in "biuf":
            raise ValueError(
                f"X must be a 2-D array of numbers, got {dtype} of {tuple(rows.shape)}."
            )
        named = X.columns.to_frame().T if hasattr(X, "columns") else rows
        validate_data(estimator, named, reset=reset, skip_check_array=True)
        return rows
    return validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype=FLOATS if sparse.issparse(X) else DENSE_TYPES,
        ensure_all_finite=False,
    )


def require_finite_rows(X: Matrix) -> None:
    if not (is_dask(X) or is_foreign(X)):
        with np.errstate(all="ignore"):
            assert_all_finite(X, input_name="X")
    elif not np.isfinite(extremes_of(X)).all():
        raise ValueError("Input X contains NaN or infinity.")


def explain_non_finite(X: Matrix, otherwise: str) -> ValueError:
    """Return the error for results that are not finite, or raise X's own."""
    require_finite_rows(X)
    return ValueError(otherwise)


def check_labels(y: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray:
    """Return 1-D labels for an X of this shape."""
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    labels = np.asarray(fetched(y))
    if labels.ndim == 2 and labels.shape[1] > 1:
        if len(labels) == 1:
            transpose = ", and X.T" if labels.size == shape[1] != shape[0] else ""
            raise ValueError(
                f"y has the course's shape {labels.shape}: pass y.ravel(){transpose}."
            )
        raise ValueError(
            f"y has shape {labels.shape}, but must hold one label per sample. "
            "If it is one-hot, pass y.argmax(axis=1)."
        )
    if labels.ndim != 1:
        labels = column_or_1d(labels, warn=True)
    if len(labels) != shape[0]:
        hint = " If its samples are columns, pass X.T." * (len(labels) == shape[1])
        raise ValueError(
            f"Inconsistent numbers of samples: y has {len(labels)} labels and X has "
            f"shape {shape}.{hint}"
        )
    if labels.dtype.kind == "f":
        assert_all_finite(labels, input_name="y")
    if labels.dtype.kind == "c" or (labels.dtype.kind == "f" and (labels % 1).any()):
        raise ValueError("Unknown label type: continuous. y must hold classes.")
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        raise ValueError(
            "Unknown label type: y holds objects other than strings. Drop any rows "
            "whose label is missing, and convert y to strings or to a numeric dtype."
        )
    return labels


def check_weights(sample_weight: ArrayLike | None, n_samples: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_samples)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_samples, sample_weight)
    weights = check_array(
        fetched(sample_weight),
        ensure_2d=False,
        dtype=np.float64,
        input_name="sample_weight",
    )
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, not {(n_samples,)}."
        )
    if weights.min() < 0 or not 0 < weights.max() < 1e300 / n_samples:
        raise ValueError("Sample weights must be finite, >= 0, and not all zero.")
    return weights
