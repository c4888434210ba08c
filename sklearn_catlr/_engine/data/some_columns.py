"""A copy of some columns, which can tell how hard the loss pulls on all the others."""

import numpy as np

from ..links import Link
from .in_memory import InMemory
from .moments import NEGLIGIBLE_CURVATURE

SLOPES_AT_ONCE = 2**20  # each thread holds a few arrays of this size


class SomeColumns(InMemory):
    """``columns`` are in order."""

    def __init__(self, whole: InMemory, columns: np.ndarray) -> None:
        X = whole.rows.X.on_columns(columns)
        job = whole.job._replace(
            n_features=len(columns), n_stored=X.X.size, fortran=False, is_packed=False
        )
        super().__init__(job, whole.rows._replace(X=X))
        self._whole = whole

    def _errors(self, link: Link, weights: np.ndarray, is_centred: bool) -> np.ndarray:
        """Return the loss's slope by each logit, as if the intercepts were settled."""
        A = link.activate(self.rows.X.logits_in(weights, np.float64))
        errors = link.error(A, self.y, self.share)
        if is_centred:  # each row takes a part of their slope, by its curvature
            A *= 1 - A
            A += NEGLIGIBLE_CURVATURE
            A *= self.share
            A *= errors.sum(axis=1, keepdims=True) / A.sum(axis=1, keepdims=True)
            errors -= A
        return errors

    def steepest_slopes(
        self, link: Link, weights: np.ndarray, is_centred: bool
    ) -> np.ndarray:
        """Return the loss's steepest slope among the classes, for every column.

        It takes a few classes at a time, as their whole gradient may be large.
        """
        errors = self._errors(link, weights, is_centred)
        steepest = np.zeros(self._whole.job.n_features)
        step = max(1, SLOPES_AT_ONCE // len(steepest))
        for start in range(0, len(errors), step):
            slopes = self._whole.column_sums(errors[start : start + step])
            np.maximum(steepest, np.abs(slopes).max(axis=0), out=steepest)
        return steepest
