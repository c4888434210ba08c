"""A search's folds. Each is a sample weight that is zero on its held-out rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._classifier.classes import ClassWeight, WeightedClasses, weigh_classes
from .._support.devices import fetched


class Samples(NamedTuple):
    classes: np.ndarray
    y: np.ndarray  # indices into the classes
    weights: np.ndarray
    class_weight: ClassWeight


class Fold:
    """One split. It keeps no training rows if they are just the others.

    So leaving one row out at a time takes memory by the rows, not by their square.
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


def make_folds(
    splits: Iterable[tuple[np.ndarray, np.ndarray]], samples: Samples
) -> list[Fold]:
    index = np.arange(len(samples.y))  # a split may hold masks
    folds = [
        Fold(number, index[fetched(train)], index[fetched(test)], samples)
        for number, (train, test) in enumerate(splits)
    ]
    if not folds:
        raise ValueError("cv gave no splits. Was it an iterator, already used?")
    if empty := [fold.number for fold in folds if not len(fold.test)]:
        raise ValueError(f"Fold {empty[0]} cannot be scored: it holds out no rows.")
    return folds
