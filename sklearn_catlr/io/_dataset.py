"""Labelled images, from whichever source."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._support.arrays import Dense


@dataclass(frozen=True, eq=False, repr=False)
class ImageDataset:
    """Images with their classes.

    Fit on ``labels``: two sources may number their classes differently, but names
    cannot be mismatched.

    Attributes
    ----------
    images : array of shape (n_images, ...)
        The pixels, in the type that they were stored in.
    target : ndarray of shape (n_images,)
        Each image's index into ``target_names``.
    target_names : ndarray of shape (n_classes,)
        The classes, in the source's own order.
    paths : list of str, or None
        Each image's file, if the source was a folder or a table.
    """

    images: Dense
    target: np.ndarray
    target_names: np.ndarray
    paths: list[str] | None = None

    @property
    def labels(self) -> np.ndarray:
        """Each image's class: ``target_names[target]``."""
        return np.asarray(self.target_names)[self.target]

    def __repr__(self) -> str:
        names = np.asarray(self.target_names).tolist()
        return f"ImageDataset(images of shape {np.shape(self.images)}, classes {names})"


def canonical(name: object) -> str:
    """Return the spelling by which names are matched. macOS decomposes accents."""
    return unicodedata.normalize("NFC", str(name))


def class_list(classes: Iterable[object]) -> np.ndarray:
    if isinstance(classes, str):
        raise TypeError(f"classes must be a list of names, got {classes!r}.")
    return np.array(list(classes))


def match_classes(
    found: Iterable[object], classes: np.ndarray, source: object
) -> np.ndarray:
    """Return the place in ``classes`` of each name that was found in ``source``."""
    places = {canonical(name): place for place, name in enumerate(classes)}
    if len(places) != len(classes):
        raise ValueError(f"The list of classes for {source} repeats a name.")
    unknown = [canonical(name) for name in found if canonical(name) not in places]
    if unknown:
        raise ValueError(
            f"{source} has the classes {unknown}, which are not among {list(places)}."
        )
    return np.array([places[canonical(name)] for name in found], dtype=np.intp)


def from_labels(
    labels: dict[str, str], source: object, classes: Iterable[object] | None = None
) -> ImageDataset:
    """Return the dataset of these photos, with their paths in place of the pixels."""
    if not labels:
        raise ValueError(f"{source} has no labelled photos.")
    found, places = np.unique(list(labels.values()), return_inverse=True)
    spellings: dict[str, str] = {}
    for name in found.tolist():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise ValueError(
                f'{source} has the labels "{other}" and "{name}". Spell them alike.'
            )
    names = found if classes is None else class_list(classes)
    paths = list(labels)
    return ImageDataset(
        paths, match_classes(found, names, source)[places], names, paths
    )
