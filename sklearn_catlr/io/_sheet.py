"""The cells of a CSV file, however a spreadsheet saved it."""

import csv
import io
import json
import re
from _csv import Reader
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ._files import StrPath

_SEPARATORS = "\t;,|"
MOST_BYTES = 200e6
_SAMPLED_CHARACTERS = 20_000  # which show the separator


class Line(NamedTuple):
    number: int
    cells: list[str]


def _reader(text: str, separator: str, strict: bool = False) -> Reader:
    file = io.StringIO(text, newline="")
    return csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict)


def _lines(text: str, separator: str) -> list[Line]:
    reader = _reader(text, separator)
    lines = (Line(reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [line for line in lines if any(line.cells)]


def _require_closed_quotes(path: StrPath, text: str, separator: str) -> None:
    """A stray quote would swallow the lines below it, up to the next one or the end."""
    reader = _reader(re.sub('" +', '"', text), separator, strict=True)
    while True:
        start = reader.line_num + 1
        try:
            next(reader)
        except StopIteration:
            return
        except csv.Error:
            if reader.line_num > start:  # within one line, nothing is lost
                raise ValueError(
                    f'Line {start} of {path} opens a quote (") that is not closed.'
                ) from None


def _n_even_lines(text: str, separator: str) -> int:
    widths = Counter(len(line.cells) for line in _lines(text, separator))
    return max((count for width, count in widths.items() if width > 1), default=0)


def read_sheet(path: StrPath) -> list[Line]:
    """Return the lines that are not empty, each as wide as the widest."""
    if Path(path).stat().st_size > MOST_BYTES:
        raise ValueError(
            f"{path} is past the limit of {MOST_BYTES / 1e6:.0f} MB for a table."
        )
    raw = Path(path).read_bytes()
    try:
        text = raw.decode(json.detect_encoding(raw))  # which goes by the BOM
        separator = max(
            _SEPARATORS,
            key=lambda each: _n_even_lines(text[:_SAMPLED_CHARACTERS], each),
        )
        _require_closed_quotes(path, text, separator)
        lines = _lines(text, separator)
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except csv.Error as error:
        raise ValueError(f"{path} is not a CSV file ({error}).") from None
    widths = Counter(len(line.cells) for line in lines)
    if max(widths, default=0) < 2:
        raise ValueError(
            f"{path} needs two columns: the photos' names, and their labels."
        )
    usual = max(2, widths.most_common(1)[0][0])
    for number, cells in lines[1:] if len(lines[0].cells) <= usual else ():
        if any(cells[usual:]):
            raise ValueError(
                f"Line {number} of {path} has more cells than the others. Put quotes "
                f"around any cell that contains {separator!r}."
            )
    return [
        Line(number, cells + [""] * (max(widths) - len(cells)))
        for number, cells in lines
    ]
