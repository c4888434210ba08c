"""Printing a model's scores beside those of the best constant answer."""

from collections import Counter

from ..io import ImageDataset
from ..photos.scores import Score, Verdict
from ..photos.sources import Source
from .terminal import say, show_table

_NO_BETTER = 'The model is no better than always answering "{answer}"'
_VERDICTS = {
    Verdict.ONE_CLASS: "These images are all of one class, so they cannot show the "
    "model's worth.",
    Verdict.TOO_FEW: "No mistakes, but {count} images are too few to rule out luck.",
    Verdict.NO_BETTER: _NO_BETTER + ".",
    Verdict.WITHIN_LUCK: _NO_BETTER + ", beyond what luck gives on {count} images.",
}


def mention_split(source: Source, wanted: str) -> None:
    if source.split not in (None, wanted):
        say(f'Using the "{source.split}" split, the only one in {source.path}.')


def show_counts(sets: dict[str, ImageDataset]) -> None:
    names = next(iter(sets.values())).target_names
    tallies = [Counter(data.labels.tolist()) for data in sets.values()]
    counts = [[tally[name] for name in names.tolist()] for tally in tallies]
    show_table(("Class", *sets), zip(names, *counts, strict=True))


def _row(name: str, score: Score) -> tuple[str, ...]:
    right = f"{score.n_right}/{len(score.truth)}"
    return name, f"{score.accuracy:.2%}", right, f"{score.balanced_accuracy:.2%}"


def show_scores(scores: dict[str, Score], pixels: bool) -> None:
    """Print a row for each score, and a verdict on the last."""
    name, last = list(scores.items())[-1]
    constant = last.of_best_constant()
    answer = constant.predicted[0]
    rows = [_row(*each) for each in scores.items()]
    rows.append(_row(f'{name}, always "{answer}"', constant))
    show_table(("", "Accuracy", "Right", "Balanced accuracy"), rows)

    verdict = last.verdict()
    failed = verdict in (Verdict.NO_BETTER, Verdict.WITHIN_LUCK)
    if verdict in _VERDICTS:
        words = _VERDICTS[verdict].format(answer=answer, count=len(last.truth))
        say(words, "yellow" if failed else "")
    if failed and pixels:
        say("Pixels seldom suffice for photos: try `catlr train --features embedding`.")
