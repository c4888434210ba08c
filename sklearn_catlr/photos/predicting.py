"""A saved model's answers, a batch of images at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from .._embedder import ImageEmbedder
from .._images.batches import Batch
from .._images.transformer import ImageTransformer, restate_white
from .._support.bars import in_batches
from ..io import load_model
from .damage import Damage, find_damaged
from .pixels import batches_of, images_a_batch


class Answer(NamedTuple):
    path: str
    label: object
    probability: float
    runner_up: object
    runner_up_probability: float
    unsure: bool
    reason: str  # why it is unsure


def open_model(path: Path, scale: float | None) -> Pipeline:
    """Load a model that takes images, whose white is ``scale`` if that is given."""
    model = load_model(path)
    if not isinstance(model[0], ImageTransformer):
        raise ValueError(
            f"{path} is a classifier of rows of numbers, not of images. Save the whole "
            "Pipeline, or use `catlr train`."
        )
    if isinstance(model[0], ImageEmbedder):
        model[0].verbose = False  # its batches are parts of ours, which have a bar
    if scale is not None:
        restate_white(model[0], scale)
    return model


def probabilities(model: Pipeline, images: Batch, label: str) -> np.ndarray:
    batches = batches_of(images, model[0], label)
    return np.vstack([model.predict_proba(batch) for batch in batches])


def _answers(model: Pipeline, paths: list[str], min_confidence: float) -> list[Answer]:
    rows, classes, found = model[:-1].transform(paths), model.classes_.tolist(), []
    familiar = getattr(model[0], "_familiar", None)
    strange = familiar.is_strange(rows) if familiar else np.zeros(len(paths), bool)
    for path, chances, is_strange in zip(
        paths, model[-1].predict_proba(rows), strange, strict=True
    ):
        best, second = np.argsort(-chances, kind="stable")[:2]
        reason = "low confidence" if chances[best] < min_confidence else ""
        reason = "unlike the training photos" if is_strange else reason
        ranked = (
            classes[best],
            float(chances[best]),
            classes[second],
            float(chances[second]),
        )
        found.append(Answer(path, *ranked, bool(reason), reason))
    return found


def answers(
    model: Pipeline, paths: list[str], min_confidence: float
) -> Iterator[Answer | Damage]:
    """Yield an answer for each photo that can be read, and what ails each other."""
    for batch in in_batches(paths, images_a_batch(model[0]), "Predicting"):
        try:
            yield from _answers(model, batch, min_confidence)
        except ValueError, OSError:
            if not (damaged := find_damaged(batch, model[0], show=False)):
                raise
            yield from damaged
            lost = {damage.path for damage in damaged}
            if others := [path for path in batch if path not in lost]:
                yield from _answers(model, others, min_confidence)
