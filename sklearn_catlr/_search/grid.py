"""Fitting every candidate on every fold, sharing all the work that can be shared."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._classifier.classes import WeightedClasses
from .._engine import plan
from .._engine.data.row_basis import RowBasis
from .._engine.links import link_for
from .._engine.objective import Objective
from .._engine.optimize import Report, Stop, optimize
from .._engine.rules.fixed_rate import JUDGED_STEPS, symptom_of
from .._engine.solve import (
    automatic_rule,
    basis_for,
    fixed_rate_rule,
    job_of,
    make_objective,
)
from .._engine.threads import threads_allowed
from .._support.arrays import Matrix
from .folds import Fold


class Candidate(NamedTuple):
    rate: float | str
    n_steps: int
    alpha: float


class Fitted(NamedTuple):
    fold: Fold
    candidate: int
    weights: np.ndarray  # for every class
    sound: bool  # whether a lone fit would have ended with no warning


Task = Callable[[Report], list[Fitted]]  # the report is its way to be interrupted
Model = tuple[Fold, tuple[float, float]]  # at a fixed rate and alpha


class Grid:
    """The tasks of one search, which may run in any order or at once."""

    def __init__(
        self, X: Matrix, candidates: list[Candidate], tol: float, fit_intercept: bool
    ) -> None:
        self._X, self._candidates = X, candidates
        self._tol, self._fit_intercept = tol, fit_intercept
        # A path is the candidates that one descent passes through, in that order.
        self._fixed: dict[tuple[float, float], list[int]] = defaultdict(list)
        self._automatic: dict[int, list[int]] = defaultdict(list)
        for index, (rate, n_steps, alpha) in enumerate(candidates):
            if isinstance(rate, str):
                self._automatic[n_steps].append(index)
            else:
                self._fixed[rate, alpha].append(index)

    def workers(self, n_jobs: int) -> int:
        """Return how many tasks to run at once. A big batch has threads of its own."""
        if self._fixed and self._X.size > plan.THREADED_WORK:
            return max(1, n_jobs // threads_allowed())
        return n_jobs

    def tasks(self, folds: list[Fold], n_workers: int) -> Iterator[Task]:
        if self._automatic:
            least = min(c.alpha for c in self._candidates if c.rate == "auto")
            basis = basis_for(self._objective(folds[:1], least))
            for path in self._automatic.values():
                path = sorted(path, key=lambda index: -self._candidates[index].alpha)
                yield from (partial(self._alpha_path, f, path, basis) for f in folds)

        # Only folds with the same classes can share a batch.
        alike: dict[WeightedClasses, list[Model]] = defaultdict(list)
        for fold in folds:
            for path_key in self._fixed:
                alike[fold.weighted].append((fold, path_key))
        for weighted, models in alike.items():
            job = job_of(self._X, link_for(weighted.number).n_outputs)
            most = plan.models_a_batch(job, max(map(len, self._fixed.values())))
            size = min(most, -(-len(models) // n_workers))
            for start in range(0, len(models), size):
                yield partial(self._fixed_batch, models[start : start + size])

    def _objective(self, folds: list[Fold], alpha: float | np.ndarray) -> Objective:
        weights = np.array([fold.weights() for fold in folds])
        targets, n_classes = folds[0].targets(), folds[0].weighted.number
        return make_objective(
            self._X, targets, n_classes, weights, alpha, self._fit_intercept
        )

    def _alpha_path(
        self, fold: Fold, path: list[int], basis: RowBasis | None, report: Report
    ) -> list[Fitted]:
        """Go from the strongest penalty down, each fit starting at the last optimum."""
        fitted: list[Fitted] = []
        warm: list[np.ndarray] = []
        for index in path:
            _, n_steps, alpha = self._candidates[index]
            objective = self._objective([fold], alpha)
            # A fit that is cut short depends on its start, so it must start from zero.
            for start in (*warm, objective.zeros()):
                rule = automatic_rule(objective, start, self._tol, basis)
                solution = optimize(rule, n_steps, report)
                if converged := solution.stop is Stop.CONVERGED:
                    break
            warm = [solution.weights] if converged else []
            fitted.append(
                Fitted(fold, index, fold.weighted.widen(solution.weights), converged)
            )
        return fitted

    def _fixed_batch(self, models: list[Model], report: Report) -> list[Fitted]:
        """Descend with all models as one matrix, pausing at each step count."""
        rates, alphas = np.transpose([path for _, path in models])
        objective = self._objective([fold for fold, _ in models], alphas)
        counts = sorted({c.n_steps for c in self._candidates if c.rate != "auto"})
        judged = {0, *(n - back for n in counts for back in range(1, JUDGED_STEPS + 1))}
        rates = rates.repeat(objective.link.n_outputs)[:, None]
        rule = fixed_rate_rule(objective, objective.zeros(), rates, counts[-1], judged)
        fitted, costs = [], np.empty((0, len(models)))
        for count, more in zip(counts, np.diff(counts, prepend=0), strict=True):
            solution = optimize(rule, int(more), report)
            costs = np.vstack((costs, solution.costs))
            curves = np.vstack((costs, rule.cost())).T
            weights = np.split(solution.weights, len(models))
            for (fold, path), own, curve in zip(models, weights, curves, strict=True):
                sound = symptom_of(curve, objective.dtype) is None
                fitted += [
                    Fitted(fold, index, fold.weighted.widen(own), sound)
                    for index in self._fixed[path]
                    if self._candidates[index].n_steps == count
                ]
        return fitted
