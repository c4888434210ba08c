"""``catlr train``."""

from pathlib import Path

import numpy as np

from .._support.extras import require
from ..io import check_target, save_model
from ..photos import training
from ..photos.report import check_report, draw_report
from ..photos.sources import Source, source_to_test_on
from .scores import mention_split, show_counts, show_scores
from .terminal import say


def _check_outputs(outputs: list[Path], inputs: list[Path], overwrite: bool) -> None:
    taken = [path.resolve() for path in inputs]
    for path in outputs:
        if path.resolve() in taken:
            raise ValueError(
                f"{path} is named twice. Give each output a file of its own."
            )
        taken.append(check_target(path, overwrite))


def _prepare(
    data: Source, test_path: Path | None, settings: training.Settings
) -> training.Prepared:
    source = data.at_split("train")
    mention_split(source, "train")
    sets = {"Train": source.open()}
    if test_source := source_to_test_on(source, test_path):
        mention_split(test_source, "test")
        sets["Test"] = test_source.open(np.unique(sets["Train"].labels))
    training.require_enough(sets["Train"].labels, settings, holds_out=not test_source)
    show_counts(sets)

    prepared = training.prepare(sets["Train"], sets.get("Test"), settings)
    if count := prepared.n_shared:
        shared = f"{count} image{'s' * (count > 1)}"
        say(f"Train and test share {shared}, which flatters the test score.", "yellow")
    if not test_source:
        count = (~prepared.used).sum()
        say(f"With no --test, {count:,} images are held out as the test.")
    return prepared


def run(
    data: Source,
    test_path: Path | None,
    settings: training.Settings,
    output: Path | None,
    report: Path | None,
    overwrite: bool,
) -> None:
    outputs = [path for path in (output, report) if path]
    _check_outputs(outputs, [data.path, test_path or data.path], overwrite)
    if report:
        check_report(report)
    if settings.embedding:
        require("transformers", "embed")
    prepared = _prepare(data, test_path, settings)

    pipeline = training.fit(prepared, settings)
    model = pipeline[-1]
    if settings.learning_rate:
        how = f"rate {settings.learning_rate:g}"
    else:
        how = f"alpha {model.alpha:g}, chosen by cross-validation"
    say(
        f"Fitted {model.n_features_in_:,} features in {model.n_iter_:,} steps at {how}."
    )
    say()
    tested = training.score(prepared, pipeline)
    scores = {"Train": tested.on_train, "Test": tested.on_test}
    show_scores(scores, pixels=not settings.embedding)

    if output and prepared.used.all():
        save_model(output, pipeline, overwrite=overwrite)
        say(f"Saved the model to {output}")
    elif output:
        save_model(
            output, training.refit_on_all(prepared, pipeline), overwrite=overwrite
        )
        say(f"Saved the model, refitted on all images, to {output}")
    if report:
        draw_report(report, overwrite, pipeline, tested)
        say(f"Drew the report in {report}")
