"""Printing a model's scores beside those of the best constant answer."""

from collections import Counter
from math import isnan

from ..io import ImageDataset
from ..photos.damage import Damage
from ..photos.scores import Score, Verdict
from .terminal import complain, say, show_table

_NO_BETTER = 'The model is no better than always answering "{answer}"'
_VERDICTS = {
    Verdict.ONE_CLASS: "These images are all of one class, so they cannot show the "
    "model's worth.",
    Verdict.TOO_FEW: "No mistakes, but {count} images are too few to rule out luck.",
    Verdict.NO_BETTER: _NO_BETTER + ".",
    Verdict.WITHIN_LUCK: _NO_BETTER + ", beyond what luck gives on {count} images.",
}


def show_skipped(damaged: list[Damage]) -> None:
    for damage in damaged:
        complain("Skipped", damage.message)


def show_counts(sets: dict[str, ImageDataset]) -> None:
    names = next(iter(sets.values())).target_names
    tallies = [Counter(data.labels.tolist()) for data in sets.values()]
    counts = [[tally[name] for name in names.tolist()] for tally in tallies]
    show_table(("Class", *sets), zip(names, *counts, strict=True))


def show_by_class(score: Score) -> None:
    def share(value: float) -> str:
        return "-" if isnan(value) else f"{value:.1%}"

    rows = [
        (name, count, share(recall), share(precision))
        for name, count, recall, precision in score.by_class()
    ]
    show_table(("Class", "Images", "Recall", "Precision"), rows)


def _row(name: str, score: Score, has_interval: bool) -> tuple[str, ...]:
    right, (low, high) = f"{score.n_right}/{len(score.truth)}", score.interval()
    interval = f"{low:.1%} to {high:.1%}" if has_interval else ""
    return (
        name,
        f"{score.accuracy:.2%}",
        right,
        f"{score.balanced_accuracy:.2%}",
        interval,
    )


def show_scores(scores: dict[str, Score], pixels: bool) -> None:
    """Print a row for each score, and a verdict on the last."""
    name, last = list(scores.items())[-1]
    constant = last.of_best_constant()
    answer = constant.predicted[0]
    rows = [_row(each, score, each != "Train") for each, score in scores.items()]
    rows.append(_row(f'{name}, always "{answer}"', constant, False))
    show_table(("", "Accuracy", "Right", "Balanced", "95% interval"), rows)

    verdict = last.verdict()
    failed = verdict in (Verdict.NO_BETTER, Verdict.WITHIN_LUCK)
    if verdict in _VERDICTS:
        words = _VERDICTS[verdict].format(answer=answer, count=len(last.truth))
        say(words, "yellow" if failed else "")
    if failed and pixels:
        say("Pixels seldom suffice for photos: try `catlr train --features embedding`.")
