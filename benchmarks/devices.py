"""The default fit on PyTorch tensors, against scikit-learn's array API fit."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import sklearn
import torch
from generated import clusters, correlated
from peers import PEER_GAP
from problems import clothing_embeddings
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from timing import duration, header, race, row, seconds
from torch import Tensor

from sklearn_catlr import GDLogisticRegression
from sklearn_catlr._support import dispatch

SOLVERS = ("newton-cg", "lbfgs")  # those that take tensors
TOLERANCES = (1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 3e-7, 1e-7, 3e-8, 1e-8)
ROWS_AT_ONCE = 50_000
Classifier = GDLogisticRegression | LogisticRegression


class Run(NamedTuple):
    time: float
    gap: float
    solver: str


def probe(n: int, device: str, d: int = 384, k: int = 1000) -> tuple[Tensor, Tensor]:
    """Draw on the device what `clusters` draws, as a million rows would be slow."""
    points = correlated(d + 2 * k, d, np.random.default_rng(0))
    points = torch.asarray(points, dtype=torch.float32, device=device)
    y, generator = torch.arange(n, device=device) % k, torch.Generator(device)
    centres = points[:k] + points[k + y[:k] // 5]
    noise = torch.randn((n, d), device=device, generator=generator.manual_seed(0))
    return (noise @ points[2 * k :] + 4 * centres[y]) / d**0.5 + 0.1, y


def objective(model: Classifier, X: Tensor, y: Tensor) -> float:
    w, b = model.coef_.double(), model.intercept_.double()
    cost = w.square().sum() / 2
    for rows, labels in zip(X.split(ROWS_AT_ONCE), y.split(ROWS_AT_ONCE), strict=True):
        logits = rows.double() @ w.T + b
        cost += torch.nn.functional.cross_entropy(logits, labels, reduction="sum")
    return cost.item()


def climb(solver: str, X: Tensor, y: Tensor, best: float) -> Iterator[Run]:
    """Yield runs at ever tighter tolerances, until one arrives."""
    for tol in TOLERANCES:
        model = LogisticRegression(solver=solver, tol=tol, max_iter=100_000)
        # NumPy's idle threads would fight PyTorch's.
        with threadpool_limits(1, "blas"), warnings.catch_warnings(action="ignore"):
            time = seconds(partial(model.fit, X, y))
        gap = objective(model, X, y) / best - 1
        yield Run(time, gap, solver)
        if gap <= PEER_GAP:
            return


def peer(X: Tensor, y: Tensor, best: float) -> Run:
    """Return the fastest run that arrives, or else the one that gets nearest."""
    runs = [run for solver in SOLVERS for run in climb(solver, X, y, best)]
    enough = max(PEER_GAP, 1.1 * min(run.gap for run in runs))
    return min(run for run in runs if run.gap <= enough)


def compare(label: str, X: Tensor, y: Tensor) -> None:
    best = objective(GDLogisticRegression(tol=1e-9).fit(X, y), X, y)
    time, gap, solver = peer(X, y, best)
    theirs = f"{solver}: {duration(time)}, {gap:.0e}"
    cells = [label, str(X.dtype).removeprefix("torch."), theirs]
    for is_on_cpu in (dispatch._is_cpu_tensor, lambda X: False)[: 1 + X.is_cpu]:
        ours = GDLogisticRegression()
        with patch.object(dispatch, "_is_cpu_tensor", is_on_cpu):
            (our_time,) = race(partial(ours.fit, X, y), budget=0.3)
        assert objective(ours, X, y) < best * (1 + 1e-6)
        cells.append(f"{duration(our_time)}, {time / our_time:.3g}x")
    row(*cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="such as cuda, for a large probe there")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of that probe")
    options = parser.parse_args()
    sklearn.set_config(array_api_dispatch=True)
    warnings.simplefilter("error", sklearn.exceptions.ConvergenceWarning)
    columns = "Problem", "Type", "scikit-learn, and its gap", "Ours"
    if options.device:
        header(*columns)
        compare(f"{options.rows:,} x 384, 1,000", *probe(options.rows, options.device))
        return
    header(*columns, "Ours, by a GPU's code")
    for label, (X, y) in {
        "Clothing embeddings": clothing_embeddings(),
        "10,000 x 384, 1,000": clusters(10_000, 384, 1000, np.random.default_rng(0)),
    }.items():
        for dtype in (torch.float32, torch.float64):
            compare(label, torch.asarray(X, dtype=dtype), torch.asarray(y))


if __name__ == "__main__":
    main()
