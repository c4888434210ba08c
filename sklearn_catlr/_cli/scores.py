"""Printing a model's scores beside those of the best constant answer."""

from collections import Counter

import numpy as np
from scipy.special import bdtrc

from ..io import ImageDataset
from .terminal import say, show_table


def show_counts(sets: dict[str, ImageDataset]) -> None:
    names = next(iter(sets.values())).target_names
    tallies = [Counter(data.labels.tolist()) for data in sets.values()]
    counts = [[tally[name] for name in names.tolist()] for tally in tallies]
    show_table(("Class", *sets), zip(names, *counts, strict=True))


def _row(name: str, truth: np.ndarray, predicted: np.ndarray) -> tuple[str, ...]:
    right = truth == predicted
    balanced = np.mean([right[truth == label].mean() for label in np.unique(truth)])
    return name, f"{right.mean():.2%}", f"{right.sum()}/{len(right)}", f"{balanced:.2%}"


def show_scores(
    results: dict[str, tuple[np.ndarray, np.ndarray]], pixels: bool
) -> None:
    """Print a row for each (truth, predicted), and a verdict on the last."""
    name, (truth, predicted) = list(results.items())[-1]
    labels, counts = np.unique(truth, return_counts=True)
    answer = labels[counts.argmax()]
    rows = [_row(each, *result) for each, result in results.items()]
    rows.append(_row(f'{name}, always "{answer}"', truth, np.full(len(truth), answer)))
    show_table(("", "Accuracy", "Right", "Balanced accuracy"), rows)

    n_right, n_constant = (truth == predicted).sum(), counts.max()
    if len(labels) == 1:
        say("These images are all of one class, so they cannot show the model's worth.")
        return
    if n_right == len(truth) and (n_constant / len(truth)) ** len(truth) > 0.05:
        say(f"No mistakes, but {len(truth)} images are too few to rule out luck.")
        return
    if n_right <= n_constant:
        say(f'The model is no better than always answering "{answer}".', "yellow")
    elif bdtrc(n_right - 1, len(truth), n_constant / len(truth)) > 0.05:
        say(
            f'The model is no better than always answering "{answer}", beyond what '
            f"luck gives on {len(truth)} images.",
            "yellow",
        )
    else:
        return
    if pixels:
        say("Pixels seldom suffice for photos: try `catlr train --features embedding`.")
