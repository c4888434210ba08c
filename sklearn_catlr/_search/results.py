"""A search's scores as GridSearchCV lays them out, and what to warn of in them."""

import warnings

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

from .._support.advice import advice

Params = dict[str, float | str]

MOST_NAMED = 8  # candidates, in one warning


def results_table(params: list[Params], scores: np.ndarray) -> dict[str, object]:
    """Return ``cv_results_``. Candidates with a missing score share the last rank."""
    results: dict[str, object] = {}
    for name in params[0]:
        values = [candidate[name] for candidate in params]
        dtype = object if "auto" in values else None
        results[f"param_{name}"] = np.ma.MaskedArray(values, mask=False, dtype=dtype)
    results["params"] = params
    for number, column in enumerate(scores.T):
        results[f"split{number}_test_score"] = column
    means = results["mean_test_score"] = scores.mean(axis=1)
    results["std_test_score"] = scores.std(axis=1)
    ranks = rankdata(-np.where(np.isnan(means), -np.inf, means), method="min")
    results["rank_test_score"] = ranks.astype(np.int32)
    return results


def _rate_first(params: Params) -> list[tuple[str, float | str]]:
    return sorted(params.items(), key=lambda item: item[0] != "learning_rate")


def _named(params: list[Params], chosen: np.ndarray) -> str:
    names = [
        ", ".join(f"{key}={value}" for key, value in _rate_first(params[index]))
        for index in np.flatnonzero(chosen)
    ]
    more = f"; and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
    return "; ".join(names[:MOST_NAMED]) + more


def check_results(params: list[Params], scores: np.ndarray, sound: np.ndarray) -> None:
    """Refuse a search with no winner, and name the candidates not to be believed."""
    spoiled = np.isnan(scores).any(axis=1)
    if spoiled.all():
        raise ValueError(
            "No candidate has a score on every fold: the fits overflowed, or the "
            "scorer failed. Scale X down, lower the rates, or use fewer folds."
        )
    if spoiled.any():
        message = (
            f"{spoiled.sum()} candidates overflowed or have no score: "
            f"{_named(params, spoiled)}."
        )
        warnings.warn(message, FitFailedWarning, stacklevel=5)
    if (unsound := ~sound.all(axis=1) & ~spoiled).any():
        outcome = (
            "fit diverged, oscillated or ended short of an optimum on some fold, so "
            "its score says little."
        )
        python = f"At {_named(params, unsound)}, the {outcome}"
        message = advice("", python=python, command=f"A trial {outcome}")
        warnings.warn(ConvergenceWarning(message), stacklevel=5)
