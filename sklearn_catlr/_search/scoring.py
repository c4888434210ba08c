"""Scoring a search's fitted weights on held-out rows, as GridSearchCV would."""

import inspect
import warnings
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import validate_data

from .._classifier import GDLogisticRegression
from .._classifier.predictions import class_indices, fitted_attributes
from .._engine.data.blocks import linear
from .._support.arrays import Matrix, MatrixLike
from .folds import Fold, Samples
from .grid import Fitted

Scorer = Callable[..., float]

LOGITS_AT_ONCE = 2**22


def takes_weights(scorer: Scorer) -> bool:
    routing = get_routing_for_object(scorer)
    if get_config()["enable_metadata_routing"]:
        return bool(routing.consumes("score", ["sample_weight"]))
    if hasattr(scorer, "set_score_request"):  # made by scikit-learn, around a metric
        return "sample_weight" in routing.score.requests
    return "sample_weight" in inspect.signature(scorer).parameters


class HeldOut:
    """The data of a search, and its candidates' scores on each fold.

    ``scorer`` is None for accuracy, which is computed for many candidates at once.
    """

    def __init__(
        self,
        X: Matrix,
        original_X: MatrixLike,
        samples: Samples,
        is_weighted: bool,
        scorer: Scorer | None,
    ) -> None:
        self._X, self._samples, self._scorer = X, samples, scorer
        # A scorer may need a table's column names.
        self._scorer_X = original_X if hasattr(original_X, "columns") else X
        self._is_weighted = is_weighted and (scorer is None or takes_weights(scorer))
        if (
            is_weighted
            and not self._is_weighted
            and not get_config()["enable_metadata_routing"]
        ):
            message = "The scorer takes no sample_weight, so scores are unweighted."
            warnings.warn(message, stacklevel=5)

    def scores(
        self, fitted: list[Fitted], models: list[GDLogisticRegression]
    ) -> np.ndarray:
        """Return each fit's score, or NaN. ``models`` are the unfitted candidates."""
        scores, largest = np.full(len(fitted), np.nan), np.finfo(self._X.dtype).max
        by_fold: dict[Fold, list[int]] = defaultdict(list)
        for place, fit in enumerate(fitted):
            if np.abs(fit.weights).max() < largest:
                by_fold[fit.fold].append(place)
        for fold, places in by_fold.items():
            fits = [fitted[place] for place in places]
            if self._scorer is None:
                scores[places] = self._accuracies(fits, fold.test)
            else:
                X = _safe_indexing(self._scorer_X, fold.test)
                scores[places] = [
                    self._by_scorer(
                        self._scorer, self._model(fit, models), X, fold.test
                    )
                    for fit in fits
                ]
        return scores

    @np.errstate(all="ignore")  # what goes wrong here ends as a NaN score
    def _accuracies(self, fits: list[Fitted], test: np.ndarray) -> list[float]:
        X, y, weights = (
            self._X[test],
            self._samples.y[test],
            self._samples.weights[test],
        )
        step = max(1, LOGITS_AT_ONCE // (len(test) * len(self._samples.classes)))
        scores = []
        for start in range(0, len(fits), step):
            W = np.array([fit.weights for fit in fits[start : start + step]])
            flat = W.reshape(-1, W.shape[2])
            for Z in linear(X, flat[:, :-1], flat[:, -1]).reshape(*W.shape[:2], -1):
                right = (class_indices(Z) == y) * weights
                scores.append(
                    right.sum() / weights.sum() if np.isfinite(Z).all() else np.nan
                )
        return scores

    def _model(
        self, fit: Fitted, models: list[GDLogisticRegression]
    ) -> GDLogisticRegression:
        model = clone(models[fit.candidate])
        vars(model).update(fitted_attributes(fit.weights, self._X.dtype.type))
        model.classes_ = self._samples.classes
        validate_data(model, self._scorer_X, skip_check_array=True)
        return model

    def _by_scorer(
        self,
        scorer: Scorer,
        model: GDLogisticRegression,
        X: MatrixLike,
        test: np.ndarray,
    ) -> float:
        classes, y, weights, _ = self._samples
        weighting = {"sample_weight": weights[test]} if self._is_weighted else {}
        try:
            try:
                return scorer(model, X, classes[y[test]], **weighting)
            except ValueError:
                absent = np.setdiff1d(np.arange(len(classes)), y[test])
                if not len(absent):
                    raise
                return self._against_all_classes(scorer, model, test, absent)
        except Exception as error:
            warnings.warn(f"Scoring failed, and gives NaN: {error!r}", stacklevel=1)
            return np.nan

    def _against_all_classes(
        self,
        scorer: Scorer,
        model: GDLogisticRegression,
        test: np.ndarray,
        absent: np.ndarray,
    ) -> float:
        """Score with a weightless row of each absent class, which log loss needs."""
        classes, y, weights, _ = self._samples
        own = weights[test] if self._is_weighted else np.ones(len(test))
        X = _safe_indexing(
            self._scorer_X, np.append(test, test[:1].repeat(len(absent)))
        )
        labels = classes[np.append(y[test], absent)]
        return scorer(model, X, labels, sample_weight=np.pad(own, (0, len(absent))))
