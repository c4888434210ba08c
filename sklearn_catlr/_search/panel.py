"""Calling scikit-learn's scorers, or the user's, on a fold's held-out rows."""

import warnings
from collections.abc import Mapping, Set, Sized
from typing import cast

import numpy as np
from sklearn.utils import _safe_indexing

from .._classifier import GDLogisticRegression
from .._support.arrays import MatrixLike
from .folds import Fold, Given, Samples, rows_of
from .scorers import Judge, Metadata

Scores = dict[str, float]  # by the scorer's name; one that failed is missing

SLIGHT_WEIGHT, SAME_SCORE = 1e-9, 1e-3


def _length(value: object) -> int | None:
    if hasattr(value, "shape"):
        return next(iter(value.shape), None)
    is_column = isinstance(value, Sized) and not isinstance(value, str | Mapping | Set)
    return len(cast(Sized, value)) if is_column else None


def _by_name(score: float | Scores, name: str) -> Scores:
    scores = score if isinstance(score, dict) else {name: score}
    if any(np.ndim(each) or each is None for each in scores.values()):
        raise TypeError(f"A scorer must return a number, got {score!r}.")
    return scores


class Panel:
    """The scorers that take one model at a time.

    Attributes
    ----------
    failure : Exception or None
        The latest that one of them raised.
    """

    failure: Exception | None = None

    def __init__(
        self, judges: dict[str, Judge], given: Given, samples: Samples
    ) -> None:
        self.judges, self.given, self._samples = judges, given, samples

    def _of_rows(self, judge: Judge, rows: np.ndarray) -> Metadata:
        """Return its metadata, with these rows of whatever has a value for each."""
        n = len(self._samples.y)
        return {
            name: _safe_indexing(value, rows) if _length(value) == n else value
            for name, value in judge.metadata.items()
        }

    def scores(self, model: GDLogisticRegression, X: MatrixLike, fold: Fold) -> Scores:
        scores: Scores = {}
        for name in self.judges:
            try:
                scores |= self._by_scorer(name, model, X, fold)
            except Exception as error:
                self.failure = error
                warnings.warn(f"Scoring failed, and gives NaN: {error!r}", stacklevel=1)
        return scores

    def _by_scorer(
        self, name: str, model: GDLogisticRegression, X: MatrixLike, fold: Fold
    ) -> Scores:
        judge, (classes, y, *_), test = self.judges[name], self._samples, fold.test
        labels, metadata = rows_of(self.given.y, test), self._of_rows(judge, test)
        absent = np.setdiff1d(np.arange(len(classes)), y[test])
        cause = None
        try:
            scores = _by_name(judge.scorer(model, X, labels, **metadata), name)
        except ValueError as error:
            if not len(absent):
                raise
            scores, cause = self._with_every_class(name, model, test, absent), error
        if len(absent) and np.isnan(list(scores.values())).all():
            raise ValueError(
                f"Fold {fold.number} holds out no row of the class "
                f"{classes[absent].tolist()[0]!r}, and has no score without it. "
                "Stratify the folds, or use a scorer such as 'neg_log_loss'."
            ) from cause
        return scores

    def _with_every_class(
        self,
        name: str,
        model: GDLogisticRegression,
        test: np.ndarray,
        absent: np.ndarray,
    ) -> Scores:
        """Add a weightless row of each, as scorers of probabilities need them all.

        A score that hinges on those rows having no weight at all is left out.
        """
        judge, (classes, y, *_) = self.judges[name], self._samples
        rows = np.append(test, test[:1].repeat(len(absent)))
        X, labels = rows_of(self.given.X, rows), classes[np.append(y[test], absent)]
        metadata = self._of_rows(judge, rows)
        weights = np.array(metadata.get("sample_weight", np.ones(len(rows))), float)

        def scores_at(weight: float) -> Scores:
            weights[len(test) :] = weight
            metadata["sample_weight"] = weights
            return _by_name(judge.scorer(model, X, labels, **metadata), name)

        try:
            scores, nudged = scores_at(0), scores_at(SLIGHT_WEIGHT * weights.sum())
        except ValueError:
            return {}
        return {
            key: score
            for key, score in scores.items()
            if np.isclose(score, nudged[key], rtol=SAME_SCORE, atol=SAME_SCORE)
        }
