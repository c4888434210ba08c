"""``catlr predict``, which prints each batch's answers as they come."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..io import list_photos
from ..photos.damage import Damage
from ..photos.predicting import Answer, answers, open_model
from ..photos.sorting import Sorter, photos_to_sort
from .records import write_records
from .terminal import complain, padded, printable, say, width_of

WIDEST_PATH = 70  # a longer one pushes its own line's last columns aside


def _write_table(
    found: Iterable[Answer], classes: list[object], paths: list[str]
) -> None:
    width, path_width = (
        width_of("Label", *classes),
        min(width_of("Path", *paths), WIDEST_PATH),
    )
    for index, answer in enumerate(found):
        if not index:
            say(
                f"{'Label':{width}}  Probability  {'Path':{path_width}}  Runner-up",
                "bold",
            )
        second = f"{printable(answer.runner_up)}, {answer.runner_up_probability:.1%}"
        if answer.unsure:
            second = f"{padded(second, width + 7)}  unsure: {answer.reason}"
        first = f"{padded(answer.label, width)}  {answer.probability:11.1%}"
        print(f"{first}  {padded(answer.path, path_width)}  {second}")


def run(
    model_path: Path,
    paths: list[Path],
    format: str,
    scale: float | None,
    min_confidence: float,
    sort_into: Path | None,
) -> int:
    """Return the exit status."""
    model = open_model(model_path, scale)
    classes = model.classes_.tolist()
    photos = photos_to_sort(paths, sort_into) if sort_into else list_photos(paths)
    sorter = Sorter(sort_into, classes) if sort_into else None
    sure: Counter[object] = Counter()
    others: Counter[str] = Counter()

    def counted() -> Iterator[Answer]:
        for answer in answers(model, photos, min_confidence):
            if isinstance(answer, Damage):
                complain("Error", answer.message)
                others["damaged"] += 1
                continue
            if sorter:
                sorter.put(answer)
            if answer.unsure:
                others["unsure"] += 1
            else:
                sure[answer.label] += 1
            yield answer

    if format == "table":
        _write_table(counted(), classes, photos)
    else:
        write_records(format, Answer._fields, counted())
    if others["damaged"] < len(photos):
        counts = ", ".join(
            f"{n:,} {name}" for name, n in (*sure.most_common(), *others.items())
        )
        say(f"{len(photos):,} photo{'s' * (len(photos) > 1)}: {counts}.", stderr=True)
    if sorter:
        say(
            f"Copied {sorter.n_copied:,} into {sort_into}; "
            f"{sorter.n_there:,} were there already.",
            stderr=True,
        )
    return int(others["damaged"] > 0)
