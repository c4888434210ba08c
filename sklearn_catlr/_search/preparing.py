"""From what a search's ``fit`` is given to checked rows, labels and folds."""

from collections.abc import Iterable
from numbers import Integral
from typing import Protocol

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, check_cv

from .._classifier.checks import (
    check_features,
    check_labels,
    check_weights,
    require_finite_rows,
)
from .._classifier.classes import ClassWeight, encode, sorted_classes
from .._engine.memo import Memo
from .._support.arrays import MatrixLike, is_dask
from .fits import Setting
from .folds import Fold, Given, Samples, make_folds
from .scorers import Metadata

type Splits = int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]]


class Search(Protocol):
    cv: Splits
    n_jobs: int | None
    fit_intercept: bool
    class_weight: ClassWeight


def prepare(
    search: Search,
    X: MatrixLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    for_splitter: Metadata,
    needs_weights: bool,
) -> tuple[Setting, Samples, Given]:
    """The search also learns the features' number and names."""
    if is_dask(X):
        raise TypeError("The search needs X in memory: pass a sample, X[:n].compute().")
    rows = check_features(search, X, reset=True)
    require_finite_rows(rows)
    labels = check_labels(y, rows.shape)
    weights = check_weights(sample_weight, len(labels))
    classes = sorted_classes(labels)
    samples = Samples(classes, encode(labels, classes), weights, search.class_weight)
    largest = int(np.bincount(samples.y).max())
    if isinstance(search.cv, Integral) and 1 < largest < int(search.cv):
        raise ValueError(
            f"No class has enough rows for n_splits={search.cv}: the largest has "
            f"{largest}. Set cv={largest}."
        )
    splitter = check_cv(search.cv, labels, classifier=True)
    given = Given.of(X, y, rows, labels)
    folds = make_folds(splitter.split(*given, **for_splitter), samples)
    n_jobs = effective_n_jobs(search.n_jobs)
    everything = np.arange(len(labels))
    whole = Fold(len(folds), everything, everything[:0], samples)
    setting = Setting(
        rows, folds, whole, search.fit_intercept, n_jobs, needs_weights, Memo()
    )
    return setting, samples, given
