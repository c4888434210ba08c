"""``catlr pack``."""

from pathlib import Path

from ..photos.packing import list_for_packing, pack
from ..photos.sources import Source
from .scores import show_counts, show_skipped
from .terminal import say


def run(
    source: Source,
    out: Path,
    size: int,
    scale: float | None,
    split: str,
    overwrite: bool,
    skip_damaged: bool,
) -> None:
    listed = list_for_packing(source, out, split, overwrite)
    show_counts({"Images": listed})
    damaged = pack(
        listed,
        out,
        size=size,
        scale=scale,
        split=split,
        overwrite=overwrite,
        skip_damaged=skip_damaged,
    )
    show_skipped(damaged)
    count = len(listed.images) - len(damaged)
    say(f"Packed {count:,} images of {size} x {size} into {out}")
