"""Progress bars, drawn on standard error and only where someone is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol, Self

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn


class Sliceable(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Self: ...


def _progress_bar(show: bool = True) -> Progress:
    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (show and (console.is_terminal or console.is_jupyter)),
    )


def in_batches[Items: Sliceable](
    items: Items, size: int, label: str, show: bool = True
) -> Iterator[Items]:
    """Yield slices of ``items``, with a bar if there is more than one."""
    with _progress_bar(show and len(items) > size) as bar:
        task = bar.add_task(label, total=len(items))
        for start in range(0, len(items), size):
            yield items[start : start + size]
            bar.advance(task, size)


@contextmanager
def waiting(label: str) -> Iterator[Callable[[str], None]]:
    """Show a moving bar and a clock, for work of unknown length.

    Yield a function that changes the label.
    """
    with _progress_bar() as bar:
        task = bar.add_task(label, total=None)
        yield lambda text: bar.update(task, description=text)
