"""Training on labelled images, and scoring on others that played no part in it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from .._classifier import GDLogisticRegression
from .._embedder import ImageEmbedder
from .._flattener import ImageFlattener
from .._images.batches import is_image_shape
from .._images.reader import DEFAULT_SIZE
from .._images.transformer import ImageTransformer
from .._support.arrays import Dense
from .._support.bars import waiting
from ..io import ImageDataset
from .alpha import choose_alpha
from .pixels import features_of, read_all
from .predicting import probabilities
from .scores import Score
from .splits import deal, fingerprints


@dataclass(frozen=True)
class Settings:
    embedding: bool = False
    learning_rate: float | None = None  # None chooses alpha and descends to the optimum
    iterations: int = 2000
    size: int | None = None
    scale: float | None = None


class Prepared(NamedTuple):
    """A training set as rows, and what it will be tested on."""

    train: ImageDataset
    test: ImageDataset | None  # None holds out some of `train`
    transformer: ImageTransformer
    X: Dense
    copies: np.ndarray  # each training image's fingerprint
    used: np.ndarray  # whether each training image is fitted on, or held out
    n_shared: int  # test images that are training images too


class Tested(NamedTuple):
    on_train: Score
    on_test: Score
    test: ImageDataset
    probabilities: np.ndarray


def require_enough(labels: np.ndarray, settings: Settings, holds_out: bool) -> None:
    needed = 1 + holds_out + (not settings.learning_rate)
    names, counts = np.unique(labels, return_counts=True)
    if len(names) < 2:
        raise ValueError(f"Training needs two classes, but there is only {names[0]}.")
    if counts.min() < needed:
        raise ValueError(
            f'The class "{names[counts.argmin()]}" has {counts.min()} distinct images, '
            f"where fitting and scoring need {needed}."
        )


def _pixels(train: ImageDataset, settings: Settings) -> tuple[ImageFlattener, Dense]:
    """Return a flattener that resizes all it gets later, and the images as arrays."""
    side, scale = (
        None if settings.embedding else settings.size,
        settings.scale or "auto",
    )
    if train.paths is None:
        shape = train.images.shape[1:]
        size = side or (shape[:2] if is_image_shape(shape) else None)
        return ImageFlattener(size, scale=scale).fit(train.images), train.images
    flattener = ImageFlattener(side or DEFAULT_SIZE, scale=scale).fit(train.paths)
    return flattener, read_all(train.images, flattener, flattener.image_shape_[:2])


def prepare(
    train: ImageDataset, test: ImageDataset | None, settings: Settings
) -> Prepared:
    flattener, pixels = _pixels(train, settings)
    copies, labels = fingerprints(pixels, flattener), train.labels
    distinct = np.unique(copies, return_index=True)[1]
    require_enough(labels[distinct], settings, holds_out=test is None)
    if test is None:
        used, n_shared = deal(labels, copies) != 0, 0
    else:
        used = np.ones(len(labels), bool)
        n_shared = int(np.isin(fingerprints(test.images, flattener), copies).sum())
    transformer: ImageTransformer = flattener
    if settings.embedding:  # from the photos themselves, not from their small copies
        embedder = ImageEmbedder(size=settings.size or "auto", scale=flattener.scale)
        transformer, pixels = embedder.fit(train.images), train.images
    X = features_of(pixels, transformer)
    return Prepared(train, test, transformer, X, copies, used, n_shared)


def fit(data: Prepared, settings: Settings) -> Pipeline:
    """Return the model of the images that are not held out."""
    model = GDLogisticRegression(settings.learning_rate or "auto", settings.iterations)
    labels = data.train.labels
    if not settings.learning_rate:
        rows = np.flatnonzero(data.used)
        model.alpha = choose_alpha(data.X, labels, data.copies, rows)
    with waiting("Fitting"):
        model.fit(data.X, labels, sample_weight=data.used)
    return make_pipeline(data.transformer, model)


def refit_on_all(data: Prepared, pipeline: Pipeline) -> Pipeline:
    with waiting("Fitting"):
        model = clone(pipeline[-1]).fit(data.X, data.train.labels)
    return make_pipeline(data.transformer, model)


def _subset(data: ImageDataset, rows: np.ndarray) -> ImageDataset:
    images = [data.paths[row] for row in rows] if data.paths else data.images[rows]
    return ImageDataset(images, data.target[rows], data.target_names)


def score(data: Prepared, pipeline: Pipeline) -> Tested:
    with waiting("Scoring"):
        on_train = np.asarray(pipeline[-1].predict_proba(data.X))
    if data.test is None:
        test = _subset(data.train, np.flatnonzero(~data.used))
        on_test = on_train[~data.used]
    else:
        test, on_test = data.test, probabilities(pipeline, data.test.images, "Testing")
    classes, used = pipeline.classes_, data.used
    return Tested(
        Score(data.train.labels[used], classes[on_train[used].argmax(axis=1)]),
        Score(test.labels, classes[on_test.argmax(axis=1)]),
        test,
        on_test,
    )
