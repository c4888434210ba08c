"""Labels that a model of all the other images does not believe."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._classifier import GDLogisticRegression
from .._classifier.checks import check_features, check_labels
from .._classifier.classes import encode, sorted_classes
from .._support.arrays import MatrixLike
from .._support.bars import waiting
from .alpha import choose_alpha
from .splits import deal

RANKING_TOL = 1e-3
ODDS = 4  # by which another class must beat the label


class Suspect(NamedTuple):
    """A label that is likely to be wrong.

    Attributes
    ----------
    row : int
        The image's index.
    label : object
        The label that it has.
    likelier : object
        The class that the other images suggest.
    probability : float
        What they give to ``label``.
    """

    row: int
    label: object
    likelier: object
    probability: float


def find_suspect_labels(
    X: MatrixLike, y: ArrayLike, *, groups: ArrayLike | None = None
) -> list[Suspect]:
    """Find labels that are likely to be wrong, by cross-validation.

    A label is listed if, to a model that has not seen the image, another class is at
    least four times as likely.

    Parameters
    ----------
    X : array-like of shape (n_images, n_features)
        The images' features. Those of `ImageEmbedder` find far more than pixels do.
    y : array-like of shape (n_images,)
        The labels.
    groups : array-like of shape (n_images,), default=None
        Equal for copies, which would otherwise vouch for each other.

    Returns
    -------
    suspects : list of Suspect
        The least likely label first.
    """
    model = GDLogisticRegression(tol=RANKING_TOL)
    rows = check_features(model, X, reset=True)
    labels = check_labels(y, rows.shape)
    classes, everything = sorted_classes(labels), np.arange(len(labels))
    groups = everything if groups is None else np.asarray(groups)
    if groups.shape != labels.shape:
        raise ValueError(f"groups has shape {groups.shape}, not {labels.shape}.")
    codes, folds = encode(labels, classes), deal(labels, groups)
    if not folds.any():
        return []
    model.alpha = choose_alpha(rows, labels, groups, everything, None)
    chances, is_judged = (
        np.zeros((len(labels), len(classes))),
        np.zeros(len(labels), bool),
    )
    with waiting("Judging the labels"):
        for fold in np.unique(folds):
            is_held = folds == fold
            chances[is_held] = np.asarray(
                model.fit(rows, labels, ~is_held).predict_proba(rows)
            )[is_held]
            is_judged[is_held] = np.isin(codes[is_held], codes[~is_held])
    own, names = chances[everything, codes], classes.tolist()
    doubted = np.flatnonzero(is_judged & (chances.max(axis=1) > ODDS * own))
    return [
        Suspect(row, names[codes[row]], names[chances[row].argmax()], float(own[row]))
        for row in doubted[np.argsort(own[doubted], kind="stable")].tolist()
    ]
