"""Automatic candidates, each of which starts where its fold's last optima point."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._engine.data.reduced import Reduced
from .._engine.optimize import Report, Stop, optimize
from .._engine.solve import Relay, automatic_rule, reduced_for
from .fits import Candidate, Fitted, Setting, Task
from .folds import Fold

# A grid's lanes hold all their results until they end.
FOLDS_A_LANE, WEIGHTS_A_LANE = 10, 10_000_000
FARTHEST_BACK, FARTHEST_AHEAD = -2, 1  # along a path, in lengths of its last stride
TIGHT_TOL = 1e-6  # so near its optimum, a fit no longer depends on its Hessian
MOSTLY_L1, TALL_ROWS = 0.5, 10  # an l1_ratio, and the rows for each column


class Optimum(NamedTuple):
    alpha: float
    position: np.ndarray


def _extrapolate(optima: list[Optimum], alpha: float, keeps_signs: bool) -> np.ndarray:
    """Optima lie nearly on a line, against the penalty's logarithm."""
    before, last = optima[0], optima[-1]
    if before.alpha == last.alpha or not alpha * before.alpha * last.alpha:
        return last.position
    strides = np.log(alpha / last.alpha) / np.log(last.alpha / before.alpha)
    strides = np.clip(strides, FARTHEST_BACK, FARTHEST_AHEAD)
    start = last.position + strides * (last.position - before.position)
    if keeps_signs:
        start[:, :-1] *= start[:, :-1] * last.position[:, :-1] > 0
    return start


class Lane:
    """Folds that take turns, and pass on which kind of Hessian serves.

    They never share a start, which would let held-out rows into a loosely solved fit.
    """

    def __init__(
        self, setting: Setting, folds: list[Fold], reduced: Reduced | None, tol: float
    ) -> None:
        self._setting, self._tol = setting, tol
        self._relay = Relay(reduced, setting.needs_weights)
        self._optima: dict[Fold, list[Optimum]] = {fold: [] for fold in folds}

    def fit(self, candidate: Candidate, report: Report) -> list[Fitted]:
        shares = self._shares_hessian(candidate)
        return [
            self._fit(fold, candidate, report, is_alike=shares and turn > 0)
            for turn, fold in enumerate(self._optima)
        ]

    def _shares_hessian(self, candidate: Candidate) -> bool:
        """Tell whether a fold may use another's, which has seen its held-out rows.

        A loose fit would be the more careful along those rows, and so score too well.
        That does not show where few weights are free, among many rows.
        """
        n, d = self._setting.X.shape
        has_few_weights = candidate.l1_ratio >= MOSTLY_L1 and n >= TALL_ROWS * d
        return self._tol <= TIGHT_TOL or has_few_weights

    def _fit(
        self, fold: Fold, candidate: Candidate, report: Report, is_alike: bool
    ) -> Fitted:
        objective = self._setting.objective([fold], candidate.alpha, candidate.l1_ratio)
        optima, converged = self._optima[fold], False
        if fold.weighted.number > 1:
            # A copy of its own rows is made for each fit, or all folds' would be held.
            is_apart = fold.own_rows is not None
            relay = (
                Relay(reduced_for(objective, self._tol)) if is_apart else self._relay
            )
            start = objective.zeros()
            if optima:
                start = _extrapolate(optima, candidate.alpha, candidate.l1_ratio > 0)
            if is_apart or not optima:
                start = relay.coordinates(start)
            rule = relay.rule(objective, start, self._tol, is_alike)
            solution = optimize(rule, candidate.n_steps, report)
            if converged := solution.stop is Stop.CONVERGED:
                end = solution.weights if is_apart else rule.position
                optima[:] = *optima[-1:], Optimum(candidate.alpha, end)
        if not converged:  # where it ends then depends on its start, so be a lone fit
            alone = automatic_rule(objective, objective.zeros(), self._tol)
            solution = optimize(alone, candidate.n_steps, report)
        weights = fold.weighted.widen(solution.weights)
        sound = solution.stop is Stop.CONVERGED
        rows = relay.rows if converged else None
        return Fitted(
            fold, candidate.number, weights, solution.costs[:, 0], sound, rows
        )


def fold_shares(setting: Setting, most: int) -> Iterator[list[Fold]]:
    """Yield the folds of each lane: a share for every job, but never over ``most``."""
    for folds in setting.folds_alike():
        size = min(most, -(-len(folds) // setting.n_jobs))
        yield from (folds[start : start + size] for start in range(0, len(folds), size))


def reduced_rows(
    setting: Setting, least_alpha: float, l1_ratio: float, tol: float, n_alphas: int
) -> Reduced | None:
    if not (sharing := [fold for fold in setting.folds if fold.own_rows is None]):
        return None
    objective = setting.objective(sharing[:1], least_alpha, l1_ratio)
    return reduced_for(objective, tol, n_alphas * len(sharing))


def path_tasks(
    setting: Setting, candidates: list[Candidate], tol: float
) -> Iterator[Task]:
    """Yield tasks that go from the strongest penalty to the weakest."""
    paths: dict[tuple[int, float], list[Candidate]] = defaultdict(list)
    for candidate in sorted(candidates, key=lambda each: -each.alpha):
        l1_ratio = candidate.l1_ratio if candidate.alpha else 0  # no penalty is smooth
        paths[candidate.n_steps, l1_ratio].append(candidate)

    def follow(
        path: list[Candidate], folds: list[Fold], rows: Reduced | None, report: Report
    ) -> list[Fitted]:
        lane = Lane(setting, folds, rows, tol)
        return [fit for candidate in path for fit in lane.fit(candidate, report)]

    for (_, l1_ratio), path in paths.items():
        rows = reduced_rows(setting, path[-1].alpha, l1_ratio, tol, len(path))
        n_weights = len(path) * setting.whole.weighted.number * setting.X.shape[1]
        most = min(max(1, WEIGHTS_A_LANE // n_weights), FOLDS_A_LANE)
        for folds in fold_shares(setting, most):
            yield partial(follow, path, folds, rows)
