"""A saved model's scores on labelled images."""

from sklearn.pipeline import Pipeline

from ..io import ImageDataset
from .damage import Damage, despite_damage
from .predicting import probabilities
from .scores import Score, Tested


def evaluate(
    model: Pipeline, data: ImageDataset, skip_damaged: bool
) -> tuple[Tested, list[Damage]]:
    def test(data: ImageDataset) -> Tested:
        chances = probabilities(model, data.images, "Predicting")
        return Tested(data, chances, Score.of(data.labels, chances, model.classes_))

    return despite_damage(test, data, model[0], skip_damaged)
