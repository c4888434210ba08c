"""``catlr train``."""

from pathlib import Path

import numpy as np
from sklearn.pipeline import Pipeline

from .._flattener import ImageFlattener
from ..io import check_target, save_model
from ..photos.preparing import Prepared, Reading, prepare
from ..photos.report import check_report, draw_report
from ..photos.scores import Tested
from ..photos.sources import Source, mention_split, sets_to_score
from ..photos.training import Fitting, Training, require_enough
from .scores import show_by_class, show_counts, show_scores, show_skipped
from .terminal import say

PIXELS_COST = (
    "Without the embed extra, this trains on pixels. On photos of clothes they get 36% "
    'right, where embeddings get 93%. In a checkout, run: pip install ".[embed]"'
)


def _check_outputs(outputs: list[Path], inputs: list[Path], overwrite: bool) -> None:
    taken = [path.resolve() for path in inputs]
    for path in outputs:
        if path.resolve() in taken:
            raise ValueError(
                f"{path} is named twice. Give each output a file of its own."
            )
        taken.append(check_target(path, overwrite))


def _prepare(
    data: Source, test_path: Path | None, reading: Reading, fitting: Fitting
) -> Prepared:
    source = data.at_split("train")
    embeds = reading.embeds(source.is_photos)
    mention_split(source, "train")
    train = source.open()
    sets = {"Train": train, **sets_to_score(source, test_path, np.unique(train.labels))}
    require_enough(train.labels, fitting.n_needed(holds_out=len(sets) == 1))
    show_counts(sets)
    if source.is_photos and reading.features == "auto" and not embeds:
        say(PIXELS_COST, "yellow")

    prepared = prepare(sets, reading)
    show_skipped(prepared.damaged)
    trained_on, *others = prepared.groups.items()
    for name, groups in others:
        if count := int(np.isin(groups.copies, trained_on[1].copies).sum()):
            shared = f"{name.lower()} share {count} image{'s' * (count > 1)}"
            say(f"Train and {shared}, which flatters the score.", "yellow")
    return prepared


def _fit_and_test(
    prepared: Prepared, fitting: Fitting
) -> tuple[Pipeline, dict[str, Tested]]:
    holds_out = len(prepared.sets) == 1
    training = Training(prepared, fitting, holds_out)
    held_out, alpha = training.held_out() if holds_out else (None, None)
    pipeline = training.pipeline(alpha)
    tested = {name: training.test(name, pipeline) for name in prepared.sets}
    if held_out:
        tested["Test"], count = held_out, len(held_out.score.truth)
        how = f"{count:,} images are held out as the test"
        if count == len(prepared.sets["Train"].target):
            how = f"all {count:,} images are tested out of fold"
        say(f"With no --test, {how}. The model is then refitted on all images.")
    return pipeline, tested


def run(
    data: Source,
    test_path: Path | None,
    reading: Reading,
    fitting: Fitting,
    output: Path | None,
    report: Path | None,
    overwrite: bool,
) -> None:
    outputs = [path for path in (output, report) if path]
    _check_outputs(outputs, [data.path, test_path or data.path], overwrite)
    if report:
        check_report(report, overwrite)
    pipeline, tested = _fit_and_test(
        _prepare(data, test_path, reading, fitting), fitting
    )

    model, last = pipeline[-1], list(tested.values())[-1]
    how = (
        f"rate {model.learning_rate:g}"
        if fitting.learning_rate
        else f"alpha {model.alpha:g}"
    )
    how += ", chosen by cross-validation" * fitting.chooses_alpha
    say(
        f"Fitted {model.n_features_in_:,} features in {model.n_iter_:,} steps at {how}."
    )
    say()
    show_by_class(last.score)
    scores = {name: each.score for name, each in tested.items()}
    show_scores(scores, pixels=isinstance(pipeline[0], ImageFlattener))
    if output:
        save_model(output, pipeline, overwrite=overwrite)
        say(f"Saved the model to {output}")
    if report:
        draw_report(report, overwrite, pipeline, last)
        say(f"Drew the report in {report}")
