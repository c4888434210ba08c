"""The default fit against other solvers of the same objective, at alpha = 1.

Each peer runs at ever tighter tolerances until it is within 1e-5 of the optimum, with
all BLAS threads and with one. Only that last run is timed. A peer is stopped once a
run takes longer than the best peer so far, as it can no longer win.
"""

import argparse
import multiprocessing
import signal
import tempfile
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import sklearn
from problems import PROBLEMS
from scipy import sparse
from scipy.special import logsumexp, softmax
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from timing import duration, header, memory, reset_peak_memory, row, seconds

from sklearn_catlr import GDLogisticRegression

QUICK = ("cats", "signs", "digits", "cancer", "tall", "sparse")
PEERS = ("newton-cg", "newton-cholesky", "lbfgs", "glum", "intelex")
TOLERANCES = [m * 10.0**-e for e in range(3, 12) for m in (3, 1)]
# These two read `tol` on another scale, so their ladder starts higher.
LOOSER = dict.fromkeys(("glum", "intelex"), (10, 3, 1, 0.3, 0.1, 0.03, 0.01))
PEER_GAP = 1e-5


class Run(NamedTuple):
    time: float
    gap: float
    megabytes: float


def objective(
    model: Any, X: Any, y: np.ndarray, alpha: float = 1
) -> tuple[float, float]:
    """Return the objective and, for alpha = 1, a bound on its gap to the optimum."""
    W = np.atleast_2d(model.coef_)
    Z = X @ W.T + model.intercept_
    Z = np.hstack((0 * Z, Z)) if len(W) == 1 else Z
    loss = np.sum(logsumexp(Z, axis=1) - Z[np.arange(len(y)), y])
    errors = (softmax(Z, axis=1) - np.eye(Z.shape[1])[y])[:, -len(W) :]
    gradient = (X.T @ errors).T + W
    return (loss + alpha * np.sum(W**2) / 2) / len(y), np.sum(gradient**2) / 2 / len(y)


def make(solver: str, tol: float, X: Any) -> Any:
    if solver == "ours":
        return GDLogisticRegression(num_iterations=int(tol))
    if solver == "glum":
        from glum import GeneralizedLinearRegressor

        return GeneralizedLinearRegressor(
            family="binomial",
            alpha=1 / X.shape[0],
            l1_ratio=0,
            solver="irls-ls" if X.shape[1] < 2000 else "lbfgs",
            gradient_tol=tol,
            max_iter=100_000,
        )
    if solver == "intelex":
        from sklearnex.linear_model import LogisticRegression as Accelerated

        return Accelerated(tol=tol, max_iter=100_000)
    return LogisticRegression(solver=solver, tol=tol, max_iter=100_000)


def applies(solver: str, X: Any, n_classes: int) -> bool:
    n_weights = X.shape[1] * (1 if n_classes == 2 else n_classes)
    if solver == "newton-cholesky":
        return n_weights < 10_000  # its Hessian has the square of that
    return not (solver == "glum" and n_classes > 2) and not (
        solver == "intelex" and sparse.issparse(X)
    )


def child(pipe: Any, path: Path, best: float, plan: tuple[Any, ...]) -> None:
    warnings.simplefilter("ignore")
    solver, settings, threads, limit = plan
    X, y = joblib.load(path)
    make(solver, 1, X)  # loads the library, so that its threads can be limited
    threadpool_limits(threads, user_api="blas")
    before = reset_peak_memory()
    for setting in settings:
        model = make(solver, setting, X)
        signal.setitimer(signal.ITIMER_REAL, limit)  # its default action ends us
        time = seconds(lambda: model.fit(X, y))  # noqa: B023
        signal.setitimer(signal.ITIMER_REAL, 0)
        megabytes = memory() - before
        gap = objective(model, X, y)[0] / best - 1
        done = gap <= PEER_GAP and (solver != "ours" or setting == settings[-1])
        for _ in range(min(10, int(3 / time)) if done else 0):
            time = min(time, seconds(lambda: model.fit(X, y)))  # noqa: B023
        pipe.send(Run(time, gap, megabytes))
        if done:
            return
        reset_peak_memory()


