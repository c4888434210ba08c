"""Fixed-rate candidates, whose folds, rates and penalties descend as one matrix."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise, product

import numpy as np

from .._engine import plan
from .._engine.links import link_for
from .._engine.optimize import Report, optimize
from .._engine.rules.fixed_rate import JUDGED_STEPS, symptom_of
from .._engine.solve import batch_rule, job_of
from .._engine.threads import threads_allowed
from .fits import Candidate, Fitted, Setting, Task
from .folds import Fold

Way = dict[int, list[Candidate]]  # those that one descent passes, by their step counts
Model = tuple[Fold, Way]


def batch_workers(setting: Setting) -> int:
    """Return how many batches to run at once. A big one has threads of its own."""
    if job_of(setting.X, 1).n_stored > plan.THREADED_WORK:
        return max(1, setting.n_jobs // threads_allowed())
    return setting.n_jobs


def batch_tasks(setting: Setting, candidates: list[Candidate]) -> Iterator[Task]:
    descents: dict[Candidate, Way] = defaultdict(dict)
    for candidate in candidates:
        way = descents[candidate._replace(number=0, n_steps=0)]
        way.setdefault(candidate.n_steps, []).append(candidate)
    for folds in setting.folds_alike() if candidates else ():
        models = list(product(folds, descents.values()))
        job = job_of(setting.X, link_for(folds[0].weighted.number).n_outputs)
        most = plan.models_a_batch(job, max(map(len, descents.values())))
        size = min(most, -(-len(models) // batch_workers(setting)))
        for start in range(0, len(models), size):
            yield partial(_descend, setting, models[start : start + size])


def _descend(setting: Setting, models: list[Model], report: Report) -> list[Fitted]:
    """Descend with all models as one matrix, pausing at each step count."""
    firsts = [way[min(way)][0] for _, way in models]
    rates, *penalties = np.transpose([(c.rate, c.alpha, c.l1_ratio) for c in firsts])
    objective = setting.objective([fold for fold, _ in models], *penalties)
    counts = sorted({count for _, way in models for count in way})
    judged = {0, *(n - back for n in counts for back in range(1, JUDGED_STEPS + 1))}
    rates = rates.repeat(objective.link.n_outputs)[:, None]
    costed = range(counts[-1]) if setting.needs_weights else judged  # for a scorer
    needs_weights = setting.needs_weights or models[0][0].own_rows is not None
    rule, rows = batch_rule(objective, rates, counts[-1], costed, needs_weights)
    fitted, curves = [], np.full((len(models), counts[-1] + 1), np.nan)
    for start, count in pairwise([0, *counts]):
        solution = optimize(rule, count - start, report)
        curves[:, start:][:, : len(solution.costs)] = solution.costs.T
        curves[:, count] = rule.cost()
        weights = np.split(solution.weights, len(models))
        for (fold, way), own, curve in zip(models, weights, curves, strict=True):
            sound = symptom_of(curve[: count + 1], objective.dtype) is None
            widened = fold.weighted.widen(own)
            fitted += [
                Fitted(fold, candidate.number, widened, curve[:count], sound, rows)
                for candidate in way.get(count, ())
            ]
    return fitted
