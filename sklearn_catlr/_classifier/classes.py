"""A fit's classes: their weights, and those of them that have none.

A class with no weight stays in ``classes_``, as scikit-learn's wrappers need. The fit
is that of the others, and the class then gets a logit too low ever to show.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.class_weight import compute_class_weight

from .._support.devices import fetched

ClassWeight = dict[Hashable, float] | str | None

NO_CHANCE = -1000.0  # its exponential is 0 in float64


def sorted_classes(labels: np.ndarray) -> np.ndarray:
    classes, _ = np.unique(labels, return_counts=True)  # sorts: faster than hashing
    if len(classes) < 2:
        raise ValueError(
            f"Fitting needs two classes, but y has only one class: {classes.tolist()}."
        )
    return classes


def encode(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return indices into ``classes``."""
    if len(classes) == 2:
        return (labels == classes[1]).astype(np.intp)
    return np.searchsorted(classes, labels)


def weigh_classes(
    class_weight: ClassWeight, classes: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the sample weights times their classes' weights. ``y`` has indices."""
    if class_weight is None:
        return weights
    used, factors = weights > 0, np.zeros(len(classes))
    counted = np.unique(y[used]) if class_weight == "balanced" else slice(None)
    factors[counted] = compute_class_weight(
        class_weight,
        classes=classes[counted],
        y=classes[y[used]],
        sample_weight=weights[used],
    )
    if not (np.isfinite(factors).all() and factors.min() >= 0):
        raise ValueError(f"Class weights must be finite and >= 0, got {class_weight}.")
    weights = weights * factors[y]
    if not weights.any():
        raise ValueError("class_weight gives every row zero weight.")
    return weights


class WeightedClasses(NamedTuple):
    """Which classes have weight, and the way between their weights and all classes'."""

    mask: tuple[bool, ...]

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray, n_classes: int) -> WeightedClasses:
        return cls(tuple((np.bincount(y, weights, n_classes) > 0).tolist()))

    @property
    def number(self) -> int:
        return sum(self.mask)

    def targets(self, y: np.ndarray) -> np.ndarray:
        """Return indices among the weighted classes. The others' rows get any."""
        return y if all(self.mask) else (np.cumsum(self.mask) - 1).clip(0)[y]

    def widen(self, weights: np.ndarray) -> np.ndarray:
        """Return weights for all classes, given those fitted on the weighted ones."""
        if all(self.mask):
            return weights
        if self.number == 2:
            weights = np.concatenate((-weights, weights)) / 2
        # The others get the mean logit less a lot, so they stay far under the top one.
        mean = weights.mean(axis=0)
        wide = np.tile(np.append(mean[:-1], NO_CHANCE), (len(self.mask), 1))
        wide[list(self.mask)] = weights
        wide[list(self.mask), -1] -= mean[-1]
        return wide[1:] - wide[:1] if len(wide) == 2 else wide

    def narrow(self, weights: np.ndarray) -> np.ndarray:
        """Return a start for the weighted classes, given weights for all."""
        weights = revived(weights, np.array(self.mask))
        if all(self.mask):
            return weights
        if self.number == 1:
            return np.zeros((1, weights.shape[1]))
        own = weights[list(self.mask)]
        return own[1:] - own[:1] if len(own) == 2 else own


def revived(weights: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return weights in which ``wanted`` classes that had no chance start afresh."""
    hopeless = np.abs(weights[:, -1]) == -NO_CHANCE
    if not hopeless.any():
        return weights
    if len(weights) == 1:
        wanted = wanted[[int(weights[0, -1] < 0)]]
    return np.where((hopeless & wanted)[:, None], 0, weights)


def stream_classes(
    given: ArrayLike | None, known: np.ndarray | None, labels: np.ndarray
) -> np.ndarray:
    """Return a stream's classes, once they are seen to cover this batch's labels."""
    classes = known if given is None else np.unique(np.asarray(fetched(given)))
    if classes is None or len(classes) < 2:
        raise ValueError("The first call to partial_fit needs classes, two or more.")
    if known is not None and not np.array_equal(classes, known):
        raise ValueError(
            f"classes={given!r} differs from the earlier {known.tolist()}."
        )
    unknown = set(np.unique(labels).tolist()) - set(classes.tolist())
    if unknown:
        raise ValueError(f"y has labels that are not in classes: {sorted(unknown)}.")
    return classes
