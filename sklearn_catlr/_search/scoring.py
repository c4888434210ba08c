"""Scoring a search's fitted weights on held-out rows, as GridSearchCV would."""

import warnings
from itertools import groupby
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import validate_data

from .._classifier.predictions import class_indices
from .grid import Fitted


class HeldOut:
    """The data of a search, and the rows that each fold holds out.

    ``scorer`` is None for accuracy, which is computed for many candidates at once.
    """

    def __init__(
        self,
        X: Any,
        original_X: Any,
        labels: np.ndarray,
        weights: np.ndarray | None,
        tests: list[np.ndarray],
        scorer: Any,
        candidates: list[Any],
    ) -> None:
        self._X, self._labels, self._tests = X, labels, tests
        # A scorer may need a table's column names.
        self._scorer_X = original_X if hasattr(original_X, "columns") else X
        self._scorer, self._candidates, self._weights = scorer, candidates, weights
        if scorer is not None and get_config()["enable_metadata_routing"]:
            routing = get_routing_for_object(scorer)
            if not routing.consumes("score", ["sample_weight"]):
                self._weights = None
        self.scores = np.full((len(candidates), len(tests)), np.nan)

    def score(self, fitted: list[Fitted]) -> None:
        largest = np.finfo(self._X.dtype).max
        finite = (fit for fit in fitted if np.abs(fit.weights).max() < largest)
        for number, group in groupby(finite, lambda fit: fit.fold.number):
            fits, test = list(group), self._tests[number]
            weights = None if self._weights is None else self._weights[test]
            method = self._accuracies if self._scorer is None else self._by_scorer
            scores = method(fits, test, weights)
            self.scores[[fit.candidate for fit in fits], number] = scores

    @np.errstate(all="ignore")  # what goes wrong here ends as a NaN score
    def _accuracies(self, fits: list[Fitted], test: np.ndarray, weights: Any) -> Any:
        X, labels, classes = self._X[test], self._labels[test], fits[0].fold.classes
        weights = np.ones(len(test)) if weights is None else weights
        step = max(1, 2**22 // (len(test) * len(classes)))
        scores = []
        for start in range(0, len(fits), step):
            W = np.array([fit.weights for fit in fits[start : start + step]])
            flat = W.reshape(-1, W.shape[2])
            Z = flat[:, :-1] @ X.T + flat[:, -1:]
            for logits in Z.reshape(*W.shape[:2], -1):
                right = (classes[class_indices(logits)] == labels) * weights
                finite = np.isfinite(logits).all()
                scores.append(right.sum() / weights.sum() if finite else np.nan)
        return scores

    def _by_scorer(self, fits: list[Fitted], test: np.ndarray, weights: Any) -> Any:
        X, labels = _safe_indexing(self._scorer_X, test), self._labels[test]
        scores = np.full(len(fits), np.nan)
        for index, fit in enumerate(fits):
            try:
                scores[index] = self._call_scorer(self._model(fit), X, labels, weights)
            except Exception as error:
                warnings.warn(f"Scoring failed, and gives NaN: {error!r}", stacklevel=1)
        return scores

    def _model(self, fit: Fitted) -> Any:
        model = clone(self._candidates[fit.candidate])
        vars(model).update(model._attributes(fit.weights, self._X.dtype))
        model.classes_ = fit.fold.classes
        validate_data(model, self._scorer_X, skip_check_array=True)
        return model

    def _call_scorer(self, model: Any, X: Any, y: np.ndarray, weights: Any) -> float:
        if weights is not None:
            try:
                return self._scorer(model, X, y, sample_weight=weights)
            except TypeError as error:
                if "sample_weight" not in str(error):
                    raise
                message = "The scorer takes no sample_weight, so scores are unweighted."
                warnings.warn(message, stacklevel=1)
        return self._scorer(model, X, y)


def results_table(params: list[dict[str, Any]], scores: np.ndarray) -> dict[str, Any]:
    """Return ``cv_results_``. Candidates with a missing score share the last rank."""
    results: dict[str, Any] = {}
    for name in params[0]:
        values = [candidate[name] for candidate in params]
        dtype = object if "auto" in values else None
        results[f"param_{name}"] = np.ma.MaskedArray(values, mask=False, dtype=dtype)
    results["params"] = params
    for number, column in enumerate(scores.T):
        results[f"split{number}_test_score"] = column
    means = results["mean_test_score"] = scores.mean(axis=1)
    results["std_test_score"] = scores.std(axis=1)
    ranks = rankdata(-np.where(np.isnan(means), -np.inf, means), method="min")
    results["rank_test_score"] = ranks.astype(np.int32)
    return results
