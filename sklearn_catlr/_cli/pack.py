"""``catlr pack``."""

from pathlib import Path

from ..photos.packing import list_for_packing, pack
from .scores import show_counts
from .terminal import say


def run(
    folder: Path, out: Path, size: int, scale: float | None, split: str, overwrite: bool
) -> None:
    listed = list_for_packing(folder, out, split, overwrite)
    show_counts({"Images": listed})
    pack(listed, out, size=size, scale=scale, split=split, overwrite=overwrite)
    say(f"Packed {len(listed.images):,} images of {size} x {size} into {out}")
