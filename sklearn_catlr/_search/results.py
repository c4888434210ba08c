"""A search's scores as GridSearchCV lays them out, and what to warn of in them."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

from .._support.advice import advice

Params = dict[str, float | str]

MOST_NAMED = 8  # candidates, in one warning


class Results(NamedTuple):
    params: list[Params]
    scores: dict[str, np.ndarray]  # by the scorer's name, each (candidates, folds)
    sound: np.ndarray  # whether each candidate's fits all ended with no warning


def results_table(results: Results) -> dict[str, object]:
    """Return ``cv_results_``. Candidates with a missing score share the last rank."""
    table: dict[str, object] = {}
    for name in results.params[0]:
        values = [candidate[name] for candidate in results.params]
        dtype = object if "auto" in values else None
        table[f"param_{name}"] = np.ma.MaskedArray(values, mask=False, dtype=dtype)
    table["params"] = results.params
    for name, scores in results.scores.items():
        for number, column in enumerate(scores.T):
            table[f"split{number}_test_{name}"] = column
        means = table[f"mean_test_{name}"] = scores.mean(axis=1)
        table[f"std_test_{name}"] = scores.std(axis=1)
        ranks = rankdata(-np.where(np.isnan(means), -np.inf, means), method="min")
        table[f"rank_test_{name}"] = ranks.astype(np.int32)
    return table


def _rate_first(params: Params) -> list[tuple[str, float | str]]:
    return sorted(params.items(), key=lambda item: item[0] != "learning_rate")


def _named(params: list[Params], chosen: np.ndarray) -> str:
    names = [
        ", ".join(f"{key}={value}" for key, value in _rate_first(params[index]))
        for index in np.flatnonzero(chosen)
    ]
    more = f"; and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
    return "; ".join(names[:MOST_NAMED]) + more


def check_results(results: Results, chooser: str, failure: Exception | None) -> None:
    """Refuse a search with no winner, and name the candidates not to be believed."""
    params, sound = results.params, results.sound
    spoiled = np.isnan(results.scores[chooser]).any(axis=1)
    if spoiled.all():
        cause = (
            "the fits overflowed, or a fold holds out too little to be scored. Scale X "
            "down, lower the rates, or use fewer folds."
        )
        cause = f"the scorer failed. {failure}" if failure else cause
        raise ValueError(
            f"No candidate has a score on every fold: {cause}"
        ) from failure
    if spoiled.any():
        message = (
            f"{spoiled.sum()} candidates overflowed or have no score: "
            f"{_named(params, spoiled)}."
        )
        warnings.warn(message, FitFailedWarning, stacklevel=6)
    if (unsound := ~sound & ~spoiled).any():
        outcome = (
            "fit diverged, oscillated or ended short of an optimum on some fold, so "
            "its score says little."
        )
        python = f"At {_named(params, unsound)}, the {outcome}"
        message = advice("", python=python, command=f"A trial {outcome}")
        warnings.warn(ConvergenceWarning(message), stacklevel=6)


def check_edge(params: list[Params], best: Params) -> None:
    """Warn if a better penalty may lie beyond the grid."""
    alphas = {each.get("alpha") for each in params}
    numbers = [alpha for alpha in alphas if not isinstance(alpha, str | None)]
    alpha = best.get("alpha")
    if len(numbers) > 1 and alpha != 0 and alpha in (min(numbers), max(numbers)):
        beyond = "smaller" if alpha == min(numbers) else "larger"
        message = (
            f"The best alpha, {alpha:g}, is on the edge of the grid, so a {beyond} one "
            'may be better. Widen alphas, or under "auto" leave it out.'
        )
        warnings.warn(message, stacklevel=5)
