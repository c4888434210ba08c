"""A search's scorers, and the metadata that each of them gets."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from .._support.devices import fetched

Scorer = Callable[..., float | dict[str, float]]
type Scoring = str | Scorer | Sequence[str] | Mapping[str, str | Scorer]
Metadata = dict[str, object]

SOLE = "score"  # the name of a scorer that is given alone


def is_routing() -> bool:
    return get_config()["enable_metadata_routing"]


def is_several(scoring: Scoring | None) -> bool:
    return isinstance(scoring, list | tuple | set | dict)


def by_name(scoring: Scoring) -> dict[str, str | Scorer]:
    """Return each scorer under the name that it has in ``cv_results_``."""
    if isinstance(scoring, str) or callable(scoring):
        return {SOLE: scoring}
    if isinstance(scoring, set):
        scoring = sorted(scoring)
    if is_several(scoring) and scoring and all(isinstance(n, str) for n in scoring):
        if isinstance(scoring, Mapping):
            return {name: given or "accuracy" for name, given in scoring.items()}
        return {name: name for name in scoring}
    raise ValueError(
        "scoring must be a scorer or its name, a list of names, or a dict of scorers "
        f"by name, got {scoring!r}."
    )


def chooser_of(refit: bool | str, names: Iterable[str]) -> str:
    """Return the name of the score that picks the winner."""
    names = list(names)
    if refit is True or (isinstance(refit, str) and names == [SOLE]):
        return names[0]
    if isinstance(refit, str) and refit in names:
        return refit
    choices = "True" if names == [SOLE] else f"True or one of {names}"
    raise ValueError(f"refit must be {choices}, got {refit!r}.")


def wants_weights(search: BaseEstimator, method: str) -> bool:
    """Tell whether they are for this method itself, and not only for some scorer."""
    if not is_routing():
        return True
    own = getattr(BaseEstimator.get_metadata_routing(search), method)
    return own.requests["sample_weight"] is not False


def as_scorer(search: BaseEstimator, given: str | Scorer) -> Scorer:
    """A scorer that is only named cannot ask for the weights, so we ask for it."""
    scorer = check_scoring(scoring=given)
    if isinstance(given, str) and is_routing():
        scorer.set_score_request(sample_weight=wants_weights(search, "score"))
    return scorer


def _takes_weights(scorer: Scorer) -> bool:
    if hasattr(scorer, "set_score_request"):  # made by scikit-learn, around a metric
        return "sample_weight" in get_routing_for_object(scorer).score.requests
    return "sample_weight" in inspect.signature(scorer).parameters


def weights_for(scorer: Scorer, sample_weight: object) -> Metadata:
    """Return a scorer's metadata when nothing is routed."""
    if sample_weight is None:
        return {}
    if _takes_weights(scorer):
        return {"sample_weight": sample_weight}
    message = "A scorer takes no sample_weight, so its scores are unweighted."
    warnings.warn(message, stacklevel=6)
    return {}


class Judge(NamedTuple):
    """A scorer, as it was given and as it is called."""

    given: str | Scorer
    scorer: Scorer
    metadata: Metadata


def router_for(search: BaseEstimator, scoring: Scoring) -> MetadataRouter:
    router = MetadataRouter(owner=search).add_self_request(search)
    to_split = MethodMapping().add(caller="fit", callee="split")
    router.add(splitter=search.cv, method_mapping=to_split)
    to_score = MethodMapping().add(caller="fit", callee="score")
    to_score.add(caller="score", callee="score")
    for name, given in by_name(scoring).items():
        router.add(
            **{f"scorer_{name}": as_scorer(search, given)}, method_mapping=to_score
        )
    return router


def route(
    search: BaseEstimator, scoring: Scoring, method: str, metadata: Metadata
) -> tuple[dict[str, Judge], Metadata]:
    """Return the scorers with their metadata, and the splitter's."""
    metadata = {n: fetched(each) for n, each in metadata.items() if each is not None}
    routed = process_routing(search, method, **metadata) if is_routing() else None
    if routed is None and (unknown := set(metadata) - {"sample_weight", "groups"}):
        raise ValueError(
            f"To pass {sorted(unknown)} to a scorer, first call "
            "sklearn.set_config(enable_metadata_routing=True)."
        )
    judges = {}
    for name, given in by_name(scoring).items():
        scorer = as_scorer(search, given)
        if routed is None:
            own = weights_for(scorer, metadata.get("sample_weight"))
        else:
            own = routed[f"scorer_{name}"].score
        judges[name] = Judge(given, scorer, own)
    return judges, routed.splitter.get("split", {}) if routed else {}
