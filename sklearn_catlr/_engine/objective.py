"""What is minimised: the mean loss on some data, plus a penalty."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .data.base import Data
from .data.in_memory import InMemory
from .data.products import FEW_OUTPUTS
from .data.sample_space import SampleSpace
from .data.some_columns import SomeColumns
from .links import Link
from .memo import Memo
from .penalty import Ridge
from .plan import TRACED_LOGITS
from .propagate import propagate
from .threads import BUSY_BLAS_THREADS_PAY, blas_for, hold_blas

# What an evaluation leaves behind, from which `costs` finds its cost later.
Trace = tuple[np.ndarray, ...]
# From a position to its trace, and the rate times its gradient.
Stepper = Callable[[np.ndarray], tuple[Trace, np.ndarray]]


@dataclass(frozen=True)
class Objective:
    """The objective of one model or several, as a function of their weights."""

    data: Data
    link: Link
    penalty: Ridge
    fit_intercept: bool
    dtype: type  # of the products with X
    logit_dtype: type = np.float64
    memo: Memo | None = None  # that of the search which it is part of

    traces_at_once = TRACED_LOGITS

    @property
    def n_models(self) -> int:
        return len(self.data.share)

    def at_finest(self) -> Objective:
        """Return it with products in float64, if the rows' device has that."""
        return replace(self, dtype=self.data.finest)

    def in_float32(self) -> Objective:
        data = self.data.in_float32()
        return replace(self, data=data, dtype=np.float32, logit_dtype=np.float32)

    def on_columns(self, columns: np.ndarray) -> Objective:
        """Return it with the weights of all other columns held at zero."""
        assert isinstance(self.data, InMemory)
        return replace(self, data=SomeColumns(self.data, columns))

    def steepest_slopes(self, weights: np.ndarray) -> np.ndarray:
        """After `on_columns`, return the loss's for every column, kept or not."""
        assert isinstance(self.data, SomeColumns)
        return self.data.steepest_slopes(self.link, weights, self.fit_intercept)

    def running(self) -> AbstractContextManager[None]:
        return self.data.running()

    def zeros(self) -> np.ndarray:
        return np.zeros((self.data.job.n_outputs, self.data.job.n_features + 1))

    def without_features(self) -> np.ndarray:
        """Return one model's best weights, if only its intercepts may leave zero."""
        weights, data = self.zeros(), self.data
        if self.fit_intercept:
            logs = np.log(np.bincount(data.y[0].astype(int), data.share[0]))
            weights[:, -1] = logs[1] - logs[0] if len(logs) == 2 else logs - logs.mean()
        return weights

    def _penalised(self, loss: np.ndarray, w: np.ndarray) -> np.ndarray:
        return loss if self.penalty.is_zero else loss + self.penalty.value(w)

    def cost(self, weights: np.ndarray) -> np.ndarray:
        """Return each model's objective."""
        loss = self.data.cost(self.link, weights, self.dtype)
        return self._penalised(loss, weights[:, :-1])

    def evaluate(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each model's objective, and a gradient like ``weights``."""
        rounded: np.ndarray = weights.astype(self.logit_dtype, copy=False)
        loss, gradient = self.data.cost_and_gradient(self.link, rounded, self.dtype)
        gradient = gradient.astype(weights.dtype, copy=False)
        if not self.fit_intercept:
            gradient[:, -1] = 0
        if not self.penalty.is_zero:
            gradient[:, :-1] += self.penalty.gradient(weights[:, :-1])
        return self._penalised(loss, weights[:, :-1]), gradient

    def stepper(self, rate: np.ndarray) -> Stepper:
        def step_at(weights: np.ndarray) -> tuple[Trace, np.ndarray]:
            cost, gradient = self.evaluate(weights)
            gradient *= rate
            return (cost,), gradient

        return step_at

    def costs(self, traces: list[Trace]) -> np.ndarray:
        return np.array([cost for (cost,) in traces])

    def to_weights(self, weights: np.ndarray) -> np.ndarray:
        return weights.copy()


class SampleObjective:
    """The same objective, as a function of each row's amount in the weights.

    Its steps are so short that the calls which find their costs would double them, so
    the logits of many wait and share those calls.
    """

    def __init__(
        self,
        objective: Objective,
        space: SampleSpace,
        to_weights: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self._space, self._link, self.penalty = space, objective.link, objective.penalty
        data = objective.data
        self._y, self._share = space.padded(data.y), space.padded(data.share)
        # BLAS is fastest with many models side by side, which a softmax cannot use.
        is_wide = self._link.n_outputs == 1 and objective.n_models > FEW_OUTPUTS
        self._order: Literal["C", "F"] = "F" if is_wide else "C"
        self.start = space.start.copy(self._order)
        self._products = space.start.size * self._y.size
        self.traces_at_once = max(1, TRACED_LOGITS // space.start.size)
        self.n_models = objective.n_models
        self.to_weights = to_weights

    def running(self) -> AbstractContextManager[None]:
        if self._space.reads_half:  # by SciPy's BLAS, whose threads would fight NumPy's
            return hold_blas()
        return blas_for(self._products, BUSY_BLAS_THREADS_PAY)

    def stepper(self, rate: np.ndarray) -> Stepper:
        """``rate`` is a number, or a column with an entry for each output."""
        space, penalty, link = self._space, self.penalty, self._link
        # Any call counts here, and broadcasting takes longer than the arithmetic.
        y = self._y.repeat(self.n_models, axis=0).copy(self._order)
        rates = rate[:: link.n_outputs] if rate.ndim else rate
        share = np.multiply(self._share, rates, order=self._order)

        def step_at(amounts: np.ndarray) -> tuple[Trace, np.ndarray]:
            Z, A, step = propagate(amounts, space, y, share, link)
            if penalty.is_zero:
                return (Z, A), step
            w = space.without_intercept(amounts, Z)
            step += rate * penalty.gradient(w)
            return (Z, A, w), step

        return step_at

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
        trace, _ = self.stepper(np.zeros(()))(amounts)
        return self.costs([trace])[0]
