"""``catlr train``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from .._classifier import GDLogisticRegression
from .._embedder import ImageEmbedder
from .._flattener import ImageFlattener
from .._images.batches import is_image_shape
from .._images.reader import DEFAULT_SIZE, check_size
from .._support.bars import waiting
from .._support.extras import require
from .._support.guards import check_number
from ..io import ImageDataset, save_model
from ..io._files import check_target
from .choosing import choose_alpha, deal
from .data import (
    batches_of,
    features_of,
    fingerprints,
    open_data,
    splits_of,
    with_pixels,
)
from .report import check_report, draw_report
from .scores import show_counts, show_scores
from .terminal import say


@dataclass
class Settings:
    embedding: bool
    learning_rate: float | None
    iterations: int
    size: int | None

    def __post_init__(self) -> None:
        if self.learning_rate is not None:
            check_number("--learning-rate", self.learning_rate)
        if self.size is not None:
            check_number("--size", self.size, whole=True)
        check_number("--iterations", self.iterations, whole=True)


def _check_outputs(outputs: list[Path], inputs: list[Path], overwrite: bool) -> None:
    taken = [path.resolve() for path in inputs]
    for path in outputs:
        if path.resolve() in taken:
            raise ValueError(
                f"{path} is named twice. Give each output a file of its own."
            )
        taken.append(check_target(path, overwrite, "--overwrite"))


def _check_classes(labels: np.ndarray, needed: int) -> None:
    names, counts = np.unique(labels, return_counts=True)
    if len(names) < 2:
        raise ValueError(f"Training needs two classes, but there is only {names[0]}.")
    if counts.min() < needed:
        raise ValueError(
            f'The class "{names[counts.argmin()]}" has {counts.min()} distinct images, '
            f"where fitting and scoring need {needed}."
        )


def _flattener(data: ImageDataset, size: int | None) -> ImageFlattener:
    """Return one that resizes whatever it is given later to the training size."""
    shape = data.images.shape[1:]
    own_size = shape[:2] if is_image_shape(shape) else None
    return ImageFlattener(size or own_size).fit(data.images)


def _fit(model: Any, X: Any, labels: np.ndarray, used: np.ndarray | None = None) -> Any:
    with waiting("Fitting"):
        return model.fit(X, labels, sample_weight=used)


def _classifier(
    X: Any, labels: np.ndarray, copies: np.ndarray, used: np.ndarray, settings: Settings
) -> GDLogisticRegression:
    model = GDLogisticRegression(settings.learning_rate or "auto", settings.iterations)
    if settings.learning_rate:
        how = f"rate {settings.learning_rate:g}"
    else:
        with waiting("Choosing alpha"):
            model.alpha = choose_alpha(X, labels, copies, np.flatnonzero(used))
        how = f"alpha {model.alpha:g}, chosen by cross-validation"
    _fit(model, X, labels, used)
    say(f"Fitted {X.shape[1]:,} features in {model.n_iter_:,} steps at {how}.")
    say()
    return model


def _open_sets(data_path: Path, test_path: Path | None) -> dict[str, ImageDataset]:
    train = open_data(data_path, "train")
    if not test_path and {"train", "test"} <= set(splits_of(data_path)):
        test_path = data_path
    if not test_path:
        return {"Train": train}
    return {
        "Train": train,
        "Test": open_data(test_path, "test", np.unique(train.labels)),
    }


def _mention_shared(test_copies: np.ndarray, train_copies: np.ndarray) -> None:
    if count := int(np.isin(test_copies, train_copies).sum()):
        shared = f"{count} image{'s' * (count > 1)}"
        say(f"Train and test share {shared}, which flatters the test score.", "yellow")


def _subset(data: ImageDataset, rows: np.ndarray) -> ImageDataset:
    images = [data.paths[row] for row in rows] if data.paths else data.images[rows]
    return ImageDataset(images, data.target[rows], data.target_names)


def run(
    data_path: Path,
    test_path: Path | None,
    settings: Settings,
    output: Path | None,
    report: Path | None,
    overwrite: bool,
) -> None:
    outputs = [path for path in (output, report) if path]
    _check_outputs(outputs, [data_path, test_path or data_path], overwrite)
    if report:
        check_report(report)
    if settings.embedding:
        require("transformers", "embed")
    sets = _open_sets(data_path, test_path)
    train, test = sets["Train"], sets.get("Test")
    labels, needed = train.labels, 1 + (not test) + (not settings.learning_rate)
    _check_classes(labels, needed)
    show_counts(sets)

    pixel_size = None if settings.embedding else settings.size
    small = with_pixels(train, check_size(pixel_size or DEFAULT_SIZE))
    transformer: Any = _flattener(small, pixel_size)
    copies = fingerprints(small.images, transformer)
    _check_classes(labels[np.unique(copies, return_index=True)[1]], needed)
    if test:
        used = np.ones(len(labels), bool)
        _mention_shared(fingerprints(test.images, transformer), copies)
    else:
        used = deal(labels, copies) != 0
        say(f"With no --test, {(~used).sum():,} images are held out as the test.")
    if settings.embedding:  # from the photos themselves, not from their small copies
        transformer = ImageEmbedder(size=settings.size or "auto").fit(train.images)
    X = features_of((train if settings.embedding else small).images, transformer)

    model = _classifier(X, labels, copies, used, settings)
    pipeline = make_pipeline(transformer, model)
    with waiting("Scoring"):
        on_train = np.asarray(model.predict_proba(X))
    if test:
        batches = batches_of(test.images, "Testing")
        on_test = np.vstack([pipeline.predict_proba(batch) for batch in batches])
    else:
        test, on_test = _subset(train, np.flatnonzero(~used)), on_train[~used]
    results = {
        "Train": (labels[used], model.classes_[on_train[used].argmax(axis=1)]),
        "Test": (test.labels, model.classes_[on_test.argmax(axis=1)]),
    }
    show_scores(results, pixels=not settings.embedding)

    if output:
        final = model if used.all() else _fit(clone(model), X, labels)
        save_model(output, make_pipeline(transformer, final), overwrite=overwrite)
        refitted = "" if used.all() else ", refitted on all images,"
        say(f"Saved the model{refitted} to {output}")
    if report:
        draw_report(report, overwrite, pipeline, test.images, test.labels, on_test)
        say(f"Drew the report in {report}")
