"""Printing in which users' names stay text: no markup, and no control characters."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

# Controls, line breaks, what reorders text, and bytes of a name that are not Unicode.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: object) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def width_of(*texts: object) -> int:
    return max(cell_len(printable(text)) for text in texts)


def padded(text: object, width: int) -> str:
    return printable(text) + " " * (width - width_of(text))


def say(text: object = "", style: str = "", stderr: bool = False) -> None:
    _console(stderr).print(printable(text), style=style, soft_wrap=True)


def complain(kind: str, message: object) -> None:
    line = printable(" ".join(str(message).split()))
    style = "red" if kind == "Error" else "yellow"
    _console(stderr=True).print(f"{kind}: {line}", style=style, soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    _console().print(table)
    say()
