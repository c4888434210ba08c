"""Fitting every candidate on every fold, sharing all the work that can be shared.

A fold is a sample weight that is zero on the held-out rows, so ``X`` is never split.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._engine.automatic import Automatic
from .._engine.design import THREADED_WORK, Design
from .._engine.fixed_rate import FixedRate
from .._engine.links import link_for
from .._engine.optimize import Stop, optimize
from .._engine.sample_space import RowBasis
from .._engine.solve import make_design, zero_weights
from .._engine.threads import threads_allowed

BATCH_BYTES = 64e6
BATCH_OUTPUTS = 512  # a wider matrix product is no faster for each model


class Fold(NamedTuple):
    number: int
    classes: np.ndarray
    targets: np.ndarray
    train_weights: Callable[[], np.ndarray]  # made on demand, as folds may be many


class Candidate(NamedTuple):
    rate: Any
    n_steps: int
    alpha: float


class Fitted(NamedTuple):
    fold: Fold
    candidate: int
    weights: np.ndarray
    converged: bool = True


Job = Callable[[], list[Fitted]]


class Grid:
    """The jobs of one search, which may run in any order or at once."""

    def __init__(
        self, X: Any, candidates: list[Candidate], tol: float, fit_intercept: bool
    ) -> None:
        self._X, self._candidates = X, candidates
        self._tol, self._fit_intercept = tol, fit_intercept
        # A path is the candidates that one descent passes through, in that order.
        self._fixed: dict[tuple[float, float], list[int]] = defaultdict(list)
        self._automatic: dict[int, list[int]] = defaultdict(list)
        for index, (rate, n_steps, alpha) in enumerate(candidates):
            if rate == "auto":
                self._automatic[n_steps].append(index)
            else:
                self._fixed[rate, alpha].append(index)

    def workers(self, n_jobs: int) -> int:
        """Return how many jobs to run at once. A big batch has threads of its own."""
        if self._fixed and self._X.size > THREADED_WORK:
            return max(1, n_jobs // threads_allowed())
        return n_jobs

    def jobs(self, folds: list[Fold], n_workers: int) -> Iterator[Job]:
        if self._automatic:
            least = min(c.alpha for c in self._candidates if c.rate == "auto")
            design = self._design(folds[:1], least)
            basis = RowBasis.of(design, design.penalty.min())
            for path in self._automatic.values():
                path = sorted(path, key=lambda index: -self._candidates[index].alpha)
                yield from (partial(self._alpha_path, f, path, basis) for f in folds)

        # Only folds with the same classes can share a batch.
        alike: dict[Any, list[Any]] = defaultdict(list)
        for fold in folds:
            alike[tuple(fold.classes)] += [(fold, path) for path in self._fixed]
        for classes, models in alike.items():
            if models:
                size = min(self._batch_size(len(classes)), -(-len(models) // n_workers))
                for start in range(0, len(models), size):
                    yield partial(self._fixed_batch, models[start : start + size])

    def _batch_size(self, n_classes: int) -> int:
        (n, d), n_outputs = self._X.shape, link_for(n_classes).n_outputs
        kept = max(map(len, self._fixed.values())) + 4  # checkpoints, working copies
        model_bytes = 8 * (3 * n + kept * n_outputs * d)
        return max(1, int(min(BATCH_BYTES / model_bytes, BATCH_OUTPUTS / n_outputs)))

    def _design(self, folds: list[Fold], alpha: Any) -> Design:
        weights = np.array([fold.train_weights() for fold in folds])
        targets, n_classes = folds[0].targets, len(folds[0].classes)
        return make_design(
            self._X, targets, n_classes, weights, alpha, self._fit_intercept
        )

    def _alpha_path(
        self, fold: Fold, path: list[int], basis: RowBasis | None
    ) -> list[Fitted]:
        """Go from the strongest penalty down, each fit starting at the last optimum."""
        fitted: list[Fitted] = []
        for index in path:
            _, n_steps, alpha = self._candidates[index]
            design = self._design([fold], alpha)
            # A fit that is cut short depends on its start, so it must start from zero.
            starts = [fitted[-1].weights] if fitted and fitted[-1].converged else []
            for start in (*starts, zero_weights(design)):
                solution = optimize(Automatic(design, start, self._tol, basis), n_steps)
                if converged := solution.stop is Stop.CONVERGED:
                    break
            fitted.append(Fitted(fold, index, solution.weights, converged))
        return fitted

    def _fixed_batch(
        self, models: list[tuple[Fold, tuple[float, float]]]
    ) -> list[Fitted]:
        """Descend with all models as one matrix, pausing at each step count."""
        rates, alphas = np.transpose([path for _, path in models])
        design = self._design([fold for fold, _ in models], alphas)
        counts = sorted({c.n_steps for c in self._candidates if c.rate != "auto"})
        rates = rates.repeat(design.link.n_outputs)[:, None]
        rule = FixedRate(design, zero_weights(design), rates, counts[-1])
        weights = {}
        for count, more in zip(counts, np.diff(counts, prepend=0), strict=True):
            weights[count] = np.split(optimize(rule, int(more)).weights, len(models))
        return [
            Fitted(fold, index, weights[self._candidates[index].n_steps][place])
            for place, (fold, path) in enumerate(models)
            for index in self._fixed[path]
        ]
