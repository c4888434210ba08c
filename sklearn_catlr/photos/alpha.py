"""Choosing ``alpha`` by cross-validation, on as much of the data as is affordable."""

from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackContext, FitCallback
from sklearn.model_selection import PredefinedSplit

from .._classifier.classes import ClassWeight
from .._search import GDLogisticRegressionCV
from .._support.arrays import Dense, is_dask
from .._support.bars import waiting
from . import pixels
from .splits import N_FOLDS, deal

SEARCH_VALUES = 6e7  # alpha is chosen on a sample of this many values x classes
FEWEST_ROWS = 3500  # unless they do not fit in memory


class _Counter(FitCallback):
    """A scikit-learn callback that shows how many alphas have been tried."""

    def __init__(self, relabel: Callable[[str], None]) -> None:
        self._relabel = relabel

    def setup(self, estimator: BaseEstimator, context: CallbackContext) -> None:
        pass

    on_fit_task_begin = teardown = setup

    def on_fit_task_end(
        self, estimator: BaseEstimator, context: CallbackContext
    ) -> None:
        if context.parent is not None:
            self._relabel(f"Choosing alpha: {context.task_id + 1} tried")


def _sample(labels: np.ndarray, rows: np.ndarray, n_features: int) -> np.ndarray:
    """Return some of ``rows``, with every class among them."""
    rng = np.random.default_rng(0)
    classes = np.unique(labels[rows])
    fitting = pixels.memory_budget() / (pixels.FLOAT_BYTES * n_features)
    wanted = min(fitting, max(FEWEST_ROWS, SEARCH_VALUES / len(classes) / n_features))
    least_a_class = int(np.clip(fitting / len(classes), 2, 2 * N_FOLDS))
    kept = []
    for label in classes:
        own = rng.permutation(rows[labels[rows] == label])
        kept.append(own[: max(least_a_class, int(len(own) * wanted / len(rows)))])
    return np.sort(np.concatenate(kept))


def choose_alpha(
    X: Dense,
    labels: np.ndarray,
    groups: np.ndarray,
    rows: np.ndarray,
    class_weight: ClassWeight,
) -> float:
    """Cross-validate on ``rows``, keeping each group in one fold."""
    sample = _sample(labels, rows, X.shape[1])
    X = X if len(sample) == len(labels) else X[sample]
    folds = PredefinedSplit(deal(labels[sample], groups[sample]))
    search = GDLogisticRegressionCV(cv=folds, class_weight=class_weight)
    with waiting("Choosing alpha") as relabel:
        search.set_callbacks(_Counter(relabel))
        search.fit(X.compute() if is_dask(X) else X, labels[sample])
    return search.best_estimator_.alpha
