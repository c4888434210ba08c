"""``catlr evaluate``."""

from pathlib import Path

from .._flattener import ImageFlattener
from ..photos.predicting import open_model, probabilities
from ..photos.scores import Score
from ..photos.sources import Source
from .scores import mention_split, show_counts, show_scores


def run(model_path: Path, source: Source, split: str, scale: float | None) -> None:
    model = open_model(model_path, scale)
    source = source.at_split(split)
    mention_split(source, split)
    data = source.open(model.classes_)
    show_counts({"Images": data})
    chances = probabilities(model, data.images, "Predicting")
    score = Score(data.labels, model.classes_[chances.argmax(axis=1)])
    show_scores({"Data": score}, pixels=isinstance(model[0], ImageFlattener))
