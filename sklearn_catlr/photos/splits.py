"""Splitting images so that no copy of one lies on both sides."""

import hashlib

import numpy as np

from .._flattener import ImageFlattener
from .._images.batches import Batch
from .pixels import batches_of

N_FOLDS = 5


def fingerprints(images: Batch, flattener: ImageFlattener) -> np.ndarray:
    """Return a value for each image, equal for copies from any source."""
    digests = [
        hashlib.sha1(row, usedforsecurity=False).digest()
        for batch in batches_of(images, flattener, "Comparing")
        for row in np.rint(flattener.transform(batch) * 255).astype(np.int32)
    ]
    return np.array(digests)


def deal(labels: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Deal each class's images into folds at random, keeping copies together."""
    _, first, image_of = np.unique(copies, return_index=True, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(first))
    order = order[np.argsort(labels[first][order], kind="stable")]
    folds = np.empty(len(first), int)
    folds[order] = np.arange(len(first)) % N_FOLDS
    return folds[image_of]
