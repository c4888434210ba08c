"""Running a search's tasks, on threads that stop when the caller does."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from threading import Event

import numpy as np

from .._engine.optimize import StepRule
from .._engine.threads import Workers, hold_blas, threads_allowed
from .fits import Fitted, Task

AHEAD = 2  # tasks begun for each worker: keeps it busy, and few results in memory


@contextmanager
def results_of(tasks: list[Task], n_workers: int) -> Iterator[Iterator[list[Fitted]]]:
    """Yield the tasks' results, in order. Leaving the context ends those that run."""
    abandoned = Event()

    def stop_if_abandoned(costs: np.ndarray, rule: StepRule) -> bool:
        if abandoned.is_set():
            raise CancelledError
        return False

    def run(task: Task) -> list[Fitted]:
        with hold_blas():
            return task(stop_if_abandoned)

    def in_order(workers: Workers) -> Iterator[list[Fitted]]:
        begun: deque[Callable[[], list[Fitted]]] = deque()
        for task in tasks:
            begun.append(workers.start(run, task))
            if len(begun) > AHEAD * n_workers:
                yield begun.popleft()()
        while begun:
            yield begun.popleft()()

    if n_workers == 1:
        yield (task(stop_if_abandoned) for task in tasks)
        return
    share = max(1, threads_allowed() // min(n_workers, len(tasks)))
    with hold_blas(), Workers(n_workers, share) as workers:
        try:
            yield in_order(workers)
        finally:
            abandoned.set()
