"""``catlr evaluate``."""

from pathlib import Path

from .._flattener import ImageFlattener
from ..photos.evaluating import evaluate
from ..photos.predicting import open_model
from ..photos.report import check_report, draw_report
from ..photos.sources import Source, mention_split
from .scores import show_by_class, show_scores, show_skipped
from .terminal import say


def run(
    model_path: Path,
    source: Source,
    split: str,
    scale: float | None,
    skip_damaged: bool,
    report: Path | None,
    overwrite: bool,
) -> None:
    if report:
        check_report(report, overwrite)
    model = open_model(model_path, scale)
    source = source.at_split(split)
    mention_split(source, split)
    tested, damaged = evaluate(
        model, source.open_to_score(model.classes_), skip_damaged
    )
    show_skipped(damaged)
    show_by_class(tested.score)
    show_scores({"Data": tested.score}, pixels=isinstance(model[0], ImageFlattener))
    if report:
        draw_report(report, overwrite, model, tested)
        say(f"Drew the report in {report}")
