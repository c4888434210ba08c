"""A model's scores, and whether they beat the best constant answer."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support, recall_score

from ..io import ImageDataset

SIGNIFICANCE = 0.05


class Verdict(Enum):
    BETTER = auto()
    WITHIN_LUCK = auto()
    NO_BETTER = auto()
    TOO_FEW = auto()  # no mistakes, yet within luck
    ONE_CLASS = auto()


class Score(NamedTuple):
    truth: np.ndarray
    predicted: np.ndarray
    groups: np.ndarray | None = None  # of images that are right or wrong together

    @classmethod
    def of(
        cls,
        truth: np.ndarray,
        chances: np.ndarray,
        classes: np.ndarray,
        groups: np.ndarray | None = None,
    ) -> Score:
        return cls(truth, classes[chances.argmax(axis=1)], groups)

    def _as_trials(self) -> tuple[int, int]:
        """Return the right answers, and the count, of independent images as telling."""
        count = len(self.truth)
        if self.groups is not None:  # Kish's effective size
            count = round(
                count**2 / np.sum(np.unique(self.groups, return_counts=True)[1] ** 2)
            )
        return round(self.accuracy * count), count

    def interval(self) -> tuple[float, float]:
        """Return Wilson's interval for the accuracy."""
        return binomtest(*self._as_trials()).proportion_ci(1 - SIGNIFICANCE, "wilson")

    def by_class(self) -> Iterator[tuple[object, int, float, float]]:
        """Yield each class's name, count, recall and precision, which may be NaN."""
        names = np.union1d(self.truth, self.predicted)
        precisions, recalls, _, counts = precision_recall_fscore_support(
            self.truth, self.predicted, labels=names, average=None, zero_division=np.nan
        )
        return zip(names, map(int, counts), recalls, precisions, strict=True)

    @property
    def n_right(self) -> int:
        return int(np.sum(self.truth == self.predicted))

    @property
    def accuracy(self) -> float:
        return self.n_right / len(self.truth)

    @property
    def balanced_accuracy(self) -> float:
        # `balanced_accuracy_score` is the same, but warns of classes that are absent.
        present = np.unique(self.truth)
        return recall_score(self.truth, self.predicted, labels=present, average="macro")

    def of_best_constant(self) -> Score:
        labels, counts = np.unique(self.truth, return_counts=True)
        return Score(
            self.truth, np.full(len(self.truth), labels[counts.argmax()]), self.groups
        )

    def verdict(self) -> Verdict:
        constant = self.of_best_constant().accuracy
        if constant == 1:
            return Verdict.ONE_CLASS
        if self.accuracy <= constant:
            return Verdict.NO_BETTER
        luck = binomtest(*self._as_trials(), constant, "greater").pvalue
        if luck <= SIGNIFICANCE:
            return Verdict.BETTER
        return Verdict.TOO_FEW if self.accuracy == 1 else Verdict.WITHIN_LUCK


class Tested(NamedTuple):
    data: ImageDataset
    probabilities: np.ndarray
    score: Score
