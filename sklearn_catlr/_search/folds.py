"""A search's folds. Each is a sample weight that is zero on its held-out rows."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import _safe_indexing

from .._classifier.classes import ClassWeight, WeightedClasses, weigh_classes
from .._support.arrays import Matrix, MatrixLike
from .._support.devices import device_of, fetched, is_foreign

# A fold is fitted on a copy of its rows if they are this few, and it leaves this many.
FEW_ROWS_SHARE, MANY_LEFT_OUT = 1 / 3, 1000
MOST_UNLEARNT = 0.5


def rows_of(X: MatrixLike, rows: np.ndarray) -> Matrix:
    return device_of(X).pick(X, rows) if is_foreign(X) else _safe_indexing(X, rows)


class Given(NamedTuple):
    """The data as splitters and scorers get it, with a table's names and index."""

    X: MatrixLike
    y: ArrayLike

    @classmethod
    def of(cls, X: MatrixLike, y: ArrayLike, rows: Matrix, labels: np.ndarray) -> Given:
        is_series = hasattr(y, "iloc") and np.ndim(y) == 1
        return cls(X if hasattr(X, "columns") else rows, y if is_series else labels)


class Samples(NamedTuple):
    classes: np.ndarray
    y: np.ndarray  # indices into the classes
    weights: np.ndarray
    class_weight: ClassWeight


class Fold:
    """One split. It keeps no training rows if they are just the others.

    So leaving one row out at a time takes memory by the rows, not by their square.

    Attributes
    ----------
    own_rows : ndarray or None
        Those that it trains on, if they are too few to share passes over all of ``X``.
    """

    def __init__(
        self, number: int, train: np.ndarray, test: np.ndarray, samples: Samples
    ) -> None:
        self.number, self.test, self._samples = number, test, samples
        self._train: np.ndarray | None = None
        if not np.array_equal(
            np.bincount(train, minlength=len(samples.y)), self._times_drawn()
        ):
            self._train = train
        n, self.own_rows = len(samples.y), None
        if len(train) <= min(FEW_ROWS_SHARE * n, n - MANY_LEFT_OUT):
            self.own_rows = np.unique(train)
        if not samples.weights[train].any():
            raise ValueError(
                f"Fold {number} cannot be fitted: its rows have no weight."
            )
        self.weighted = WeightedClasses.of(
            samples.y, self.weights(), len(samples.classes)
        )

    def _times_drawn(self) -> np.ndarray:
        if self._train is not None:
            return np.bincount(self._train, minlength=len(self._samples.y))
        times = np.ones(len(self._samples.y), int)
        times[self.test] = 0
        return times

    def weights(self) -> np.ndarray:
        classes, y, weights, class_weight = self._samples
        return weigh_classes(class_weight, classes, y, weights * self._times_drawn())

    def targets(self) -> np.ndarray:
        return self.weighted.targets(self._samples.y)


def _check_overlap(folds: list[Fold], samples: Samples) -> None:
    """Warn if the scores rest on classes that no fit could have learnt."""
    unlearnt = held_out = 0.0
    for fold in folds:
        weights = samples.weights[fold.test]
        unlearnt += weights @ ~np.take(fold.weighted.mask, samples.y[fold.test])
        held_out += weights.sum()
    if unlearnt > MOST_UNLEARNT * held_out:
        message = (
            f"{unlearnt / held_out:.0%} of the held-out rows are of classes that their "
            "fold never trains on, so the scores say little. If the rows are sorted by "
            "class, shuffle or stratify the folds."
        )
        warnings.warn(message, stacklevel=7)


def make_folds(
    splits: Iterable[tuple[np.ndarray, np.ndarray]], samples: Samples
) -> list[Fold]:
    index = np.arange(len(samples.y))

    def rows(part: np.ndarray) -> np.ndarray:  # which may be a mask, a list or a tuple
        return index[list(part) if isinstance(part, tuple) else fetched(part)]

    folds = [
        Fold(number, rows(train), rows(test), samples)
        for number, (train, test) in enumerate(splits)
    ]
    if not folds:
        raise ValueError("cv gave no splits. Was it an iterator, already used?")
    if empty := [fold.number for fold in folds if not len(fold.test)]:
        raise ValueError(f"Fold {empty[0]} cannot be scored: it holds out no rows.")
    _check_overlap(folds, samples)
    return folds
