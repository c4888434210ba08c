"""A search's scorers, and the metadata that each of them gets."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from sklearn import get_config
from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import get_routing_for_object

Scorer = Callable[..., float | dict[str, float]]
Scoring: TypeAlias = str | Scorer | Sequence[str] | Mapping[str, str | Scorer]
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
        return dict(
            scoring if isinstance(scoring, Mapping) else {n: n for n in scoring}
        )
    raise ValueError(
        "scoring must be a scorer or its name, a list of names, or a dict of scorers "
        f"by name, got {scoring!r}."
    )


def as_scorer(given: str | Scorer) -> Scorer:
    """A scorer that is only named cannot ask for the weights, so we ask for it."""
    scorer = check_scoring(scoring=given)
    if isinstance(given, str) and is_routing():
        scorer.set_score_request(sample_weight=True)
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
