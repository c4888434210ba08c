"""Our own threads, in place of those of BLAS while a fit runs."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401 (loads SciPy's BLAS, so that the controller sees it)
from threadpoolctl import ThreadpoolController

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_holding = threading.Lock()
_limit_found: list[int] = []  # BLAS's own limit, while we hold it at one


def threads_allowed() -> int:
    """Return the limit that the user or joblib set on BLAS, which we keep to too."""
    limits = [library.num_threads for library in _blas().lib_controllers]
    return max([min(limits, default=1), *_limit_found])


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, unless it is held already.

    The limit is process-wide, and threadpoolctl lets only the thread that set it lift
    it. So one caller holds it at a time, and always puts back what it found.
    """
    if not _holding.acquire(blocking=False):
        yield
        return
    try:
        _limit_found.append(threads_allowed())
        with _blas().limit(limits=1):
            yield
    finally:
        _limit_found.clear()
        _holding.release()


def blas_for(work: float) -> AbstractContextManager[None]:
    """Return the context in which to run products of ``work`` multiplications each.

    BLAS would thread those of middling size for next to no gain, and its threads then
    spin for milliseconds on the cores that ours need next.
    """
    return serial_blas() if 2e5 < work < 4e6 else nullcontext()


@contextmanager
def thread_map(n_threads: int) -> Iterator[Map]:
    """Yield a ``map`` on that many threads. With one, BLAS keeps its own."""
    if n_threads == 1:
        yield map
        return
    with serial_blas(), ThreadPoolExecutor(n_threads - 1) as pool:

        def run(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
            # The caller works too: waking a thread takes as long as a small job.
            first, *rest = items
            with serial_blas():  # again, in case another fit held it and has ended
                others = [pool.submit(function, item) for item in rest]
                return [function(first), *(other.result() for other in others)]

        yield run