def runs(path: Path, best: float, *plan: Any) -> Iterator[Run]:
    """Yield the runs of one solver, made in a process of their own."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.Process(target=child, args=(theirs, path, best, plan))
    process.start()
    theirs.close()
    try:
        while True:
            yield ours.recv()
    except EOFError:
        process.join()


def compare(name: str, path: Path) -> dict[str, list[Run]]:
    X, y = PROBLEMS[name]()
    joblib.dump((X, y), path)
    best, bound = objective(GDLogisticRegression(tol=1e-13).fit(X, y), X, y)
    assert bound < 1e-8 * best, f"The optimum of {name} is not certain: {bound}"
    (ours,) = runs(path, best, "ours", [2000], None, 600)
    curves: dict[str, list[Run]] = {}
    arrived: dict[str, Run] = {}
    peers = [peer for peer in PEERS if applies(peer, X, len(set(y)))]
    # One thread can only win where products are too small to share.
    large = not sparse.issparse(X) and X.size * len(set(y)) > 5e7
    for peer, threads in product(peers, [None] if large else [None, 1]):
        limit = min([600, *(1.2 * run.time + 0.5 for run in arrived.values())])
        tolerances = [*LOOSER.get(peer, ()), *TOLERANCES]
        ladder = list(runs(path, best, peer, tolerances, threads, limit))
        curves.setdefault(peer, ladder)
        if ladder and ladder[-1].gap <= PEER_GAP:
            arrived[peer] = min(ladder[-1], arrived.get(peer, ladder[-1]))
    winner = min(arrived, key=arrived.__getitem__)
    others = [
        f"{peer} {duration(arrived[peer].time) if peer in arrived else 'stopped'}"
        for peer in peers
        if peer != winner
    ]
    peer = arrived[winner]
    row(
        f"{name}, {X.shape[0]:,} x {X.shape[1]:,}",
        f"{duration(ours.time)}, {max(0, ours.gap):.0e}, {ours.megabytes:.0f} MB",
        f"{winner}: {duration(peer.time)}, {peer.gap:.0e}, {peer.megabytes:.0f} MB",
        f"{peer.time / ours.time:.3g}x",
        ", ".join(others),
    )
    if name == "shirts":
        steps = [1, 3, 5, 7, 9, 11, 13, 15, 2000]
        curves["ours"] = list(runs(path, best, "ours", steps, None, 600))
    return curves


def draw(curves: dict[str, list[Run]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 4.2), layout="constrained")
    ax = figure.subplots()
    for name, ladder in curves.items():
        style = {"color": "black", "linewidth": 2.2} if name == "ours" else {}
        label = "GDLogisticRegression()" if name == "ours" else name
        times, gaps = [r.time for r in ladder], [max(r.gap, 1e-9) for r in ladder]
        ax.loglog(times, gaps, "o-", markersize=4, label=label, **style)
    ax.axhline(PEER_GAP, color="grey", linestyle=":", linewidth=1)
    ax.set(xlabel="Seconds", ylabel="Objective above the optimum (relative)")
    ax.set_title("Fashion-MNIST, shirts against the rest", loc="left")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside right center")
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", help=f"any of {', '.join(PROBLEMS)}")
    parser.add_argument("--quick", action="store_true", help="the six small problems")
    parser.add_argument("--plot", type=Path, help="where to draw the shirts' curves")
    options = parser.parse_args()
    multiprocessing.set_start_method("forkserver")
    multiprocessing.set_forkserver_preload(["sklearn.linear_model", "glum"])
    print(f"scikit-learn {sklearn.__version__}. Cells are time, gap, memory beyond X.")
    header("Problem", "Ours", "Fastest peer", "Ratio", "Other peers")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.problems or (QUICK if options.quick else PROBLEMS):
            curves = compare(name, Path(folder, "problem"))
            if options.plot and name == "shirts":
                draw(curves, options.plot)


if __name__ == "__main__":
    main()
