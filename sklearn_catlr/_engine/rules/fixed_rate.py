"""The course's step rule: a fixed multiple of the gradient."""

from collections.abc import Container
from enum import Enum, auto

import numpy as np

from ..objective import Objective, SampleObjective, Trace
from ..optimize import Stop

STEPS_A_REPORT = 100  # as in the course
JUDGED_STEPS = 10  # a rise in any of this many last steps is oscillation
COST_ROUNDING = 100  # times the precision of the products
POWER_ITERATIONS = 8  # the safe rate's margin of two covers their error


class FixedRate:
    """Textbook gradient descent, followed under L1 by soft thresholding.

    ``rate`` is a number, or a column with an entry for each row of ``start``. Only the
    steps in ``costed``, if it is given, report a cost; the others report NaN.
    """

    def __init__(
        self,
        objective: Objective | SampleObjective,
        start: np.ndarray,
        rate: float | np.ndarray,
        steps_per_report: int = STEPS_A_REPORT,
        costed: Container[int] | None = None,
    ) -> None:
        self._objective, self._position = objective, start.copy("K")
        self._rate, self._costed = np.asarray(rate, dtype=float), costed
        self._step_at, self._n_taken = objective.stepper(self._rate), 0
        self.steps_per_report, self.running = steps_per_report, objective.running

    @property
    def weights(self) -> np.ndarray:
        return self._objective.to_weights(self._position)

    def last_gradient(self) -> np.ndarray:
        return self._objective.to_weights(self._last_step / self._rate)

    def cost(self) -> np.ndarray:
        """Return each model's cost at the present weights."""
        with np.errstate(all="ignore"), self.running():
            return self._objective.cost(self._position)

    def _steps(self, count: int) -> list[Trace]:
        position, rate, step_at = self._position, self._rate, self._step_at
        traces, penalty = [], self._objective.penalty
        for _ in range(count):
            trace, step = step_at(position)
            position -= step
            if not penalty.is_smooth:
                position[:, :-1] = penalty.shrink(position[:, :-1], rate)
            traces.append(trace)
        self._last_step = step
        return traces

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        costs = np.full((n_steps, self._objective.n_models), np.nan)
        at_once, stop = self._objective.traces_at_once, None
        for start in range(0, n_steps, at_once):
            traces = self._steps(min(at_once, n_steps - start))
            numbers = range(self._n_taken, self._n_taken + len(traces))
            self._n_taken = numbers.stop
            if self._costed is None or any(step in self._costed for step in numbers):
                latest = costs[start : start + at_once] = self._objective.costs(traces)
                stop = None if np.isfinite(latest[-1]).any() else Stop.NOT_FINITE
        return costs, stop


class Symptom(Enum):
    """How a rate that is too large shows in the model that it leaves."""

    ABOVE_START = auto()
    OSCILLATING = auto()


def symptom_of(costs: np.ndarray, dtype: type) -> Symptom | None:
    """Judge a descent by its costs, from the first weights' to the final weights'."""
    noise = COST_ROUNDING * np.finfo(dtype).eps * costs[0]
    if not costs[-1] <= costs[0] + noise:
        return Symptom.ABOVE_START
    last = costs[-JUDGED_STEPS - 1 :]
    return Symptom.OSCILLATING if (last[1:] > last[:-1] + noise).any() else None


def safe_rate(objective: Objective) -> float:
    """Return 1 / L, where L bounds the curvature. Any rate under 2 / L descends."""
    v = np.random.default_rng(0).random((1, objective.data.job.n_features + 1))
    with np.errstate(all="ignore"), objective.running():
        for _ in range(POWER_ITERATIONS):
            v[0, -1] *= objective.fit_intercept
            v = objective.data.second_moment_times(v / (np.linalg.norm(v) or 1))
        of_loss = objective.link.steepest * np.linalg.norm(v)
        return float(1 / (of_loss + objective.penalty.curvature))
