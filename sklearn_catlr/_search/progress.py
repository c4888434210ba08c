"""Reporting a search to scikit-learn's callbacks."""

from sklearn.base import BaseEstimator


class SearchProgress:
    """The callback context of one search, with a subtask for each report."""

    def __init__(self, search: BaseEstimator, X: object, y: object) -> None:
        self._search, self._arguments = search, {"estimator": search, "X": X, "y": y}

    def begin(self, n_reports: int | None) -> None:
        self._context = self._search._init_callback_context(max_subtasks=n_reports)
        self._context.call_on_fit_task_begin(**self._arguments)

    def report(self) -> None:
        task = self._context.subcontext(task_name="candidates")
        task.call_on_fit_task_begin(**self._arguments)
        task.call_on_fit_task_end(**self._arguments)

    def finish(self) -> None:
        self._context.call_on_fit_task_end(
            reconstruction_attributes={}, **self._arguments
        )
