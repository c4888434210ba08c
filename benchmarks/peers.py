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
from functools import partial
from itertools import product
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy import optimize, sparse
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from timing import duration, memory, reset_peak_memory, seconds

from sklearn_catlr import GDLogisticRegression

TOLERANCES = [m * 10.0**-e for e in range(3, 12) for m in (3, 1)]
# These read `tol` on another scale, so their ladder starts higher.
LOOSER = dict.fromkeys(("glum", "intelex"), (10, 3, 1, 0.3, 0.1, 0.03, 0.01))
LOOSER |= dict.fromkeys(("adelie", "liblinear", "saga"), (0.3, 0.1, 0.03, 0.01))
BY_COLUMNS = ("adelie", "glum", "skglm", "newton-cd")  # so they read X
PEER_GAP = 1e-5
STALLED_RUNS = 3  # slow ones that do not halve the gap end a ladder
REPEATS, REPEAT_SECONDS = 10, 0.5


class Run(NamedTuple):
    time: float
    gap: float
    megabytes: float


class Adelie:
    """adelie's solver as an estimator. For more classes it has only a group penalty."""

    def __init__(self, strength: float, l1_ratio: float, tol: float) -> None:
        import adelie

        self._library, self._path = adelie, np.array([strength])
        tol = tol**2  # it is on the scale of a gap, and the others' on that of a slope
        self._options = {"alpha": l1_ratio, "tol": tol, "irls_tol": tol}

    def fit(self, X: Any, y: np.ndarray) -> None:
        adelie = self._library
        state = adelie.grpnet(
            adelie.matrix.sparse(X) if sparse.issparse(X) else X,
            adelie.glm.binomial(y.astype(float)),
            lmda_path=self._path,
            early_exit=False,
            progress_bar=False,
            **self._options,
        )
        self.coef_, self.intercept_ = state.betas[-1].toarray(), state.intercepts[-1]


class Intelex:
    """scikit-learn-intelex's solver, whose estimator fails on scikit-learn 1.10."""

    def __init__(self, alpha: float, options: dict[str, float]) -> None:
        from daal4py.sklearn.linear_model import logistic_path

        logistic_path._check_solver = lambda solver, *_: solver  # which 1.10 changed
        solve = logistic_path.logistic_regression_path_d4p
        self._solve = partial(solve, Cs=[1 / alpha], **options)

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        (weights,), _, _ = self._solve(X, y)
        self.coef_, self.intercept_ = weights[..., :-1], weights[..., -1]


def lbfgs_without_iprint(*arguments: Any, iprint: int, **options: Any) -> Any:
    """Drop the option that glum and dask-ml pass, and SciPy no longer takes."""
    return optimize.fmin_l_bfgs_b(*arguments, **options)


def by_columns(X: Any) -> Any:
    return sparse.csc_matrix(X) if sparse.issparse(X) else np.asfortranarray(X)


