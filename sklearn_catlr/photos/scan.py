"""One pass over a set's images, which keeps what is needed to compare them."""

import hashlib
from math import prod
from typing import NamedTuple, cast

import numpy as np

from .._images.reader import DEFAULT_SIZE
from .._images.rendering import Size
from .._images.transformer import (
    ImageTransformer,
    pixels_for,
    readable_pixels,
    shows_pictures,
)
from .._support.arrays import Dense
from .._support.bars import in_batches
from .._support.memory import batch_length, require_memory
from .damage import Damage, damage_in
from .likeness import SIDE, sketches_of
from .pixels import LONGEST_BATCH, batches_of


class Looks(NamedTuple):
    digests: np.ndarray  # equal for exact copies
    sketches: np.ndarray | None  # None for what is too small to show a near-copy

    @classmethod
    def joined(cls, parts: list[Looks]) -> Looks:
        digests = np.concatenate([part.digests for part in parts])
        sketches = [part.sketches for part in parts if part.sketches is not None]
        return cls(
            digests, np.concatenate(sketches) if len(sketches) == len(parts) else None
        )


class Scan(NamedTuple):
    looks: Looks  # of the images that can be read
    damaged: list[Damage]
    pixels: np.ndarray | None


def _digests(rows: np.ndarray) -> np.ndarray:
    return np.array(
        [hashlib.sha1(row, usedforsecurity=False).digest() for row in rows], "S20"
    )


def looks_of(pixels: np.ndarray) -> Looks:
    """Return the looks of images in RGB bytes."""
    return Looks(_digests(pixels), sketches_of(pixels))


def _size_of(reader: ImageTransformer) -> Size:
    return cast(Size, getattr(reader, "image_shape_", DEFAULT_SIZE)[:2])


def _scan_arrays(images: Dense, reader: ImageTransformer) -> Looks:
    size, parts = _size_of(reader), []
    for batch in batches_of(images, reader, "Comparing"):
        if shows_pictures(reader) and min(size) >= SIDE:
            parts.append(looks_of(pixels_for(reader, batch, size)))
        else:
            levels = np.rint(reader.transform(batch) * 255).astype(np.int32)
            parts.append(Looks(_digests(levels), None))
    return Looks.joined(parts)


def scan(
    images: Dense | list[str], reader: ImageTransformer, keeps_pixels: bool = False
) -> Scan:
    """Only photos' pixels are kept, at the reader's size: arrays have their own."""
    if not isinstance(images, list):
        return Scan(_scan_arrays(images, reader), [], None)
    size, kept = _size_of(reader), None
    if keeps_pixels:
        shape, remedy = (len(images), *size, 3), "Use `catlr pack`, then train on that."
        require_memory(prod(shape), "The folder", python=remedy, command=remedy)
        kept = np.empty(shape, np.uint8)
    looks, damaged, n_read = [], [], 0
    for batch in in_batches(
        images, batch_length(3 * prod(size), LONGEST_BATCH), "Reading"
    ):
        pixels, failures = readable_pixels(reader, batch, size)
        looks.append(looks_of(pixels))
        damaged += damage_in(batch, failures)
        if kept is not None:
            kept[n_read:][: len(pixels)] = pixels
        n_read += len(pixels)
    return Scan(Looks.joined(looks), damaged, None if kept is None else kept[:n_read])
