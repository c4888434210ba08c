"""A saved model's scores on labelled images."""

from sklearn.pipeline import Pipeline

from ..io import ImageDataset
from .copies import group
from .damage import Damage, despite_damage
from .predicting import probabilities
from .scan import scan
from .scores import Score, Tested


def evaluate(
    model: Pipeline, data: ImageDataset, skip_damaged: bool
) -> tuple[Tested, list[Damage]]:
    def test(data: ImageDataset) -> Tested:
        chances = probabilities(model, data.images, "Predicting")
        copies = group(scan(data.images, model[0]).looks).copies
        score = Score.of(data.labels, chances, model.classes_, copies)
        return Tested(data, chances, score)

    return despite_damage(test, data, model[0], skip_damaged)
