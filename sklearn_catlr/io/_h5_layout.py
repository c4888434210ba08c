"""Finding the images, labels and class names among an HDF5 file's datasets."""

import re
from typing import NamedTuple

import h5py

_IMAGES = {"x", "image", "images", "img", "imgs", "data", "pixels", "features"}
_LABELS = {"y", "label", "labels", "target", "targets"}
_CLASSES = {"classes", "classnames", "categories"}
_FILLER = {"set", "list", "class", "names", "orig", ""}


class Layout(NamedTuple):
    images: str
    labels: str
    names: str | None


def _words(key: str) -> list[str]:
    return re.split(r"[/_\-. ]|(?<=[a-z])(?=[A-Z])", key)


def _has(key: str, words: set[str]) -> bool:
    return any(word.lower() in words for word in _words(key.rpartition("/")[2]))


def _split_of(key: str) -> str:
    """Return what is left of a key without its role: "train" for train_set_x."""
    known = _IMAGES | _LABELS | _CLASSES | _FILLER
    return "_".join(word for word in map(str.lower, _words(key)) if word not in known)


def _is_vector(dataset: h5py.Dataset) -> bool:
    return dataset.ndim == 1 or (dataset.ndim == 2 and 1 in dataset.shape)


def _lists_classes(key: str) -> bool:
    words = {word.lower() for word in _words(key.rpartition("/")[2])}
    # Not file_names or image_names, which describe images rather than classes.
    return bool(words & _CLASSES) or (
        bool(words & {"names", "list"}) and bool(words & (_LABELS | {"class"}))
    )


def _pairs(datasets: dict[str, h5py.Dataset]) -> list[tuple[str, str]]:
    """Pair by name where the keys allow it, else by shape."""
    data = {k: d for k, d in datasets.items() if d.ndim and not _lists_classes(k)}
    named = [k for k, d in data.items() if _has(k, _LABELS) and d.ndim <= 2]
    arrays = [k for k, d in data.items() if d.ndim > 1 and d.dtype.kind in "biuf"]
    arrays = [k for k in arrays if k not in named]
    vectors = [k for k, d in data.items() if _is_vector(d) and not _has(k, {"names"})]

    def same_length(x: str, y: str) -> bool:
        return len(data[x]) in data[y].shape

    by_name = [(x, y) for x in arrays for y in named if _split_of(x) == _split_of(y)]
    by_shape = [
        (x, y)
        for x in arrays
        for y in named or vectors
        if not _is_vector(data[x]) and same_length(x, y)
        if not (_has(x, _IMAGES) and y in named and _split_of(x) and _split_of(y))
    ]
    fitting = [pair for pair in by_name if same_length(*pair)]
    # A pair whose lengths differ is kept only to be reported as such.
    odd = [pair for pair in by_name if pair[0] not in dict(fitting)]
    return fitting + odd or by_shape


def splits_in(datasets: dict[str, h5py.Dataset]) -> list[str]:
    return sorted({_split_of(images) for images, _ in _pairs(datasets)} - {""})


def find_layout(
    datasets: dict[str, h5py.Dataset],
    path: object,
    split: str | None,
    images_key: str | None,
    labels_key: str | None,
) -> Layout:
    wanted = [key and key.strip("/") for key in (images_key, labels_key)]
    pairs = [
        pair
        for pair in _pairs(datasets)
        if split is None or _split_of(pair[0]) == _split_of(split)
        if all(key in (None, found) for key, found in zip(wanted, pair, strict=True))
    ]
    if wanted[0] in datasets and wanted[1] in datasets:
        pairs = [(str(wanted[0]), str(wanted[1]))]
    if len(pairs) != 1:
        listing = ", ".join(f"{key} {item.shape}" for key, item in datasets.items())
        splits = splits_in(datasets)
        raise ValueError(
            f"{path}: cannot tell which images and labels to load. It holds "
            f"{listing or 'nothing'}; splits: {', '.join(splits) or 'none'}. "
            "Choose with split=, or with images_key= and labels_key=."
        )
    images, labels = pairs[0]
    other_splits = set(splits_in(datasets)) - {_split_of(labels)}
    names = [
        key
        for key, item in datasets.items()
        if key not in pairs[0]
        and _is_vector(item)
        and _split_of(key) not in other_splits
        if _lists_classes(key) or key.endswith("class_labels")
    ]
    own = [key for key in names if _split_of(key) == _split_of(labels)]
    return Layout(images, labels, next(iter(own + names), None))
