"""``catlr predict``, which prints each batch's answers as they come."""

import csv
import json
import re
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from rich.cells import cell_len

from ..photos.predicting import Answer, answers, open_model
from .terminal import printable, say


def _cell(value: object) -> object:
    """Return a CSV cell that a spreadsheet will not run as a formula."""
    if not isinstance(value, str):
        return value
    return printable(f"'{value}" if re.match(r"\s*[=+\-@]", value) else value)


def _write_csv(answers: Iterable[Answer]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(Answer._fields)
    writer.writerows(
        (_cell(path), _cell(label), f"{p:.6f}") for path, label, p in answers
    )


def _write_json(answers: Iterable[Answer]) -> None:
    for index, answer in enumerate(answers):
        record = json.dumps(answer._asdict())
        print(",\n" if index else "[\n", record, end="")
    print("\n]")


def _write_table(answers: Iterable[Answer], classes: Iterable[object]) -> None:
    width = max(cell_len(printable(name)) for name in (*classes, "Label"))
    say(f"{'Label':{width}}  Probability  Path", "bold")
    for path, label, probability in answers:
        name = printable(label)
        padding = " " * (width - cell_len(name))
        print(f"{name}{padding}  {probability:11.1%}  {printable(path)}")


def run(model_path: Path, paths: list[Path], format: str, scale: float | None) -> None:
    model = open_model(model_path, scale)
    coming = answers(model, paths)
    coming = chain([next(coming)], coming)  # no header before a first error
    if format == "table":
        _write_table(coming, model.classes_)
    else:
        (_write_csv if format == "csv" else _write_json)(coming)
