"""From a folder of photos to one HDF5 file."""

from pathlib import Path

from .._flattener import ImageFlattener
from ..io import ImageDataset, check_split_target, list_image_folder, write_batches
from .pixels import read_batches


def list_for_packing(
    folder: Path, out: Path, split: str, overwrite: bool
) -> ImageDataset:
    """Return the folder's photos, once it is clear that they may be written."""
    check_split_target(out, split, overwrite)
    listed = list_image_folder(folder, allow_empty=split != "train")
    if out.exists() and any(map(out.samefile, listed.images)):
        raise ValueError(f"{out} is one of the photos. Give the output another name.")
    return listed


def pack(
    listed: ImageDataset,
    out: Path,
    *,
    size: int,
    scale: float | None,
    split: str,
    overwrite: bool,
) -> None:
    reader = ImageFlattener(size, scale=scale or "auto").fit(listed.images)
    batches = read_batches(listed.images, reader, (size, size))
    write_batches(out, listed, batches, split, overwrite)
