"""The candidates that a search has tried, and the two ways in which it tries them."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np

from .._classifier import GDLogisticRegression
from .._classifier.progress import MAX_TASKS
from .batches import batch_tasks, batch_workers
from .fits import Candidate, Setting, Task
from .panel import Scores
from .paths import Lane, fold_shares, path_tasks, reduced_rows
from .progress import SearchProgress
from .results import Params, Results
from .running import results_of
from .scale import Scale, scales_of
from .scorers import chooser_of
from .scoring import HeldOut
from .walk import Outcome, walk

WALKED_LOSS = " loss"  # the name under which a walk has its own score taken
RANKING_TOL = 1e-3  # a fold that is solved further ranks the alphas no differently
USUAL_STRIDES = 5


class Trials:
    """``make_model`` turns parameters into an unfitted, checked estimator."""

    def __init__(
        self,
        setting: Setting,
        held_out: HeldOut,
        make_model: Callable[[Params], GDLogisticRegression],
        progress: SearchProgress,
    ) -> None:
        self._setting, self._held_out = setting, held_out
        self._make_model, self._progress = make_model, progress
        self._params: list[Params] = []
        self._models: list[GDLogisticRegression] = []
        self._scores: dict[int, dict[int, Scores]] = defaultdict(dict)  # then by fold
        self._unsound: set[int] = set()

    def _add(self, params: Params) -> Candidate:
        model, number = self._make_model(params), len(self._models)
        self._params.append(params)
        self._models.append(model)
        rate, n_steps = model.learning_rate, int(model.num_iterations)
        return Candidate(number, rate, n_steps, model._alpha(), float(model.l1_ratio))

    def _run(self, tasks: list[Task], n_workers: int, tasks_a_report: int) -> None:
        with results_of(tasks, n_workers) as results:
            for count, fitted in enumerate(results, 1):
                self._unsound.update(fit.candidate for fit in fitted if not fit.sound)
                for fit, scores in self._held_out.scores(fitted, self._models):
                    self._scores[fit.candidate][fit.fold.number] = scores
                if not count % tasks_a_report:
                    self._progress.report()

    def _names(self) -> list[str]:
        """Return the scorers' names, or those of the scores that one of them gave."""
        cells = (cell for own in self._scores.values() for cell in own.values())
        found = dict.fromkeys(name for cell in cells for name in cell)
        names = (
            self._held_out.names if found.keys() <= set(self._held_out.names) else found
        )
        return [name for name in names if name != WALKED_LOSS]

    def _by_fold(self, candidate: int, name: str) -> np.ndarray:
        own, folds = self._scores[candidate], self._setting.folds
        return np.array([own.get(f.number, {}).get(name, np.nan) for f in folds], float)

    def try_grid(self, grid: list[Params], tol: float) -> Results:
        setting, candidates = self._setting, [self._add(params) for params in grid]
        automatic = [each for each in candidates if each.rate == "auto"]
        fixed = [each for each in candidates if each.rate != "auto"]
        tasks = [*path_tasks(setting, automatic, tol), *batch_tasks(setting, fixed)]
        tasks_a_report = -(-len(tasks) // MAX_TASKS)
        self._progress.begin(len(tasks) // tasks_a_report)
        self._run(
            tasks, batch_workers(setting) if fixed else setting.n_jobs, tasks_a_report
        )
        return self._results(list(range(len(grid))))

    def try_walks(self, grid: list[Params], tol: float, refit: bool | str) -> Results:
        """Find alphas for each of these other parameters."""
        self._progress.begin(None)
        l1_ratios = [float(others.get("l1_ratio", 0)) for others in grid]
        scales = scales_of(self._setting, l1_ratios)
        for others, scale in zip(grid, scales, strict=True):
            self._walk(others, scale, max(tol, RANKING_TOL), refit)
        alphas = np.array([model.alpha for model in self._models])
        # The strongest penalty comes first, and so wins a tie.
        return self._results(np.argsort(-alphas, kind="stable").tolist())

    def _walk(
        self, others: Params, scale: Scale, tol: float, refit: bool | str
    ) -> None:
        setting = self._setting
        least_alpha = scale.first_alpha / scale.stride**USUAL_STRIDES
        rows = reduced_rows(setting, least_alpha, scale.l1_ratio, tol, USUAL_STRIDES)
        shares = fold_shares(setting, len(setting.folds))
        lanes = [Lane(setting, folds, rows, tol) for folds in shares]

        def outcome_at(alpha: float) -> Outcome:
            candidate = self._add({"alpha": alpha, **others})
            tasks: list[Task] = [partial(lane.fit, candidate) for lane in lanes]
            self._run(tasks, setting.n_jobs, len(tasks))
            loss = -self._by_fold(candidate.number, WALKED_LOSS).mean()
            chooser = chooser_of(refit, self._names())
            score = self._by_fold(candidate.number, chooser).mean()
            return Outcome(loss, score, candidate.number not in self._unsound)

        walk(scale, outcome_at)

    def _results(self, order: list[int]) -> Results:
        scores = {
            name: np.array([self._by_fold(number, name) for number in order])
            for name in self._names()
        }
        sound = np.array([number not in self._unsound for number in order])
        return Results([self._params[number] for number in order], scores, sound)
