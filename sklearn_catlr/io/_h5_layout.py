"""Finding the images, labels and class names among an HDF5 file's datasets."""

import re
from typing import NamedTuple

import h5py

_IMAGES = {"x", "image", "images", "img", "imgs", "data", "pixels", "features"}
_LABELS = {"y", "label", "labels", "target", "targets"}
_NAMES = {"classes", "names", "classnames"}
_FILLER = {"set", "list", "class", "orig", ""}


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
    known = _IMAGES | _LABELS | _NAMES | _FILLER
    return "_".join(word for word in map(str.lower, _words(key)) if word not in known)


def _is_vector(dataset: h5py.Dataset) -> bool:
    return dataset.ndim == 1 or (dataset.ndim == 2 and 1 in dataset.shape)


def _pairs(datasets: dict[str, h5py.Dataset]) -> list[tuple[str, str]]:
    """Pair by name where the keys allow it, else by shape."""
    arrays = [k for k, d in datasets.items() if d.ndim > 1 and d.dtype.kind in "biuf"]
    arrays = [k for k in arrays if not (_has(k, _LABELS) and datasets[k].ndim == 2)]
    vectors = [k for k, d in datasets.items() if _is_vector(d) and not _has(k, _NAMES)]
    named = [k for k in vectors if _has(k, _LABELS)]
    by_name = [(x, y) for x in arrays for y in named if _split_of(x) == _split_of(y)]
    return by_name or [
        (x, y)
        for x in arrays
        for y in named or vectors
        if not _is_vector(datasets[x]) and len(datasets[x]) == datasets[y].size
    ]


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
        if split is None or _split_of(pair[0]) == "_".join(_words(split)).lower()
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
    names = [
        key
        for key, item in datasets.items()
        if key not in pairs[0] and _has(key, _NAMES) and _is_vector(item)
        # Not file_names or image_names, which describe images rather than classes.
        if _has(key, _LABELS | {"class", "classes", "classnames"})
        if _split_of(key) in ("", _split_of(labels))
    ]
    return Layout(images, labels, max(names, key=_split_of, default=None))
