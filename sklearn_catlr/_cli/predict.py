"""``catlr predict``, which prints each batch's answers as they come."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from ..io import load_model
from ..io._folder import find_images, mention_skipped
from .data import batches_of
from .terminal import printable, say

Answer = tuple[str, Any, float]
COLUMNS = ("path", "label", "probability")


def _photos(paths: list[Path]) -> list[str]:
    photos: list[str] = []
    others: list[str] = []
    for path in paths:
        path.stat()  # a missing one is an error now, not after the others' work
        found = find_images(path, others) if path.is_dir() else [str(path)]
        if not found:
            raise ValueError(f"{path} holds no images.")
        photos += found
    mention_skipped(others)
    return photos


def _answers(model: Any, photos: list[str]) -> Iterator[Answer]:
    for batch in batches_of(photos, "Predicting"):
        probabilities = model.predict_proba(batch)
        labels = model.classes_[probabilities.argmax(axis=1)].tolist()
        yield from zip(batch, labels, probabilities.max(axis=1).tolist(), strict=True)


def _cell(value: Any) -> Any:
    """Return a CSV cell that a spreadsheet will not run as a formula."""
    if not isinstance(value, str):
        return value
    return printable(f"'{value}" if re.match(r"\s*[=+\-@]", value) else value)


def _write_csv(answers: Iterable[Answer]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(
        (_cell(path), _cell(label), f"{p:.6f}") for path, label, p in answers
    )


def _write_json(answers: Iterable[Answer]) -> None:
    for index, answer in enumerate(answers):
        record = json.dumps(dict(zip(COLUMNS, answer, strict=True)))
        print(",\n" if index else "[\n", record, end="")
    print("\n]")


def _write_table(answers: Iterable[Answer], classes: Any) -> None:
    width = max(cell_len(printable(name)) for name in (*classes, "Label"))
    say(f"{'Label':{width}}  Probability  Path", "bold")
    for path, label, probability in answers:
        name = printable(label)
        padding = " " * (width - cell_len(name))
        print(f"{name}{padding}  {probability:11.1%}  {printable(path)}")


def run(model_path: Path, paths: list[Path], format: str) -> None:
    model = load_model(model_path)
    answers = _answers(model, _photos(paths))
    answers = chain([next(answers)], answers)  # no header before a first error
    if format == "table":
        _write_table(answers, model.classes_)
    else:
        (_write_csv if format == "csv" else _write_json)(answers)
