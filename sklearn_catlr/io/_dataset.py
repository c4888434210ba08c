"""Labelled images, from whichever source."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class ImageDataset:
    """Images with their classes.

    Fit on ``labels``: two sources may number their classes differently, but names
    cannot be mismatched.

    Attributes
    ----------
    images : array of shape (n_images, ...)
        The pixels, as they were stored.
    target : ndarray of shape (n_images,)
        Each image's index into ``target_names``.
    target_names : ndarray of shape (n_classes,)
        The classes, in the source's own order.
    paths : list of str, or None
        Each image's file, if the source was a folder.
    """

    images: Any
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


def canonical(name: Any) -> str:
    """Return the spelling by which names are matched. macOS decomposes accents."""
    return unicodedata.normalize("NFC", str(name))


def class_list(classes: Any) -> np.ndarray:
    if isinstance(classes, str):
        raise TypeError(f"classes must be a list of names, got {classes!r}.")
    return np.array(list(classes))


def match_classes(found: Any, classes: Any, source: Any) -> np.ndarray:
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
