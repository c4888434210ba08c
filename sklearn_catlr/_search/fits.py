"""What a search fits, and what it gets back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._engine.memo import Memo
from .._engine.objective import Objective
from .._engine.optimize import Report
from .._engine.solve import make_objective
from .._support.arrays import Matrix
from .folds import Fold, rows_of


class Candidate(NamedTuple):
    number: int
    rate: float | str
    n_steps: int
    alpha: float
    l1_ratio: float


class Fitted(NamedTuple):
    fold: Fold
    candidate: int
    weights: np.ndarray  # for every class
    costs: np.ndarray  # before each step
    sound: bool  # whether a lone fit would have ended with no warning
    rows: Matrix | None  # a smaller stand-in for X, if the weights are for that


Task = Callable[[Report], list[Fitted]]  # the report is its way to be interrupted


class Setting(NamedTuple):
    """What all the fits of a search have in common."""

    X: Matrix
    folds: list[Fold]
    whole: Fold  # with no rows held out
    fit_intercept: bool
    n_jobs: int
    needs_weights: bool  # on X itself, as a scorer is to be given a model
    memo: Memo

    def objective(
        self, folds: list[Fold], alpha: float | np.ndarray, l1_ratio: float | np.ndarray
    ) -> Objective:
        """Return one model for each of these folds, which are alike."""
        weights = np.array([fold.weights() for fold in folds])
        targets, n_classes = folds[0].targets(), folds[0].weighted.number
        X = self.X
        if (own := folds[0].own_rows) is not None:
            X, targets, weights = rows_of(X, own), targets[own], weights[:, own]
        return make_objective(
            X,
            targets,
            n_classes,
            weights,
            alpha,
            self.fit_intercept,
            l1_ratio,
            self.memo,
        )

    def folds_alike(self) -> list[list[Fold]]:
        """Group the folds by their rows and classes. Only those can share work."""
        groups: dict[object, list[Fold]] = {}
        for fold in self.folds:
            key = fold.weighted if fold.own_rows is None else fold
            groups.setdefault(key, []).append(fold)
        return list(groups.values())
