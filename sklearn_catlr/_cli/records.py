"""Printing records as CSV or JSON, each as it comes."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Sequence

from .terminal import printable


def _cell(value: object) -> object:
    """Return a CSV cell that a spreadsheet will not run as a formula."""
    if isinstance(value, float):
        return f"{value:.6f}"
    if not isinstance(value, str):
        return value
    return printable(f"'{value}" if re.match(r"\s*[=+\-@]", value) else value)


def write_records(
    format: str, fields: Sequence[str], records: Iterable[Sequence[object]]
) -> None:
    if format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(fields)
        writer.writerows(map(_cell, record) for record in records)
        return
    print("[", end="")
    try:
        for index, record in enumerate(records):
            print(
                ",\n" if index else "\n",
                json.dumps(dict(zip(fields, record, strict=True))),
                end="",
            )
    finally:  # what was printed before an error still parses
        print("\n]")
