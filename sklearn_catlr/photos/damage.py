"""Files that cannot be read, all of which one run names."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._images.transformer import ImageTransformer, readable_pixels
from .._support.advice import for_command
from .._support.bars import in_batches
from ..io import ImageDataset

GLANCE, GLANCES_AT_ONCE = (8, 8), 256


class Damage(NamedTuple):
    path: str
    message: str  # which names the path


class DamagedPhotos(ValueError):
    def __init__(self, damaged: list[Damage], remedy: str = "") -> None:
        self.damaged, count = damaged, len(damaged)
        remedy = (
            remedy or "Replace or remove what is named above, or pass --skip-damaged."
        )
        super().__init__(f"{count:,} file{'s' * (count > 1)} cannot be read. {remedy}")


def damage_in(paths: list[str], failures: dict[int, Exception]) -> list[Damage]:
    return [
        Damage(paths[place], for_command(error)) for place, error in failures.items()
    ]


def find_damaged(
    paths: list[str], reader: ImageTransformer, show: bool
) -> list[Damage]:
    return [
        damage
        for batch in in_batches(paths, GLANCES_AT_ONCE, "Checking", show)
        for damage in damage_in(batch, readable_pixels(reader, batch, GLANCE)[1])
    ]


def subset(data: ImageDataset, rows: np.ndarray) -> ImageDataset:
    paths = [data.paths[row] for row in rows] if data.paths else None
    images = data.images[rows] if paths is None else paths
    return ImageDataset(images, data.target[rows], data.target_names, paths)


def without(data: ImageDataset, damaged: list[Damage]) -> ImageDataset:
    lost = {damage.path for damage in damaged}
    if not (data.paths and lost):
        return data
    return subset(data, np.flatnonzero([path not in lost for path in data.paths]))


def despite_damage[Result](
    work: Callable[[ImageDataset], Result],
    data: ImageDataset,
    reader: ImageTransformer,
    skip: bool,
) -> tuple[Result, list[Damage]]:
    """Do the work. If a photo stops it, find all such; name them, or go on without."""
    try:
        return work(data), []
    except ValueError, OSError:
        if not (damaged := find_damaged(data.paths or [], reader, show=True)):
            raise
    if len(damaged) == len(data.target):
        raise DamagedPhotos(damaged, "That leaves none.")
    if not skip:
        raise DamagedPhotos(damaged)
    return work(without(data, damaged)), damaged
