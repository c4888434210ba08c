"""From labelled images to rows of features, with what is damaged or copied known."""

from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._embedder import ImageEmbedder
from .._embedder.estimator import DEFAULT_MODEL
from .._flattener import ImageFlattener
from .._images.batches import is_image_shape
from .._images.reader import DEFAULT_SIZE
from .._images.rendering import Size
from .._images.transformer import ImageTransformer
from .._support.arrays import Dense
from .._support.bars import waiting
from .._support.extras import require
from ..io import ImageDataset
from .copies import Groups, group
from .damage import Damage, DamagedPhotos, without
from .pixels import features_of
from .scan import Looks, scan


@dataclass(frozen=True)
class Reading:
    """How images become rows."""

    features: str = "auto"
    network: str | None = None
    size: int | None = None
    scale: float | None = None
    cache: bool = True
    skip_damaged: bool = False

    def embeds(self, is_photos: bool) -> bool:
        if self.network and self.features == "pixels":
            raise ValueError("--network is for --features embedding, not for pixels.")
        if self.network or self.features == "embedding":
            return bool(require("onnxruntime", "embed"))
        return self.features == "auto" and is_photos and has_embed_extra()


def has_embed_extra() -> bool:
    needed = "onnxruntime", "onnx", "huggingface_hub", "safetensors", "platformdirs"
    return all(map(find_spec, needed))


def cache_folder() -> str:
    return require("platformdirs", "embed").user_cache_dir("sklearn-catlr")


class Prepared(NamedTuple):
    """Sets of images by their names. The first is the one to train on."""

    sets: dict[str, ImageDataset]
    groups: dict[str, Groups]  # numbered alike in all the sets
    rows: dict[str, Dense]  # of pixels, only the first set's
    transformer: ImageTransformer
    damaged: list[Damage]


def _flattener(
    train: ImageDataset, side: int | None, scale: float | str
) -> ImageFlattener:
    """Return a flattener that resizes all it gets later."""
    size: Size | int | None = side or DEFAULT_SIZE
    if train.paths is None:
        shape = train.images.shape[1:]
        size = side or (shape[:2] if is_image_shape(shape) else None)
    return ImageFlattener(size, scale=scale).fit(train.images)


def prepare(sets: dict[str, ImageDataset], reading: Reading) -> Prepared:
    (first, train), scale = next(iter(sets.items())), reading.scale or "auto"
    embeds = reading.embeds(train.paths is not None)
    flattener = _flattener(train, None if embeds else reading.size, scale)
    transformer: ImageTransformer = flattener
    if embeds:  # now, so that a network which cannot be had wastes no other work
        transformer = ImageEmbedder(
            reading.network or DEFAULT_MODEL,
            size=reading.size or "auto",
            scale=scale,
            cache=cache_folder() if reading.cache else None,
        ).fit(train.images)
    scans = [
        scan(data.images, flattener, name == first and not embeds)
        for name, data in sets.items()
    ]
    damaged = [damage for each in scans for damage in each.damaged]
    if damaged and not reading.skip_damaged:
        raise DamagedPhotos(damaged)
    sets = {name: without(data, damaged) for name, data in sets.items()}
    if empty := [name for name, data in sets.items() if not len(data.target)]:
        raise DamagedPhotos(damaged, f"That leaves no {empty[0].lower()} images.")

    features = None
    if embeds:
        rows = {name: transformer.transform(data.images) for name, data in sets.items()}
        features = np.vstack(list(rows.values()))
    else:
        pixels = train.images if scans[0].pixels is None else scans[0].pixels
        rows = {first: features_of(pixels, flattener)}
    with waiting("Looking for copies"):
        groups = group(Looks.joined([each.looks for each in scans]), features)
    edges = pairwise(np.cumsum([0, *(len(data.target) for data in sets.values())]))
    by_set = {
        name: groups.of_rows(slice(*pair))
        for name, pair in zip(sets, edges, strict=True)
    }
    return Prepared(sets, by_set, rows, transformer, damaged)
