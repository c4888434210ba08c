"""What is minimised: the mean loss on some data, plus a penalty."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from .data.base import Data
from .data.sample_space import SampleSpace
from .links import Link
from .penalty import Ridge
from .plan import TRACED_LOGITS
from .propagate import propagate
from .threads import BUSY_BLAS_THREADS_PAY, blas_for

# What an evaluation leaves behind, from which `costs` finds its cost later.
Trace = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Objective:
    """The objective of one model or several, as a function of their weights."""

    data: Data
    link: Link
    penalty: Ridge
    fit_intercept: bool
    dtype: type  # of the products with X
    logit_dtype: type = np.float64

    traces_at_once = TRACED_LOGITS

    @property
    def n_models(self) -> int:
        return len(self.data.share)

    def at_finest(self) -> "Objective":
        """Return it with products in float64, if the rows' device has that."""
        return replace(self, dtype=self.data.finest)

    def in_float32(self) -> "Objective":
        data = self.data.in_float32()
        return replace(self, data=data, dtype=np.float32, logit_dtype=np.float32)

    def running(self) -> AbstractContextManager[None]:
        return self.data.running()

    def zeros(self) -> np.ndarray:
        return np.zeros((self.data.job.n_outputs, self.data.job.n_features + 1))

    def _penalised(self, loss: np.ndarray, w: np.ndarray) -> np.ndarray:
        return loss if self.penalty.is_zero else loss + self.penalty.value(w)

    def cost(self, weights: np.ndarray) -> np.ndarray:
        """Return each model's objective."""
        loss = self.data.cost(self.link, weights, self.dtype)
        return self._penalised(loss, weights[:, :-1])

    def evaluate(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each model's objective, and the gradient in the shape of weights."""
        rounded: np.ndarray = weights.astype(self.logit_dtype, copy=False)
        loss, gradient = self.data.cost_and_gradient(self.link, rounded, self.dtype)
        gradient = gradient.astype(float, copy=False)
        if not self.fit_intercept:
            gradient[:, -1] = 0
        if not self.penalty.is_zero:
            gradient[:, :-1] += self.penalty.gradient(weights[:, :-1])
        return self._penalised(loss, weights[:, :-1]), gradient

    def slope(self, weights: np.ndarray) -> tuple[Trace, np.ndarray]:
        cost, gradient = self.evaluate(weights)
        return (cost,), gradient

    def costs(self, traces: list[Trace]) -> np.ndarray:
        return np.array([cost for (cost,) in traces])

    def to_weights(self, weights: np.ndarray) -> np.ndarray:
        return weights.copy()


class SampleObjective:
    """The same objective, as a function of each row's amount in the weights.

    Its steps are so short that the calls which find their costs would double them, so
    the logits of many wait and share those calls.
    """

    def __init__(self, objective: Objective, space: SampleSpace) -> None:
        self._space, self._link, self.penalty = space, objective.link, objective.penalty
        data = objective.data
        self._y, self._share = space.padded(data.y), space.padded(data.share)
        self._work: float = max(data.job.n_stored, space.start.size * self._y.size)
        if space.start.size * self._y.size > BUSY_BLAS_THREADS_PAY:
            self._work = np.inf
        self.traces_at_once = max(1, TRACED_LOGITS // space.start.size)
        self.n_models = objective.n_models
        self.to_weights = space.to_weights

    def running(self) -> AbstractContextManager[None]:
        return blas_for(self._work)

    def slope(self, amounts: np.ndarray) -> tuple[Trace, np.ndarray]:
        space, penalty = self._space, self.penalty
        Z, A, gradient = propagate(amounts, space, self._y, self._share, self._link)
        if penalty.is_zero:
            return (Z, A), gradient
        w = space.without_intercept(amounts, Z)
        gradient += penalty.gradient(w)
        return (Z, A, w), gradient

    def costs(self, traces: list[Trace]) -> np.ndarray:
        """Return the costs of these evaluations, (evaluations, models)."""
        Z, A, *w = map(np.concatenate, zip(*traces, strict=True))
        share = (
            self._share
            if len(self._share) == 1
            else np.tile(self._share, (len(traces), 1))
        )
        losses = self._link.loss(Z, A, self._y, share).reshape(len(traces), -1)
        if self.penalty.is_zero:
            return losses
        norms = self._space.squared_norms(w[0], Z)
        return losses + self.penalty.of_norms(norms.reshape(len(traces), -1))

    def cost(self, amounts: np.ndarray) -> np.ndarray:
        return self.costs([self.slope(amounts)[0]])[0]
