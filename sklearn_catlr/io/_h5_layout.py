"""Finding the images, labels and class names among an HDF5 file's datasets.

Datasets belong together only if the qualifiers of their keys agree.
"""

from typing import NamedTuple

import h5py
import numpy as np

from .._support.advice import advice
from . import _matlab as matlab
from ._files import read_whole
from ._h5_keys import (
    IMAGE_WORDS,
    LABEL_WORDS,
    has_word,
    identifies_images,
    leaf,
    qualifier,
    says_classes,
    says_labels,
    words_of,
)
from ._splits import SPLITS

Datasets = dict[str, h5py.Dataset]
Pair = tuple[str, str]  # the keys of images, and of their labels


class Keys(NamedTuple):
    images: str | None = None
    labels: str | None = None
    classes: str | None = None


class Layout(NamedTuple):
    images: str
    labels: str
    classes: str | None


def _is_vector(dataset: h5py.Dataset) -> bool:
    is_one_wide = dataset.ndim > 0 and dataset.size in dataset.shape
    return is_one_wide or matlab.is_text(dataset)


def _is_text(dataset: h5py.Dataset) -> bool:
    return dataset.dtype.kind in "OS" or matlab.is_text(dataset)


def _names_labels(key: str) -> bool:
    return has_word(key, LABEL_WORDS) and not says_classes(key)


def _lists_classes(datasets: Datasets, key: str) -> bool:
    """Tell a list of the classes from each image's class, which may be named alike."""
    item = datasets[key]
    if not says_classes(key):
        return False
    lengths = {len(datasets[stack]) for stack in image_stacks(datasets)}
    if item.ndim != 1 or item.dtype.names or len(item) not in lengths:
        return True
    return len(set(read_whole(item).tolist())) == len(item)


def image_stacks(datasets: Datasets) -> list[str]:
    """Return what holds images by its shape or its name, with labels or without."""
    return [
        key
        for key, item in datasets.items()
        if not _is_vector(item)
        if item.ndim > 2 or (item.ndim == 2 and has_word(key, IMAGE_WORDS))
    ]


def _same_length(images: h5py.Dataset, labels: h5py.Dataset) -> bool:
    axes = (0, -1) if matlab.wrote(images) else (0,)
    return any(images.shape[axis] in labels.shape for axis in axes)


def _pairs_by_name(data: Datasets, arrays: list[str], labels: list[str]) -> list[Pair]:
    pairs = [(x, y) for x in arrays for y in labels if qualifier(x) == qualifier(y)]
    fitting = [(x, y) for x, y in pairs if _same_length(data[x], data[y])]
    # A pair whose lengths differ is kept only to be reported as such.
    odd = [(x, y) for x, y in pairs if x not in dict(fitting)]
    # Flat rows named "data" may be a table about the images that lie beside them.
    unpaired = [x for x in arrays if data[x].ndim > 2 and x not in dict(pairs)]
    rivals = [
        (other, y)
        for x, y in fitting
        for other in unpaired
        if data[x].ndim == 2 and _same_length(data[other], data[y])
    ]
    return fitting + odd + rivals


def _are_of_other_sets(x: str, y: str) -> bool:
    """Tell whether keys that found no match by name each say what they belong to."""
    is_named = has_word(x, IMAGE_WORDS) and _names_labels(y)
    return is_named and bool(qualifier(x) and qualifier(y))


def _pairs_by_shape(data: Datasets, arrays: list[str], labels: list[str]) -> list[Pair]:
    pairs = [
        (x, y)
        for x in arrays
        for y in labels
        if not _is_vector(data[x]) and _same_length(data[x], data[y])
        if not _are_of_other_sets(x, y)
    ]
    # Labels that name no split are the training set's, if they fit it.
    of_train = {y for x, y in pairs if qualifier(x) == "train"}
    held_out = SPLITS - {"train"}
    return [
        (x, y) for x, y in pairs if y not in of_train or qualifier(x) not in held_out
    ]


def _pairs(datasets: Datasets) -> list[Pair]:
    """Pair by name where the keys allow it, else by shape."""
    data = {k: d for k, d in datasets.items() if d.ndim}
    data = {k: d for k, d in data.items() if not _lists_classes(datasets, k)}
    vectors = [k for k, d in data.items() if _is_vector(d) and not identifies_images(k)]
    named = [
        k for k in data if _names_labels(k) and (data[k].ndim <= 2 or k in vectors)
    ]
    arrays = [k for k, d in data.items() if d.ndim > 1 and not _is_text(d)]
    arrays = [k for k in arrays if k not in named and data[k].dtype.kind in "biuf"]
    likeliest = [key for key in named if says_labels(key)] or vectors
    return _pairs_by_name(data, arrays, named) or _pairs_by_shape(
        data, arrays, likeliest
    )


def splits_in(datasets: Datasets) -> list[str]:
    """Return the qualifiers that the images and their labels have in common."""
    pairs = [(qualifier(x), qualifier(y)) for x, y in _pairs(datasets)]
    return sorted({of_x for of_x, of_y in pairs if of_x in {of_y, *SPLITS}} - {""})


def holds_labelled_images(datasets: Datasets) -> bool:
    return any(
        has_word(y, LABEL_WORDS) or datasets[x].ndim > 2 for x, y in _pairs(datasets)
    )


def sibling_labels(datasets: Datasets, labels: str) -> list[h5py.Dataset]:
    """Return the labels of the file's other splits."""
    kind = set(words_of(labels)) - SPLITS
    others = {y for _, y in _pairs(datasets) if set(words_of(y)) - SPLITS == kind}
    return [datasets[key] for key in sorted(others - {labels})]


def _cannot_tell(datasets: Datasets, path: object, what: str) -> str:
    listing = ", ".join(f"{key} {item.shape}" for key, item in datasets.items())
    return f"{path}: cannot tell which {what}. It holds {listing or 'nothing'}"


def _no_pair(datasets: Datasets, path: object) -> ValueError:
    if not any(item.ndim > 2 for item in datasets.values()):
        for key, item in datasets.items():
            says_images = set(words_of(leaf(key))) - SPLITS - {"set"} <= IMAGE_WORDS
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


def _class_names(datasets: Datasets, path: object, pair: Pair) -> str | None:
    """Return the key of the list that names these labels, if there is one."""
    own = set(words_of(qualifier(pair[1]))) | {""}
    of_others = {qualifier(key) for key in datasets if _names_labels(key)}
    of_others -= {qualifier(pair[1]), ""}
    lists = [
        key
        for key, item in datasets.items()
        if key not in pair and _is_vector(item) and qualifier(key) not in of_others
        if _lists_classes(datasets, key) or key.endswith("class_labels")
    ]

    def closeness(key: str) -> tuple[int, bool]:
        return len(own.intersection(words_of(key))), _is_text(datasets[key])

    matching = [key for key in lists if own >= set(words_of(qualifier(leaf(key))))]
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
    pairs = _pairs(datasets)
    if labels and labels not in {y for _, y in pairs}:
        pairs = [(x, labels) for x in image_stacks(datasets)]
    pairs = [
        (x, y)
        for x, y in pairs
        if split is None or qualifier(x) in (split.lower(), qualifier(split))
        if images in (None, x) and labels in (None, y)
    ]
    if images and labels:
        pairs = [(images, labels)]
    if len(pairs) != 1:
        raise _no_pair(datasets, path)
    return Layout(*pairs[0], classes or _class_names(datasets, path, pairs[0]))
