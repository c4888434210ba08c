"""Reporting a fit's steps to scikit-learn's callbacks and to ``verbose``."""

from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator

from .._engine.optimize import StepRule

MAX_TASKS = 100  # scikit-learn's bookkeeping grows with the square of their number


def print_cost(step: int, cost: float) -> None:
    print(f"Cost after iteration {step}: {cost:f}")


class FitProgress:
    """The callback context of one fit, with a subtask for each run of steps."""

    def __init__(
        self,
        estimator: BaseEstimator,
        rule: StepRule,
        attributes: Callable[[np.ndarray], dict[str, np.ndarray]],
        data: dict[str, object],
    ) -> None:
        self._estimator, self._attributes, self._data = estimator, attributes, data
        reports = -(-int(estimator.num_iterations) // rule.steps_per_report)
        self._steps = self._reports = 0
        if estimator.learning_rate == "auto":
            self._reports_per_task, n_tasks = 1, None
        else:
            self._reports_per_task = -(-reports // MAX_TASKS)
            n_tasks = -(-reports // self._reports_per_task)
        self._context = estimator._init_callback_context(max_subtasks=n_tasks)
        self._context.call_on_fit_task_begin(estimator=estimator, **data)

    def report(self, costs: np.ndarray, rule: StepRule) -> bool:
        estimator = self._estimator
        if estimator.verbose:
            print_cost(self._steps, costs[0, 0])
        self._steps += len(costs)
        self._reports += 1
        if self._reports % self._reports_per_task:
            return False
        task = self._context.subcontext(task_name="steps")
        task.call_on_fit_task_begin(estimator=estimator, **self._data)
        return task.call_on_fit_task_end(
            estimator=estimator,
            reconstruction_attributes=lambda: self._attributes(rule.weights),
            **self._data,
        )

    def finish(self) -> None:
        self._context.call_on_fit_task_end(
            estimator=self._estimator, reconstruction_attributes={}, **self._data
        )
