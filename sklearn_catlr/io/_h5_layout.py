"""Finding the images, labels and class names among an HDF5 file's datasets.

A key is read as words. Some give its role ("x", "labels", "classes"); the others are
its qualifier ("train", "fine"). Keys belong together only if their qualifiers agree.
"""

import re
from typing import NamedTuple

import h5py
import numpy as np

from .._support.advice import advice
from . import _matlab as matlab
from ._files import read_whole
from ._splits import SPLITS

Datasets = dict[str, h5py.Dataset]

_IMAGES = {"x", "data", "pixels", "features"}
_IMAGES |= {
    f"{word}{s}" for word in ("image", "img", "photo", "picture") for s in ("", "s")
}
_LABELS = {"y", "label", "labels", "target", "targets"}
_CLASSES = {"classes", "classnames", "categories"}
_FILLER = {"set", "list", "class", "names", "orig", ""}
_COURSE_KEY = re.compile(r"(\w+)_set_([xy])")


class Keys(NamedTuple):
    images: str | None = None
    labels: str | None = None
    classes: str | None = None


class Layout(NamedTuple):
    images: str
    labels: str
    classes: str | None


def _words(key: str) -> list[str]:
    return [word.lower() for word in re.split(r"[/_\-. ]|(?<=[a-z])(?=[A-Z])", key)]


def _leaf(key: str) -> str:
    """Return the part of a key that tells its role."""
    course_key = _COURSE_KEY.fullmatch(key)
    return course_key[2] if course_key else key.rpartition("/")[2]


def _has(key: str, words: set[str]) -> bool:
    return not words.isdisjoint(_words(_leaf(key)))


def qualifier(key: str) -> str:
    """Return what is left of a key without its role: "train" for train_set_x."""
    if course_key := _COURSE_KEY.fullmatch(key):
        return course_key[1].lower()
    known = _IMAGES | _LABELS | _CLASSES | _FILLER
    return "_".join(word for word in _words(key) if word not in known)


def _is_vector(dataset: h5py.Dataset) -> bool:
    one_wide = dataset.ndim == 2 and 1 in dataset.shape
    return dataset.ndim == 1 or one_wide or matlab.is_text(dataset)


def _is_text(dataset: h5py.Dataset) -> bool:
    return dataset.dtype.kind in "OS" or matlab.is_text(dataset)


def _lists_classes(key: str) -> bool:
    # Not file_names or image_names, which describe images rather than classes.
    return _has(key, _CLASSES) or (
        _has(key, {"names", "list"}) and _has(key, _LABELS | {"class"})
    )


def _is_labels(key: str) -> bool:
    """Tell "fine_labels" and "y_train", which are labels, from "label_weights"."""
    return [w for w in _words(_leaf(key)) if w not in SPLITS | _FILLER][-1] in _LABELS


def _pairs(datasets: Datasets) -> list[tuple[str, str]]:
    """Pair by name where the keys allow it, else by shape."""
    data = {k: d for k, d in datasets.items() if d.ndim and not _lists_classes(k)}
    named = [k for k, d in data.items() if _has(k, _LABELS) and d.ndim <= 2]
    arrays = [k for k, d in data.items() if d.ndim > 1 and not _is_text(d)]
    arrays = [k for k in arrays if k not in named and data[k].dtype.kind in "biuf"]
    vectors = [k for k, d in data.items() if _is_vector(d) and not _has(k, {"names"})]

    def same_length(x: str, y: str) -> bool:
        axes = (0, -1) if matlab.wrote(data[x]) else (0,)
        return any(data[x].shape[axis] in data[y].shape for axis in axes)

    by_name = [(x, y) for x in arrays for y in named if qualifier(x) == qualifier(y)]
    fitting = [pair for pair in by_name if same_length(*pair)]
    # A pair whose lengths differ is kept only to be reported as such.
    odd = [pair for pair in by_name if pair[0] not in dict(fitting)]
    # Flat rows named "data" may be a table about the images that lie beside them.
    rivals = [
        (other, y)
        for x, y in fitting
        for other in arrays
        if data[x].ndim == 2 < data[other].ndim and same_length(other, y)
        if other not in dict(by_name)
    ]
    by_shape = [
        (x, y)
        for x in arrays
        for y in [key for key in named if _is_labels(key)] or vectors
        if not _is_vector(data[x]) and same_length(x, y)
        if not (_has(x, _IMAGES) and y in named and qualifier(x) and qualifier(y))
    ]
    return fitting + odd + rivals or by_shape


