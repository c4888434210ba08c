"""Our own threads, in place of those of BLAS while a fit runs."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401 (loads SciPy's BLAS, so that the controller sees it)
from threadpoolctl import ThreadpoolController

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """BLAS's limit is process-wide: the first fit in sets it, the last out lifts it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0

    def threads_allowed(self) -> int:
        """Return the limit that the user or joblib set, whether or not we hold it."""
        with self._lock:
            if self._holders:
                return self._found
            return min((lib.num_threads for lib in _blas().lib_controllers), default=1)

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._found: int = self.threads_allowed()
                self._limiter = _blas().limit(limits=1)
            self._holders += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limiter.restore_original_limits()


serial_blas = _BlasLimit()
threads_allowed = serial_blas.threads_allowed


@contextmanager
def thread_map(n_threads: int) -> Iterator[Map]:
    """Yield a ``map`` on that many threads. With one, BLAS keeps its own."""
    if n_threads == 1:
        yield map
        return
    with serial_blas, ThreadPoolExecutor(n_threads - 1) as pool:

        def run(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
            # The caller works too: waking a thread takes as long as a small job.
            first, *rest = items
            others = [pool.submit(function, item) for item in rest]
            return [function(first), *(other.result() for other in others)]

        yield run
