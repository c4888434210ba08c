"""``catlr evaluate``."""

from pathlib import Path

import numpy as np

from .._flattener import ImageFlattener
from ..io import load_model
from .data import batches_of, open_data
from .scores import show_counts, show_scores


def run(model_path: Path, data_path: Path, split: str) -> None:
    model = load_model(model_path)
    data = open_data(data_path, split, model.classes_)
    show_counts({"Images": data})
    batches = batches_of(data.images, "Predicting")
    predicted = np.concatenate([model.predict(batch) for batch in batches])
    show_scores(
        {"Data": (data.labels, predicted)}, isinstance(model[0], ImageFlattener)
    )
