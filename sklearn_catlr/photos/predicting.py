"""A saved model's answers, a batch of images at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from .._images.batches import Batch
from .._images.transformer import ImageTransformer, restate_white
from ..io import list_photos, load_model
from .pixels import batches_of


class Answer(NamedTuple):
    path: str
    label: object
    probability: float


def open_model(path: Path, scale: float | None) -> Pipeline:
    """Load a model that takes images, whose white is ``scale`` if that is given."""
    model = load_model(path)
    if not isinstance(model[0], ImageTransformer):
        raise ValueError(
            f"{path} is a classifier of rows of numbers, not of images. Save the whole "
            "Pipeline, or use `catlr train`."
        )
    if scale is not None:
        restate_white(model[0], scale)
    return model


def probabilities(model: Pipeline, images: Batch, label: str) -> np.ndarray:
    batches = batches_of(images, model[0], label)
    return np.vstack([model.predict_proba(batch) for batch in batches])


def answers(model: Pipeline, paths: list[Path]) -> Iterator[Answer]:
    for batch in batches_of(list(list_photos(paths)), model[0], "Predicting"):
        chances = model.predict_proba(batch)
        labels = model.classes_[chances.argmax(axis=1)].tolist()
        yield from map(Answer, map(str, batch), labels, chances.max(axis=1).tolist())
