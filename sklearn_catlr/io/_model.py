"""The model file: a fitted Pipeline as JSON and arrays, with no pickle."""

import json
import os
from dataclasses import asdict
from typing import Any

import h5py
import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._classifier import GDLogisticRegression
from .._embedder import ImageEmbedder
from .._engine.stream import StreamState
from .._flattener import ImageFlattener
from .._pixel_range import PixelRanges
from .._search import GDLogisticRegressionCV
from ._files import StrPath, create_h5, datasets_in, open_h5, read_whole

FORMAT, VERSION = "sklearn-catlr model", 1

# The only classes that a file can name, with the state that it holds for each.
_INPUTS = ("n_features_in_", "feature_names_in_")
_STATE: dict[type, tuple[str, ...]] = {
    ImageFlattener: ("image_shape_", "_ranges", *_INPUTS),
    ImageEmbedder: ("revision_", "size_", "n_features_out_", "_ranges"),
    GDLogisticRegression: (
        *("coef_", "intercept_", "classes_", "n_iter_", "loss_curve_", "_stream"),
        *_INPUTS,
    ),
}
_STEPS = {step.__name__: step for step in _STATE}
_RECORDS: dict[str, Any] = {"ranges": PixelRanges, "stream": StreamState}


def _encode(value: Any, file: h5py.File) -> Any:
    """Return ``value`` as JSON, writing its numeric arrays into ``file``."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        return {"objects" if value.dtype == object else "text": value.tolist()}
    if isinstance(value, np.ndarray):
        name = f"array_{len(file)}"
        file.create_dataset(name, data=value, fletcher32=True)
        return {"array": name}
    if isinstance(value, dict):
        return {
            "dict": [[_encode(part, file) for part in item] for item in value.items()]
        }
    if isinstance(value, tuple | list):
        return {"tuple": [_encode(item, file) for item in value]}
    if isinstance(value, type | np.dtype):
        return {"dtype": np.dtype(value).name}
    for tag, record in _RECORDS.items():
        if isinstance(value, record):
            return {tag: _encode(asdict(value), file)}
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, arrays: dict[str, h5py.Dataset]) -> Any:
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    match tag:
        case "text" | "objects":
            return np.array(content, dtype=str if tag == "text" else object)
        case "array":
            return read_whole(arrays[content])
        case "dict":
            return {
                _decode(key, arrays): _decode(item, arrays) for key, item in content
            }
        case "tuple":
            return tuple(_decode(item, arrays) for item in content)
        case "dtype":
            return np.dtype(content).type
    return _RECORDS[tag](**_decode(content, arrays))


def _describe(name: str, step: Any, file: h5py.File) -> dict[str, Any]:
    params = step.get_params()
    if isinstance(step, ImageEmbedder):
        params["device"] = None  # the next machine chooses its own
        if os.path.isdir(step.model):
            params["model"] = os.path.abspath(step.model)
    state = {key: vars(step)[key] for key in _STATE[type(step)] if key in vars(step)}
    return {
        "name": name,
        "class": type(step).__name__,
        "params": {key: _encode(value, file) for key, value in params.items()},
        "state": {key: _encode(value, file) for key, value in state.items()},
    }


def _rebuild(entry: dict[str, Any], arrays: dict[str, h5py.Dataset]) -> tuple[str, Any]:
    kind = _STEPS[entry["class"]]
    step = kind(**{key: _decode(v, arrays) for key, v in entry["params"].items()})
    for key in _STATE[kind]:
        if key in entry["state"]:
            setattr(step, key, _decode(entry["state"][key], arrays))
    check_is_fitted(step)
    return entry["name"], step


def _storable_steps(pipeline: Any) -> list[tuple[str, Any]]:
    pipeline = getattr(pipeline, "best_estimator_", pipeline)
    steps = []
    for name, step in getattr(pipeline, "steps", [("classifier", pipeline)]):
        if step in (None, "passthrough"):
            continue
        if type(step) not in (*_STATE, GDLogisticRegressionCV):
            raise TypeError(
                f"A model file cannot hold a {type(step).__name__}, only this "
                "package's own steps. For other Pipelines, use joblib or skops."
            )
        check_is_fitted(step)
        steps.append((name, getattr(step, "best_estimator_", step)))
    if not steps or not isinstance(steps[-1][1], GDLogisticRegression):
        raise TypeError("A model must end in a classifier.")
    return steps


def save_model(path: StrPath, pipeline: Any, *, overwrite: bool = False) -> None:
    """Write a fitted Pipeline to a versioned HDF5 file, with no pickle.

    A save that fails or is killed leaves any old file whole.

    Parameters
    ----------
    path : path
        The file to make.
    pipeline : Pipeline
        Made of this package's steps. A lone classifier will do too. Of a search, the
        refitted winner is stored. Of an `ImageEmbedder`, the network's name and
        revision are stored, not its weights.
    overwrite : bool, default=False
        Whether to replace an existing file.
    """
    steps = _storable_steps(pipeline)
    with create_h5(path, overwrite) as file:
        described = [_describe(name, step, file) for name, step in steps]
        text = json.dumps({"format": FORMAT, "version": VERSION, "steps": described})
        data = np.frombuffer(text.encode(), np.uint8)
        file.create_dataset("manifest", data=data, fletcher32=True)


def load_model(path: StrPath) -> Pipeline:
    """Read a file that `save_model` wrote. No code in the file can run.

    Parameters
    ----------
    path : path
        The file.

    Returns
    -------
    pipeline : Pipeline
        Fitted, and ready to predict.

    Raises
    ------
    ValueError
        If the file is damaged, is no model, or comes from a newer version.
    """
    with open_h5(path) as file:
        arrays = datasets_in(file)
        if "manifest" not in arrays:
            raise ValueError(f"{path} is not a sklearn-catlr model. Is it a dataset?")
        try:
            manifest = json.loads(read_whole(arrays["manifest"]).tobytes())
            if manifest["format"] != FORMAT:
                raise ValueError("unknown format")
            if manifest["version"] <= VERSION:
                return Pipeline(
                    [_rebuild(entry, arrays) for entry in manifest["steps"]]
                )
        except (ValueError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is a damaged model file ({error}).") from error
    raise ValueError(
        f"{path} has format version {manifest['version']}, and this sklearn-catlr "
        f"reads up to {VERSION}. Upgrade sklearn-catlr to open it."
    )
