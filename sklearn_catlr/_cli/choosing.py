"""Splitting a training set, and choosing ``alpha`` on it."""

from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from .._search import GDLogisticRegressionCV
from .data import memory_budget

N_FOLDS = 5
SEARCH_VALUES = 6e7  # alpha is chosen on a sample of this many values x classes


def deal(labels: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Deal each class's images into folds at random, keeping copies together."""
    _, first, image_of = np.unique(copies, return_index=True, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(first))
    order = order[np.argsort(labels[first][order], kind="stable")]
    folds = np.empty(len(first), int)
    folds[order] = np.arange(len(first)) % N_FOLDS
    return folds[image_of]


def _log_likelihood(model: Any, X: np.ndarray, labels: np.ndarray) -> float:
    """Score as "neg_log_loss" does, but also on a fold that lacks a class."""
    is_true = labels[:, None] == model.classes_
    return model.predict_log_proba(X)[is_true].mean()


def choose_alpha(X: Any, labels: np.ndarray, copies: np.ndarray, rows: Any) -> float:
    """Cross-validate on ``rows``, or on a sample of them that has every class."""
    rng = np.random.default_rng(0)
    classes = np.unique(labels[rows])
    values = min(SEARCH_VALUES / len(classes), memory_budget() / 8)
    wanted = max(2000, values / X.shape[1])
    kept = []
    for label in classes:
        own = rng.permutation(rows[labels[rows] == label])
        kept.append(own[: max(2 * N_FOLDS, int(len(own) * wanted / len(rows)))])
    sample = np.sort(np.concatenate(kept))
    folds = PredefinedSplit(deal(labels[sample], copies[sample]))
    # Accuracy often ties on a few photos, and then says nothing about confidence.
    search = GDLogisticRegressionCV(cv=folds, scoring=_log_likelihood)
    search.fit(np.asarray(X[sample]), labels[sample])
    return search.best_params_["alpha"]
