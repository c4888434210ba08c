"""The loop that every fit runs, whatever its data and its step rule."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

import numpy as np

from .._support.memory import reuse_freed_memory

reuse_freed_memory()  # here, or a trace of the first fit's memory would count it


class Stop(Enum):
    """Why the loop ended."""

    STEPS_USED = auto()
    CONVERGED = auto()
    SEPARATED = auto()  # with no penalty, the weights could grow for ever
    STALLED = auto()  # rounding hides any further descent
    NOT_FINITE = auto()
    INTERRUPTED = auto()


class StepRule(Protocol):
    """A way downhill, which holds the current weights."""

    steps_per_report: int

    @property
    def weights(self) -> np.ndarray: ...

    def running(self) -> AbstractContextManager[None]:
        """Return the context manager inside which steps are taken."""

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        """Take up to ``n_steps``; return the cost before each, and any stop reason."""


# Called with the costs of the latest steps and the rule. True stops the loop.
Report = Callable[[np.ndarray, StepRule], bool]


@dataclass(frozen=True)
class Solution:
    """What a run of `optimize` found."""

    weights: np.ndarray  # NaN if the run met NaN or overflowed
    costs: np.ndarray  # before every step, (steps, models)
    stop: Stop


def optimize(
    rule: StepRule, num_iterations: int, report: Report | None = None
) -> Solution:
    """Advance ``rule`` by at most ``num_iterations`` steps. It can be resumed."""
    history = []
    remaining, stop = num_iterations, None
    # Overflow is found in the results, where it can be explained.
    with np.errstate(all="ignore"), rule.running():
        while remaining and stop is None:
            costs, stop = rule.advance(min(remaining, rule.steps_per_report))
            history.append(costs)
            remaining -= len(costs)
            if report is not None and report(costs, rule):
                stop = stop or Stop.INTERRUPTED
        weights = rule.weights
    if stop is Stop.NOT_FINITE:
        weights = np.full_like(weights, np.nan)
    return Solution(weights, np.concatenate(history), stop or Stop.STEPS_USED)
