"""Training on labelled images, and scoring on others that played no part in it."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from .._classifier import GDLogisticRegression
from .._embedder import ImageEmbedder
from .._embedder.familiar import Familiar
from .._support.bars import waiting
from .alpha import choose_alpha
from .damage import subset
from .predicting import probabilities
from .preparing import Prepared
from .scores import Score, Tested
from .splits import deal

MOST_OUT_OF_FOLD = 2000  # images: a fifth of more says enough


@dataclass(frozen=True)
class Fitting:
    learning_rate: float | None = None  # None descends to the optimum
    iterations: int = 2000
    alpha: float | None = None  # None is chosen, or at a fixed rate is 0
    balanced: bool = False

    @property
    def chooses_alpha(self) -> bool:
        return self.alpha is None and not self.learning_rate

    def n_needed(self, holds_out: bool) -> int:
        """Return how many distinct images each class must have."""
        return 1 + holds_out + self.chooses_alpha


def require_enough(labels: np.ndarray, needed: int) -> None:
    names, counts = np.unique(labels, return_counts=True)
    if len(names) < 2:
        raise ValueError(f"Training needs two classes, but there is only {names[0]}.")
    if counts.min() < needed:
        raise ValueError(
            f'The class "{names[counts.argmin()]}" has {counts.min()} distinct images, '
            f"where fitting and scoring need {needed}."
        )


def _one_of_each(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return a label for each group that has it."""
    codes = np.unique(labels, return_inverse=True)[1]
    return labels[np.unique((codes, groups), axis=1, return_index=True)[1]]


def groups_to_split(data: Prepared, needed: int) -> np.ndarray:
    """Return the widest groups that leave every class enough of them."""
    labels, (exact, copies, alike) = (
        next(iter(data.sets.values())).labels,
        next(iter(data.groups.values())),
    )
    require_enough(_one_of_each(labels, exact), needed)
    groups = alike
    for narrower in (copies, exact):
        names, counts = np.unique(_one_of_each(labels, groups), return_counts=True)
        is_short = np.isin(labels, names[counts < needed])
        groups = np.where(is_short, groups.max() + 1 + narrower, groups)
    if is_short.any():
        message = f'The photos of "{labels[is_short][0]}" are nearly all copies of one'
        warnings.warn(f"{message} another, which flatters their score.", stacklevel=1)
    return groups


class Training:
    """The fits of one training set, on all its rows or with some held out."""

    def __init__(self, data: Prepared, fitting: Fitting, holds_out: bool) -> None:
        self._data, self._fitting = data, fitting
        self._train, self._X = (
            next(iter(data.sets.values())),
            next(iter(data.rows.values())),
        )
        self._labels = self._train.labels
        self.groups = groups_to_split(data, fitting.n_needed(holds_out))

    def fit(self, used: np.ndarray, alpha: float | None = None) -> GDLogisticRegression:
        """Fit on the ``used`` rows, from which alone any alpha is chosen."""
        fitting, weighting = (
            self._fitting,
            "balanced" if self._fitting.balanced else None,
        )
        if alpha is None and fitting.chooses_alpha:
            alpha = choose_alpha(
                self._X, self._labels, self.groups, np.flatnonzero(used), weighting
            )
        alpha = fitting.alpha if alpha is None else alpha
        model = GDLogisticRegression(
            fitting.learning_rate or "auto",
            fitting.iterations,
            alpha="auto" if alpha is None else alpha,
            class_weight=weighting,
        )
        with waiting("Fitting"):
            return model.fit(self._X, self._labels, None if used.all() else used)

    def pipeline(self, alpha: float | None = None) -> Pipeline:
        """Return the model of all the training images."""
        transformer = self._data.transformer
        if isinstance(transformer, ImageEmbedder):
            transformer._familiar = Familiar.of(self._X, self._labels)
        return make_pipeline(
            transformer, self.fit(np.ones(len(self._labels), bool), alpha)
        )

    def chances(self, model: GDLogisticRegression) -> np.ndarray:
        with waiting("Scoring"):
            return np.asarray(model.predict_proba(self._X))

    def held_out(self) -> tuple[Tested, float | None]:
        """Score every fold of a small set, or one of a large and return its alpha."""
        folds = deal(self._labels, self.groups)
        is_small = len(folds) <= MOST_OUT_OF_FOLD
        chances = np.zeros((len(folds), len(np.unique(self._labels))))
        for fold in np.unique(folds) if is_small else [0]:
            model = self.fit(folds != fold)
            chances[folds == fold] = self.chances(model)[folds == fold]
        rows = np.flatnonzero(is_small | (folds == 0))
        data = self._train if is_small else subset(self._train, rows)
        score = Score.of(data.labels, chances[rows], model.classes_, self.groups[rows])
        return Tested(data, chances[rows], score), None if is_small else model._alpha()

    def test(self, name: str, pipeline: Pipeline) -> Tested:
        data, rows = self._data.sets[name], self._data.rows.get(name)
        if rows is None:
            chances = probabilities(pipeline, data.images, "Testing")
        else:
            chances = np.asarray(pipeline[-1].predict_proba(rows))
        groups = self._data.groups[name].copies
        return Tested(
            data, chances, Score.of(data.labels, chances, pipeline.classes_, groups)
        )
