"""Scoring a search's fitted weights on held-out rows, as GridSearchCV would."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from .._classifier import GDLogisticRegression
from .._classifier.predictions import (
    class_indices,
    fitted_attributes,
    is_finite,
    log_probabilities,
    unchecked_logits,
)
from .._support.arrays import Matrix
from .._support.devices import Array, device_of, product_type
from .fits import Fitted
from .folds import Fold, Given, Samples, rows_of
from .panel import Panel, Scores
from .scorers import Judge

LOGITS_AT_ONCE = 2**22
CLOSE_ROWS = 2  # a product with this many rows takes less than copying one


def _is_right(Z: Array, y: np.ndarray, dtype: type) -> np.ndarray:
    return class_indices(Z) == y


def _log_chance(Z: Array, y: np.ndarray, dtype: type) -> np.ndarray:
    xp, by_class = device_of(Z), log_probabilities(Z).T
    logs = xp.fetch(xp.at_labels(by_class[None, ...], xp.put(y[None])))[0]
    return logs.clip(np.log(np.finfo(dtype).eps))  # as scikit-learn does


# The scorers that are a mean over rows, and are computed for many candidates at once.
IN_BULK = {"accuracy": _is_right, "neg_log_loss": _log_chance}


def is_in_bulk(judge: Judge) -> bool:
    return isinstance(judge.given, str) and judge.given in IN_BULK


def _holding(X: Matrix, rows: np.ndarray) -> tuple[Matrix, np.ndarray | None]:
    """Return a copy of these rows or, if they lie close, a view and their places."""
    if isinstance(X, np.ndarray) and np.ptp(rows) < CLOSE_ROWS * len(rows):
        return X[rows.min() : rows.max() + 1], rows - rows.min()
    return device_of(X).pick(X, rows), None


class HeldOut:
    """The data of a search, and its candidates' scores on each fold.

    ``samples`` has the weights of the scorers that are given by name.
    """

    def __init__(
        self,
        X: Matrix,
        given: Given,
        samples: Samples,
        judges: dict[str, Judge],
    ) -> None:
        self._X, self._samples, self.names = X, samples, list(judges)
        self._dtype: type = product_type(X)
        self._in_bulk = {
            name: IN_BULK[str(judge.given)]
            for name, judge in judges.items()
            if is_in_bulk(judge)
        }
        others = {n: j for n, j in judges.items() if n not in self._in_bulk}
        self._panel = Panel(others, given, samples)

    @property
    def failure(self) -> Exception | None:
        """The latest that a scorer raised."""
        return self._panel.failure

    def scores(
        self, fitted: list[Fitted], models: list[GDLogisticRegression]
    ) -> Iterator[tuple[Fitted, Scores]]:
        """Yield the fits that did not overflow. ``models`` are the candidates."""
        alike: dict[tuple[Fold, int], list[Fitted]] = defaultdict(list)
        for fit in fitted:
            if np.abs(fit.weights).max() < np.finfo(self._dtype).max:
                alike[fit.fold, id(fit.rows)].append(fit)
        for (fold, _), fits in alike.items():
            X = rows_of(self._panel.given.X, fold.test) if self._panel.judges else None
            for fit, scores in zip(fits, self._means(fits, fold.test), strict=True):
                if self._panel.judges:
                    scores |= self._panel.scores(self._model(fit, models), X, fold)
                yield fit, scores

    @np.errstate(all="ignore")  # what goes wrong here ends as a missing score
    def _means(self, fits: list[Fitted], test: np.ndarray) -> list[Scores]:
        if not self._in_bulk:
            return [{} for _ in fits]
        classes, y, weights, _ = self._samples
        rows = self._X if fits[0].rows is None else fits[0].rows
        (X, places), y, weights = _holding(rows, test), y[test], weights[test]
        step = max(1, LOGITS_AT_ONCE // (X.shape[0] * len(classes)))
        scores = []
        for start in range(0, len(fits), step):
            W = np.array([fit.weights for fit in fits[start : start + step]])
            flat = W.reshape(-1, W.shape[2])
            logits, k = unchecked_logits(X, flat[:, :-1], flat[:, -1]), W.shape[1]
            if places is not None:
                logits = logits[:, places]
            for Z in (logits[i : i + k, :] for i in range(0, len(flat), k)):
                measures = self._in_bulk if is_finite(Z) else {}
                scores.append(
                    {
                        name: (measure(Z, y, self._dtype) * weights).sum()
                        / weights.sum()
                        for name, measure in measures.items()
                    }
                )
        return scores

    def _model(
        self, fit: Fitted, models: list[GDLogisticRegression]
    ) -> GDLogisticRegression:
        model = clone(models[fit.candidate])
        vars(model).update(fitted_attributes(fit.weights, self._dtype))
        model.classes_ = self._samples.classes
        model.loss_curve_, model.n_iter_ = fit.costs, len(fit.costs)
        validate_data(model, self._panel.given.X, skip_check_array=True)
        return model._answering_in_numpy()
