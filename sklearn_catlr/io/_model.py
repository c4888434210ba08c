"""The model file: a fitted Pipeline as JSON and arrays, with no pickle."""

import json
import os
from copy import copy

import h5py
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._classifier import GDLogisticRegression
from .._embedder import ImageEmbedder
from .._search import GDLogisticRegressionCV
from .._support.dispatch import OnDevices
from ._files import StrPath, datasets_in, open_h5, read_whole
from ._h5_layout import Datasets
from ._model_state import STEPS, restore, stored_state, upgraded_from_1
from ._model_values import Json, decode_all, encode_all
from ._writing import create_h5

FORMAT, VERSION = "sklearn-catlr model", 2


def _describe(name: str, step: BaseEstimator, file: h5py.File) -> Json:
    params = step.get_params()
    if isinstance(step, ImageEmbedder):
        params["device"] = params["cache"] = None  # the next machine chooses its own
        network = os.path.expanduser(step.model)
        params["model"] = (
            os.path.abspath(network) if os.path.isdir(network) else network
        )
    return {
        "name": name,
        "class": type(step).__name__,
        "params": encode_all(params, file),
        "state": encode_all(stored_state(step), file),
    }


def _rebuild(entry: Json, version: int, arrays: Datasets) -> tuple[str, BaseEstimator]:
    step = STEPS[entry["class"]](**decode_all(entry["params"], arrays))
    if isinstance(step, ImageEmbedder):
        step.cache = None  # a file has no say in where we write
        step.precision = entry["params"].get("precision", "float32")
    state = decode_all(entry["state"], arrays)
    restore(step, upgraded_from_1(state) if version == 1 else state)
    check_is_fitted(step)
    return entry["name"], step


def own_steps(pipeline: BaseEstimator, others: str) -> list[tuple[str, BaseEstimator]]:
    """Return the fitted steps, or name the tool for those that are not ours."""
    if not isinstance(pipeline, GDLogisticRegressionCV):  # scikit-learn's own search
        pipeline = getattr(pipeline, "best_estimator_", pipeline)
    steps: list[tuple[str, BaseEstimator]] = []
    for name, step in getattr(pipeline, "steps", [("classifier", pipeline)]):
        if step in (None, "passthrough"):
            continue
        if type(step) not in (*STEPS.values(), GDLogisticRegressionCV):
            raise TypeError(
                f"The file cannot hold a {type(step).__name__}, only this package's "
                f"own steps. For other Pipelines, use {others}."
            )
        check_is_fitted(step)
        # A copy has its arrays in NumPy, wherever it was fitted.
        if isinstance(step, GDLogisticRegressionCV):
            step = step._winner()
        elif isinstance(step, OnDevices):
            step = copy(step)
        if steps and hasattr(step, "feature_names_in_"):
            del step.feature_names_in_  # from `set_output`, which a file does not keep
        steps.append((name, step))
    if not steps or not isinstance(steps[-1][1], GDLogisticRegression):
        raise TypeError("A model must end in a classifier.")
    return steps


def save_model(
    path: StrPath, pipeline: BaseEstimator, *, overwrite: bool = False
) -> None:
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
    steps = own_steps(pipeline, "joblib or skops")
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
            version, entries = manifest["version"], manifest["steps"]
            if version <= VERSION:
                return Pipeline([_rebuild(each, version, arrays) for each in entries])
        except (ValueError, TypeError, AttributeError, KeyError) as error:
            raise ValueError(f"{path} is a damaged model file ({error}).") from error
    raise ValueError(
        f"{path} has format version {version}, and this sklearn-catlr "
        f"reads up to {VERSION}. Upgrade sklearn-catlr to open it."
    )
