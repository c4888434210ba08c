"""Groups of photos that are copies of one another, or too alike to test on."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.preprocessing import normalize

from .._flattener import ImageFlattener
from .._images.batches import Images, as_batch, learn_ranges, to_rgb
from .._images.reader import DEFAULT_SIZE
from .likeness import likeness, runs
from .neighbours import N_NEAREST, descriptions, nearest
from .scan import Looks, looks_of, scan

# Likenesses. Among 3,068 photos of clothes, distinct ones reached 0.95, and copies
# that were shifted, cropped or turned a little were seldom under it.
COPY, ALIKE = 0.96, 0.8
ALIKE_FEATURES = 0.93  # a cosine
# Lookalikes form chains, which would otherwise gather a whole class.
MOST_COPIES, MOST_ALIKE = 500, 12
MOST_ROUNDS = 4


class Groups(NamedTuple):
    """A number for each image. Each kind of group contains those of the one before."""

    exact: np.ndarray
    copies: np.ndarray
    alike: np.ndarray

    def of_rows(self, rows: np.ndarray | slice) -> Groups:
        return Groups(*(numbers[rows] for numbers in self))


def _merged(groups: np.ndarray, pairs: np.ndarray, most: int) -> np.ndarray:
    """Join the groups of each pair in turn, unless they would outgrow ``most``."""
    sets = DisjointSet(groups.tolist())
    for first, second in groups[pairs].T.tolist():
        if sets.subset_size(first) + sets.subset_size(second) <= most:
            sets.merge(first, second)
    return np.array([sets[number] for number in groups.tolist()])


def group(looks: Looks, features: np.ndarray | None = None) -> Groups:
    """``features`` are a network's, which also know a thing from another angle."""
    exact = np.unique(looks.digests, return_inverse=True)[1]
    if looks.sketches is None:
        return Groups(exact, exact, exact)
    n, vectors = len(exact), descriptions(looks.sketches)
    if features is not None:
        vectors.append(features := normalize(features))
    codes, scores, copies = np.zeros(0, int), np.zeros(0), exact
    for _ in range(MOST_ROUNDS):
        found = np.hstack([nearest(each, copies) for each in vectors])
        new = np.setdiff1d(
            (found[0] * n + found[1])[copies[found[0]] != copies[found[1]]], codes
        )
        codes = np.append(codes, new)
        scores = np.append(scores, likeness(looks.sketches, *np.divmod(new, n)))
        order = np.argsort(-scores, kind="stable")
        pairs, likenesses = np.array(np.divmod(codes[order], n)), scores[order]
        before, copies = (
            copies,
            _merged(exact, pairs[:, likenesses >= COPY], MOST_COPIES),
        )
        # The members of a large group were each other's nearest, and hid any others.
        if (
            np.bincount(copies)[copies]
            <= np.maximum(N_NEAREST, np.bincount(before)[before])
        ).all():
            break
    is_alike = likenesses >= ALIKE
    for run in runs(len(is_alike)) if features is not None else ():
        is_alike[run] |= np.vecdot(*vectors[-1][pairs[:, run]]) >= ALIKE_FEATURES
    return Groups(exact, copies, _merged(copies, pairs[:, is_alike], MOST_ALIKE))


def members_of(numbers: np.ndarray) -> list[list[int]]:
    """Return the places of each group that has several, in the order of their first."""
    members: dict[int, list[int]] = {}
    for place, number in enumerate(numbers.tolist()):
        members.setdefault(number, []).append(place)
    return [places for places in members.values() if len(places) > 1]


def find_duplicates(images: Images, *, scale: float | str = "auto") -> list[list[int]]:
    """Find the images that are copies of one another. It needs no network.

    A copy may have been saved again, resized, brightened, or slightly cropped, shifted
    or turned. Of arrays under 32 pixels a side, only exact copies are found.

    Parameters
    ----------
    images : array of shape (n_images, ...), or list of arrays, PIL images or paths
    scale : float or "auto", default="auto"
        The value of white, as in `ImageFlattener`.

    Returns
    -------
    groups : list of lists of int
        The indices of each group of copies.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_catlr.photos import find_duplicates
    >>> images = np.random.default_rng(0).integers(0, 256, (4, 64, 64, 3), np.uint8)
    >>> images[3] = np.roll(images[1], 2, axis=0)
    >>> find_duplicates(images)
    [[1, 3]]
    """
    batch = as_batch(images)
    if not isinstance(batch, list):
        return members_of(
            group(scan(batch, ImageFlattener(scale=scale).fit(batch)).looks).copies
        )
    ranges, parts = learn_ranges(batch, scale), []
    for run in runs(len(batch)):
        parts.append(looks_of(to_rgb(batch[run], DEFAULT_SIZE, ranges)))
    return members_of(group(Looks.joined(parts)).copies)
