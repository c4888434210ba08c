"""Embedding batches, each decoded while the one before is in the network."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from .._engine.threads import Workers
from .._images.batches import Batch, Item
from .._support.arrays import is_dask
from .cache import FeatureCache
from .network import Network


class _Begun(NamedTuple):
    features: list[np.ndarray | None]
    missing: dict[int, tuple[Item, bytes]]  # by their places, with their keys
    wait_for_pixels: Callable[[], np.ndarray] | None


def embed_batches(
    batches: Iterable[Batch],
    to_pixels: Callable[[Batch], np.ndarray],
    network: Network,
    cache: FeatureCache | None,
) -> Iterator[list[np.ndarray | None]]:
    def key_of(item: Item) -> bytes:
        if cache is None:
            return b""
        return cache.key(to_pixels([item]) if isinstance(item, Image.Image) else item)

    def begin(batch: Batch) -> _Begun:
        items = list(batch.compute() if is_dask(batch) else batch)
        keys = list(map(key_of, items))
        found = cache.get(keys) if cache else {}
        missing = {i: (items[i], key) for i, key in enumerate(keys) if key not in found}
        unread = [item for item, _ in missing.values()]
        wait = reader.start(to_pixels, unread) if unread else None
        return _Begun([found.get(key) for key in keys], missing, wait)

    def finish(begun: _Begun) -> list[np.ndarray | None]:
        rows, entries = (
            network(begun.wait_for_pixels()) if begun.wait_for_pixels else (),
            {},
        )
        for (place, (item, key)), row in zip(begun.missing.items(), rows, strict=True):
            begun.features[place] = row
            # A file may have changed as it was read.
            if not isinstance(item, str | os.PathLike) or key_of(item) == key:
                entries[key] = row
        if cache:
            cache.put(entries)
        return begun.features

    with Workers(1) as reader:
        waiting = None
        for begun in map(begin, batches):
            if waiting:
                yield finish(waiting)
            waiting = begun
        if waiting:
            yield finish(waiting)