class Task(NamedTuple):
    X: Any
    y: np.ndarray
    alpha: float = 1.0
    l1_ratio: float = 0.0

    def objective(self, model: Any) -> tuple[float, float]:
        """Return the objective, and a bound on its gap to the optimum."""
        X, y, alpha, l1_ratio = self
        l1, l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)
        W = np.atleast_2d(model.coef_).astype(float)
        Z = X @ W.T + model.intercept_
        Z = np.hstack((0 * Z, Z)) if len(W) == 1 else Z
        cost = np.sum(logsumexp(Z, axis=1) - Z[np.arange(len(y)), y])
        cost += l1 * np.abs(W).sum() + l2 * np.sum(W**2) / 2
        errors = (softmax(Z, axis=1) - np.eye(Z.shape[1])[y])[:, -len(W) :]
        gradient = (X.T @ errors).T + l2 * W
        slopes = np.where(W, gradient + l1 * np.sign(W), (abs(gradient) - l1).clip(0))
        bound = np.sum(slopes**2) / 2 / l2 if l2 else np.inf
        if l1 and not l2:  # the optimum's own penalty bounds how far away it can be
            bound = 2 * abs(slopes).max() * cost / l1
        return cost / len(y), bound / len(y)

    def ours(self, **options: float) -> GDLogisticRegression:
        return GDLogisticRegression(alpha=self.alpha, l1_ratio=self.l1_ratio, **options)

    def optimum(self) -> float:
        model = self.ours(tol=1e-10)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            best, bound = self.objective(model.fit(self.X.astype(float), self.y))
        # The lasso's bound is about the root of the gap.
        allowed = 1e-3 if self.l1_ratio == 1 else 1e-7
        assert bound < allowed * best, f"The optimum is not certain: {bound / best}"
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
        if self.l1_ratio:
            applies = {
                "adelie": is_binary,
                "glum": is_binary and n_weights < 30_000,  # for its dense Hessian
                "liblinear": is_binary and self.l1_ratio == 1,
                "skglm": is_binary,
                "newton-cd": True,
                "newton-cd-gram": n_weights < 15_000,
                "saga": True,
            }
        return [peer for peer in applies if applies[peer]]

    def model(self, solver: str, setting: float) -> Any:
        """Return a peer at this tolerance, or ours with this many steps."""
        strength, l1_ratio = self.alpha / len(self.y), self.l1_ratio
        if solver == "ours":
            return self.ours(num_iterations=int(setting))
        if solver == "adelie":
            return Adelie(strength, l1_ratio, setting)
        if solver == "skglm":
            from skglm import SparseLogisticRegression

            return SparseLogisticRegression(strength, l1_ratio, setting, max_iter=1000)
        if solver == "glum":
            from glum import GeneralizedLinearRegressor, _solvers

            _solvers.fmin_l_bfgs_b = lbfgs_without_iprint
            smooth = "irls-ls" if self.X.shape[1] < 2000 else "lbfgs"
            return GeneralizedLinearRegressor(
                family="binomial",
                alpha=strength,
                l1_ratio=l1_ratio,
                solver="irls-cd" if l1_ratio else smooth,
                gradient_tol=setting,
                max_iter=100_000,
            )
        options = {"tol": setting, "max_iter": 100_000}
        if solver == "liblinear":  # it penalises the intercept, by less if it is scaled
            options["intercept_scaling"] = 1000
        if solver == "intelex":
            return Intelex(self.alpha, options)
        return LogisticRegression(
            alpha=self.alpha, l1_ratio=l1_ratio, solver=solver, **options
        )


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
    if task.l1_ratio and solver in BY_COLUMNS:
        task = task._replace(X=by_columns(task.X))  # for free
    # Loads the library, so that its threads can be limited, and compiles its loops.
    few = np.unique(task.y, return_index=True)[1].repeat(2)
    sample = task.X[few][:, :20]
    sample = by_columns(sample) if solver in BY_COLUMNS else sample
    if task.l1_ratio:
        task._replace(alpha=1e-3).model(solver, 100 if solver == "ours" else 1e-3).fit(
            sample, task.y[few]
        )
    task.model(solver, 1)
    threadpool_limits(threads, user_api="blas")
    before, gaps = reset_peak_memory(), [np.inf] * STALLED_RUNS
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
        # The first run may have compiled something, so even a slowish one is repeated.
        n_repeats = min(REPEATS, max(int(time < 2), int(REPEAT_SECONDS / time)))
        for _ in range(n_repeats if done else 0):
            time = min(time, seconds(fit))
        pipe.send(Run(time, gap, megabytes))
        gaps.append(gap)
        is_stalled = time > limit / 4 and gap > gaps[-1 - STALLED_RUNS] / 2
        if done or (is_stalled and solver != "ours"):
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
        context.set_forkserver_preload(
            ["peers", "glum", "daal4py.sklearn.linear_model"]
        )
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
        # A peer that is missing or broken must not pass for a slow one.
        assert process.exitcode in (0, -signal.SIGALRM), f"{ladder.solver} failed"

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


class Result(NamedTuple):
    ours: Run
    winner: str | None  # None if no peer arrived
    ratio: float

    def cells(self) -> tuple[str, str]:
        over, time = (
            "" if self.winner else "over ",
            duration(self.ratio * self.ours.time),
        )
        return f"{self.winner or 'all'}: {over}{time}", f"{over}{self.ratio:.3g}x"


def contest(task: Task, most_ratio: float) -> Result:
    """Race the fastest peer, which may take up to this many times our own time."""
    race = Race(task)
    ours = race.ours()
    assert ours.gap < 1e-6, f"We ended {ours.gap} from the optimum"
    arrived = race.peers(most_ratio * ours.time + 0.1)
    winner = min(arrived, key=arrived.__getitem__, default=None)
    return Result(
        ours, winner, arrived[winner].time / ours.time if winner else most_ratio
    )
