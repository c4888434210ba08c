"""A model's scores, and whether they beat the best constant answer."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import recall_score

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

    def of_best_constant(self) -> "Score":
        labels, counts = np.unique(self.truth, return_counts=True)
        return Score(self.truth, np.full(len(self.truth), labels[counts.argmax()]))

    def verdict(self) -> Verdict:
        constant = self.of_best_constant().accuracy
        if constant == 1:
            return Verdict.ONE_CLASS
        if self.accuracy <= constant:
            return Verdict.NO_BETTER
        luck = binomtest(self.n_right, len(self.truth), constant, "greater").pvalue
        if luck <= SIGNIFICANCE:
            return Verdict.BETTER
        return Verdict.TOO_FEW if self.accuracy == 1 else Verdict.WITHIN_LUCK
