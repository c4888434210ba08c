"""What a model file stores of each step.

The keys of these tables are the format, and never change. The attributes that they
point to may be renamed freely.
"""

from sklearn.base import BaseEstimator

from .._classifier import GDLogisticRegression
from .._embedder import ImageEmbedder
from .._embedder.familiar import Familiar
from .._engine.stream import StreamState
from .._flattener import ImageFlattener
from .._pixel_range import PixelRanges

State = dict[str, object]

_INPUTS = {"n_features_in": "n_features_in_", "feature_names_in": "feature_names_in_"}
_ATTRIBUTES: dict[type, dict[str, str]] = {
    ImageFlattener: {"image_shape": "image_shape_", "white": "_ranges", **_INPUTS},
    ImageEmbedder: {
        "revision": "revision_",
        "size": "size_",
        "precision": "precision_",
        "n_features_out": "n_features_out_",
        "own_recipe": "_own_recipe",
        "familiar": "_familiar",
        "white": "_ranges",
    },
    GDLogisticRegression: {
        "coef": "coef_",
        "intercept": "intercept_",
        "classes": "classes_",
        "n_iter": "n_iter_",
        "loss_curve": "loss_curve_",
        "stream": "_stream",
        "term_size": "_term_size",
        **_INPUTS,
    },
}
# Values that are records themselves: their class, and its fields by their stored keys.
_RECORDS: dict[str, tuple[type, dict[str, str]]] = {
    "white": (
        PixelRanges,
        {"learnt": "learnt", "fixed": "fixed", "signed_extent": "signed_extent"},
    ),
    "familiar": (Familiar, {"directions": "directions", "least": "least"}),
    "stream": (
        StreamState,
        {
            "weight": "weight",
            "n_batches": "n_batches",
            "mean": "mean",
            "low": "low",
            "high": "high",
            "squared_gradients": "squared_gradients",
            "class_totals": "class_totals",
        },
    ),
}
STEPS = {step.__name__: step for step in _ATTRIBUTES}  # all that a file can name


def _stored(source: object, attributes: dict[str, str]) -> State:
    values = vars(source)
    return {key: values[name] for key, name in attributes.items() if name in values}


def stored_state(step: BaseEstimator) -> State:
    state = _stored(step, _ATTRIBUTES[type(step)])
    for key in state.keys() & _RECORDS:
        state[key] = _stored(state[key], _RECORDS[key][1])
    return state


def restore(step: BaseEstimator, state: State) -> None:
    for key, value in state.items():
        if key in _RECORDS and isinstance(value, dict):
            record, fields = _RECORDS[key]
            value = record(**{fields[name]: item for name, item in value.items()})
        setattr(step, _ATTRIBUTES[type(step)][key], value)


def upgraded_from_1(state: State) -> State:
    """Return format 1's state, whose keys had underscores, under today's keys."""
    return {
        "white" if key == "_ranges" else key.strip("_"): value
        for key, value in state.items()
    }
