"""``catlr pack``."""

from pathlib import Path

from .._images.reader import check_size
from ..io._files import check_target
from ..io._folder import list_image_folder
from ..io._save_h5 import write_batches
from .data import read_batches
from .scores import show_counts
from .terminal import say


def run(folder: Path, out: Path, size: int, split: str, overwrite: bool) -> None:
    check_target(out, overwrite, "--overwrite")
    shape = check_size(size)
    listed = list_image_folder(folder)
    if out.exists() and any(map(out.samefile, listed.images)):
        raise ValueError(f"{out} is one of the photos. Give the output another name.")
    show_counts({"Images": listed})
    write_batches(out, listed, read_batches(listed.images, shape), split, overwrite)
    say(f"Packed {len(listed.images):,} images of {size} x {size} into {out}")
