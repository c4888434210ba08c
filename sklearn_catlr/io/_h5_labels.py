"""From an HDF5 file's labels and list of names to each image's class."""

from collections.abc import Iterable

import h5py
import numpy as np

from .._support.advice import advice
from . import _matlab as matlab
from ._dataset import canonical, class_list, match_classes
from ._files import place_of, read_whole
from ._h5_layout import Datasets, sibling_labels


def read_vector(dataset: h5py.Dataset) -> np.ndarray:
    """Return labels or names as a 1-D array of text, integers or booleans."""
    if matlab.is_text(dataset):
        return np.array([canonical(text) for text in matlab.read_text(dataset)])
    where, values = place_of(dataset), read_whole(dataset)
    if values.squeeze().ndim > 1:
        raise ValueError(
            f"{where} has shape {values.shape}, not one label per image. If it is "
            "one-hot, store its argmax."
        )
    values = values.ravel()
    if h5py.check_string_dtype(dataset.dtype):
        distinct, places = np.unique(values, return_inverse=True)
        try:
            return np.array([canonical(text.decode()) for text in distinct])[places]
        except UnicodeDecodeError:
            raise ValueError(f"{where} holds text that is not UTF-8.") from None
    is_float = values.dtype.kind == "f"
    if is_float and np.isfinite(values).all() and not (values % 1).any():
        return values.astype(np.int64)
    if values.dtype.kind not in "biu":
        raise ValueError(f"{where} must hold whole numbers or text, to name classes.")
    return values


def _unclear_count(cause: str) -> ValueError:
    python = "Say which number the first class has with first_label=."
    command = "Say which number the first class has with --first-label."
    return ValueError(advice(cause, python=python, command=command))


def _first_label(datasets: Datasets, key: str, found: np.ndarray, n_names: int) -> int:
    """Return the number that stands for the first name, if the file shows it."""
    stored = datasets[key]
    if "indexes" in stored.attrs or found.min() < 1 or found.dtype == bool:
        return 0
    numbers = set(found.tolist())
    for other in sibling_labels(datasets, key):
        numbers.update(np.unique(read_whole(other)).tolist())
    if 0 in numbers:
        return 0
    if n_names in numbers and matlab.wrote(stored):
        return 1
    if found.max() >= n_names:
        return 0  # to be refused as outside the list
    raise _unclear_count(
        f"{place_of(stored)} runs from {found.min()} to {found.max()} beside "
        f"{n_names} classes, so we cannot tell whether it counts from 0 or from 1."
    )


def _named(found: np.ndarray, names: np.ndarray, first: int, where: str) -> np.ndarray:
    places = found.astype(np.intp) - first
    if places.min() >= 0 and places.max() < len(names):
        return names[places]
    cause = f"{where} has labels from {found.min()} to {found.max()}, outside the list"
    cause += f" of {len(names)} classes"
    if np.ptp(places) >= len(names):  # however they are counted, as with -1 and +1
        raise ValueError(f"{cause}. Store each image's place in it, or its name.")
    raise _unclear_count(f"{cause} if that counts from {first}.")


def read_classes(
    datasets: Datasets,
    labels_key: str,
    classes_key: str | None,
    classes: Iterable[object] | None,
    first_label: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``target`` and ``target_names``."""
    stored = datasets[labels_key]
    where = place_of(stored)
    found, places = np.unique(read_vector(stored), return_inverse=True)
    names = read_vector(datasets[classes_key]) if classes_key else found
    # Among integer names, a label could be a name or a place: `save_h5` says which.
    is_place = "indexes" in stored.attrs or names.dtype.kind == "U"
    is_place = is_place or not np.isin(found, names).all()
    if classes_key and is_place and found.dtype.kind != "U" and len(found):
        if first_label is None:
            first_label = _first_label(datasets, labels_key, found, len(names))
        found, first_label = _named(found, names, first_label, where), None
    if classes is not None:
        names = class_list(classes)
        by_name = set(map(str, found)) <= set(map(str, names))
        if found.dtype.kind != "U" and names.dtype.kind == "U" and not by_name:
            found = _named(found, names, first_label or 0, where)
    return match_classes(found, names, where)[places], names
