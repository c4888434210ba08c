"""From photos to one HDF5 file."""

import warnings
from pathlib import Path

from .._flattener import ImageFlattener
from ..io import ImageDataset, check_split_target, write_batches
from .damage import Damage, despite_damage
from .pixels import read_batches
from .sources import Source, mention_split


def list_for_packing(
    source: Source, out: Path, split: str, overwrite: bool
) -> ImageDataset:
    """Return the photos, once it is clear that they may be written."""
    check_split_target(out, split, overwrite)
    source = source.at_split(split)
    mention_split(source, split)
    if not source.is_photos:
        raise ValueError(f"{source.path} is no folder or table of photos.")
    if len(source.splits()) > 1 and not out.exists():
        message = f'Packing only the "{split}" split. Add the others with --split.'
        warnings.warn(message, stacklevel=1)
    listed = source.open(allow_empty=split != "train")
    inputs = (Path(path) for path in (source.path, *listed.images))
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise ValueError(
            f"{out} is one of the photos, or lists them. Give the output another name."
        )
    return listed


def pack(
    listed: ImageDataset,
    out: Path,
    *,
    size: int,
    scale: float | None,
    split: str,
    overwrite: bool,
    skip_damaged: bool,
) -> list[Damage]:
    """Write the file; return the photos that were skipped."""
    reader = ImageFlattener(size, scale=scale or "auto").fit(listed.images)

    def write(data: ImageDataset) -> None:
        write_batches(
            out, data, read_batches(data.images, reader, (size, size)), split, overwrite
        )

    return despite_damage(write, listed, reader, skip_damaged)[1]