def splits_in(datasets: Datasets) -> list[str]:
    """Return the qualifiers that the images and their labels have in common."""
    pairs = [(qualifier(x), qualifier(y)) for x, y in _pairs(datasets)]
    return sorted({of_x for of_x, of_y in pairs if of_x in {of_y, *SPLITS}} - {""})


def holds_labelled_images(datasets: Datasets) -> bool:
    return any(_has(y, _LABELS) or datasets[x].ndim > 2 for x, y in _pairs(datasets))


def sibling_labels(datasets: Datasets, labels: str) -> list[h5py.Dataset]:
    """Return the labels of the file's other splits."""
    kind = set(_words(labels)) - SPLITS
    others = {y for _, y in _pairs(datasets) if set(_words(y)) - SPLITS == kind}
    return [datasets[key] for key in sorted(others - {labels})]


def _cannot_tell(datasets: Datasets, path: object, what: str) -> str:
    listing = ", ".join(f"{key} {item.shape}" for key, item in datasets.items())
    return f"{path}: cannot tell which {what}. It holds {listing or 'nothing'}"


def _no_pair(datasets: Datasets, path: object) -> ValueError:
    if not any(item.ndim > 2 for item in datasets.values()):
        for key, item in datasets.items():
            says_images = set(_words(_leaf(key))) - SPLITS - {"set"} <= _IMAGES
            ragged_bytes = h5py.check_vlen_dtype(item.dtype) == np.uint8
            if ragged_bytes or (says_images and item.dtype.kind in "OSV"):
                return holds_no_pixels(path, key)
    cause = _cannot_tell(datasets, path, "images and labels to load")
    return ValueError(
        advice(
            f"{cause}; splits: {', '.join(splits_in(datasets)) or 'none'}.",
            python="Choose with split=, or with images_key= and labels_key=.",
            command="Choose with --images-key and --labels-key.",
        )
    )


def holds_no_pixels(path: object, key: str) -> ValueError:
    return ValueError(
        f"{path}: {key} holds encoded files (such as JPEG bytes), text or arrays of "
        "several lengths, not an array of pixels. Write the images out to one folder "
        "a class, or store them decoded."
    )


def _class_names(datasets: Datasets, path: object, pair: tuple[str, str]) -> str | None:
    """Return the key of the list that names these labels, if there is one."""
    own = set(_words(qualifier(pair[1]))) | {""}
    of_others = {
        qualifier(k) for k in datasets if _has(k, _LABELS) and not _lists_classes(k)
    }
    of_others -= {qualifier(pair[1]), ""}
    lists = [
        key
        for key, item in datasets.items()
        if key not in pair and _is_vector(item) and qualifier(key) not in of_others
        if _lists_classes(key) or key.endswith("class_labels")
    ]

    def closeness(key: str) -> tuple[int, bool]:
        return len(own.intersection(_words(key))), _is_text(datasets[key])

    matching = [key for key in lists if own >= set(_words(qualifier(_leaf(key))))]
    best = [key for key in matching if closeness(key) == max(map(closeness, matching))]
    contents = [read_whole(datasets[key]) for key in best if len(best) > 1]
    if best and all(np.array_equal(each, contents[0]) for each in contents):
        return best[0]
    unclear = best or any(_is_text(datasets[key]) for key in lists)
    if unclear and not _is_text(datasets[pair[1]]):
        cause = _cannot_tell(datasets, path, f"list names the classes of {pair[1]}")
        python, command = "Choose with classes_key=.", "Choose with --classes-key."
        raise ValueError(advice(f"{cause}.", python=python, command=command))
    return None


def find_layout(
    datasets: Datasets, path: object, split: str | None, keys: Keys
) -> Layout:
    images, labels, classes = (key and key.strip("/") for key in keys)
    if missing := [
        key for key in (images, labels, classes) if key and key not in datasets
    ]:
        raise ValueError(f"{_cannot_tell(datasets, path, f'dataset {missing[0]} is')}.")
    pairs = [
        (x, y)
        for x, y in _pairs(datasets)
        if split is None or qualifier(x) in (split.lower(), qualifier(split))
        if images in (None, x) and labels in (None, y)
    ]
    if images and labels:
        pairs = [(images, labels)]
    if len(pairs) != 1:
        raise _no_pair(datasets, path)
    return Layout(*pairs[0], classes or _class_names(datasets, path, pairs[0]))
