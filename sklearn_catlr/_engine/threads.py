"""Our own threads, in place of those of BLAS while a fit runs."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from itertools import pairwise
from typing import Protocol

import joblib
import scipy.linalg  # noqa: F401 (loads SciPy's BLAS, so that the controller sees it)
from threadpoolctl import ThreadpoolController

# In multiplications a product. Between these, BLAS's threads gain next to nothing, and
# then spin for milliseconds on the cores that ours need next.
BLAS_STARTS_THREADS = 2e5
BLAS_THREADS_PAY = 4e6
BUSY_BLAS_THREADS_PAY = 6e5  # in a loop of such products, which keeps them awake
AVX_512 = "SkylakeX", "Cooperlake", "SapphireRapids"  # as OpenBLAS names its kernels


class Map(Protocol):
    def __call__[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], /
    ) -> Iterable[Result]: ...


@cache
def cores() -> int:
    """Return the cores that this process may use, within any container's quota."""
    return joblib.cpu_count()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _per_thread_blas() -> ThreadpoolController:
    """Return the libraries whose limit holds only in the thread that sets it."""
    return _blas().select(internal_api="mkl", threading_layer="openmp")


@cache
def blas_has_small_kernels() -> bool:
    """Tell whether it multiplies small matrices as they lie, as OpenBLAS on AVX-512."""
    return any(each.get("architecture") in AVX_512 for each in _blas().info())


_holding = threading.Lock()
_limit_found: list[int] = []  # the threads that were allowed before we held BLAS
_worker = threading.local()  # in a worker, its `share` of the threads


def _blas_limit() -> int:
    # threadpoolctl cannot see Apple's Accelerate, which joblib limits by this variable.
    unseen = int(os.environ.get("VECLIB_MAXIMUM_THREADS") or cores())
    return min((each.num_threads for each in _blas().lib_controllers), default=unseen)


def threads_allowed() -> int:
    """Return how many threads to use: no more than BLAS may, nor than the cores."""
    if hasattr(_worker, "share"):
        return _worker.share
    return min(cores(), max([_blas_limit(), *_limit_found]))


@contextmanager
def hold_blas(n_threads: int = 1) -> Iterator[None]:
    """Limit the threads of BLAS, unless it is held already.

    OpenBLAS's limit is process-wide, and threadpoolctl lets only the thread that set
    it lift it. So one caller holds it at a time, and always puts back what it found.
    """
    if not _holding.acquire(blocking=False):
        own = _per_thread_blas()
        with own.limit(limits=n_threads) if len(own) else nullcontext():
            yield
        return
    try:
        _limit_found.append(threads_allowed())
        with _blas().limit(limits=n_threads):
            yield
    finally:
        _limit_found.clear()
        _holding.release()


def blas_for(
    work: float, pays_from: float = BLAS_THREADS_PAY
) -> AbstractContextManager[None]:
    """Return the context in which to run products of ``work`` multiplications each."""
    if work <= BLAS_STARTS_THREADS:
        return nullcontext()
    if work < pays_from:
        return hold_blas()
    # In a container, BLAS counts the host's cores.
    allowed = threads_allowed()
    return hold_blas(allowed) if _blas_limit() > allowed else nullcontext()


def even_runs(count: int, n_threads: int) -> list[slice]:
    """Return a run of rows for each thread."""
    edges = [count * part // n_threads for part in range(n_threads + 1)]
    return [slice(*pair) for pair in pairwise(edges)]


class Workers:
    """Threads, each of which may use ``share`` threads in its turn.

    Leaving the context drops the jobs that have not begun, and waits for the rest.
    """

    def __init__(self, n_threads: int, share: int = 1) -> None:
        claim_share = partial(setattr, _worker, "share", share)
        self._pool = ThreadPoolExecutor(n_threads, initializer=claim_share)

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def start[Item, Result](
        self, function: Callable[[Item], Result], item: Item
    ) -> Callable[[], Result]:
        """Begin ``function(item)``; return a function that waits for its result."""
        try:
            return self._pool.submit(function, item).result
        except RuntimeError:  # the main thread has ended, and pools take no more work
            return partial(function, item)


@contextmanager
def thread_map(n_threads: int) -> Iterator[Map]:
    """Yield a ``map`` on that many threads. With one, BLAS keeps its own."""
    if n_threads == 1:
        yield map
        return
    with hold_blas(), Workers(n_threads - 1) as workers:

        def run[Item, Result](
            function: Callable[[Item], Result], items: Iterable[Item]
        ) -> list[Result]:
            def held(item: Item) -> Result:
                with hold_blas():  # MKL's limit is for each thread
                    return function(item)

            # The caller works too: waking a thread takes as long as a small job.
            first, *rest = items
            with hold_blas():  # again, in case another fit held it and has ended
                others = [workers.start(held, item) for item in rest]
                return [function(first), *(wait() for wait in others)]

        yield run
