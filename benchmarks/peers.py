"""Other solvers of our objective, each at the settings that suit it best.

A peer runs at ever tighter tolerances until it is within 1e-5 of the optimum, with all
BLAS threads and with one. Only that last run is timed. It is stopped once a run takes
longer than the best peer so far, as it can no longer win.
"""

import multiprocessing
import signal
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from timing import memory, reset_peak_memory, seconds

from sklearn_catlr import GDLogisticRegression

TOLERANCES = [m * 10.0**-e for e in range(3, 12) for m in (3, 1)]
# These two read `tol` on another scale, so their ladder starts higher.
LOOSER = dict.fromkeys(("glum", "intelex"), (10, 3, 1, 0.3, 0.1, 0.03, 0.01))
PEER_GAP = 1e-5
REPEATS, REPEAT_SECONDS = 10, 1.0


class Run(NamedTuple):
    time: float
    gap: float
    megabytes: float


class Task(NamedTuple):
    X: Any
    y: np.ndarray
    alpha: float = 1.0

    def objective(self, model: Any) -> tuple[float, float]:
        """Return the objective, and a bound on its gap to the optimum."""
        X, y, alpha = self
        W = np.atleast_2d(model.coef_).astype(float)
        Z = X @ W.T + model.intercept_
        Z = np.hstack((0 * Z, Z)) if len(W) == 1 else Z
        loss = np.sum(logsumexp(Z, axis=1) - Z[np.arange(len(y)), y])
        errors = (softmax(Z, axis=1) - np.eye(Z.shape[1])[y])[:, -len(W) :]
        gradient = (X.T @ errors).T + alpha * W
        bound = np.sum(gradient**2) / 2 / alpha
        return (loss + alpha * np.sum(W**2) / 2) / len(y), bound / len(y)

    def optimum(self) -> float:
        model = GDLogisticRegression(alpha=self.alpha, tol=1e-10)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            best, bound = self.objective(model.fit(self.X.astype(float), self.y))
        assert bound < 1e-7 * best, f"The optimum is not certain: {bound / best}"
        return best

    def peers(self) -> list[str]:
        n_features, is_binary = self.X.shape[1], self.y.max() == 1
        n_weights = n_features * (1 if is_binary else self.y.max() + 1)
        applies = {
            "newton-cg": True,
            "newton-cholesky": n_weights < 10_000,  # its Hessian is the square of that
            "lbfgs": True,
            "glum": is_binary,
            "intelex": not sparse.issparse(self.X),
        }
        return [peer for peer in applies if applies[peer]]

    def model(self, solver: str, setting: float) -> Any:
        """Return a peer at this tolerance, or ours with this many steps."""
        if solver == "ours":
            return GDLogisticRegression(num_iterations=int(setting), alpha=self.alpha)
        if solver == "glum":
            from glum import GeneralizedLinearRegressor

            return GeneralizedLinearRegressor(
                family="binomial",
                alpha=self.alpha / len(self.y),
                l1_ratio=0,
                solver="irls-ls" if self.X.shape[1] < 2000 else "lbfgs",
                gradient_tol=setting,
                max_iter=100_000,
            )
        options = {"C": 1 / self.alpha, "tol": setting, "max_iter": 100_000}
        if solver == "intelex":
            from sklearnex.linear_model import LogisticRegression as Accelerated

            return Accelerated(**options)
        return LogisticRegression(solver=solver, **options)


class Ladder(NamedTuple):
    solver: str
    settings: Sequence[float]
    threads: int | None
    limit: float  # seconds, for one run


def _climb(pipe: Connection, path: Path, best: float, ladder: Ladder) -> None:
    solver, settings, threads, limit = ladder
    warnings.simplefilter(
        "error" if solver == "ours" and len(settings) == 1 else "ignore"
    )
    task = joblib.load(path)
    task.model(solver, 1)  # loads the library, so that its threads can be limited
    threadpool_limits(threads, user_api="blas")
    before = reset_peak_memory()
    for setting in settings:
        model = task.model(solver, setting)

        def fit(model: Any = model) -> None:
            model.fit(task.X, task.y)

        signal.setitimer(signal.ITIMER_REAL, limit)  # its default action ends us
        time = seconds(fit)
        signal.setitimer(signal.ITIMER_REAL, 0)
        megabytes = memory() - before
        gap = task.objective(model)[0] / best - 1
        done = gap <= PEER_GAP and (solver != "ours" or setting == settings[-1])
        for _ in range(min(REPEATS, int(REPEAT_SECONDS / time)) if done else 0):
            time = min(time, seconds(fit))
        pipe.send(Run(time, gap, megabytes))
        if done:
            return
        reset_peak_memory()


class Race:
    """One task, on which each solver runs in a process of its own."""

    def __init__(self, task: Task) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._task, self._path = task, Path(self._folder.name, "task")
        joblib.dump(task, self._path)
        self._best = task.optimum()
        self.curves: dict[str, list[Run]] = {}

    def runs(self, ladder: Ladder) -> Iterator[Run]:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["peers", "glum", "sklearnex.linear_model"])
        ours, theirs = context.Pipe(duplex=False)
        arguments = theirs, self._path, self._best, ladder
        process = context.Process(target=_climb, args=arguments)
        process.start()
        theirs.close()
        try:
            while True:
                yield ours.recv()
        except EOFError:
            process.join()

    def ours(self) -> Run:
        """Run the default fit. A warning is an error."""
        (run,) = self.runs(Ladder("ours", [2000], None, 600))
        return run

    def peers(self, limit: float) -> dict[str, Run]:
        """Return the peers that arrive within ``limit`` seconds, and in time to win."""
        X, y = self._task[:2]
        # One thread can only win where products are too small to share.
        large = not sparse.issparse(X) and X.size * (y.max() + 1) > 1e7
        arrived: dict[str, Run] = {}
        for peer, threads in product(
            self._task.peers(), [None] if large else [None, 1]
        ):
            limit = min([limit, *(1.2 * run.time + 0.1 for run in arrived.values())])
            tolerances = [*LOOSER.get(peer, ()), *TOLERANCES]
            runs = list(self.runs(Ladder(peer, tolerances, threads, limit)))
            self.curves.setdefault(peer, runs)
            if runs and runs[-1].gap <= PEER_GAP:
                arrived[peer] = min(runs[-1], arrived.get(peer, runs[-1]))
        return arrived
