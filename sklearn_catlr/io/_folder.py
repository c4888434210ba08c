"""Finding photos on disk, one folder a class."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._images.reader import DEFAULT_SIZE, SUFFIXES, Size, check_size, read_images
from ._dataset import ImageDataset, canonical, class_list, match_classes
from ._files import StrPath, require_memory

_CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}
_LAYOUT = "The layout must be one folder a class: ROOT/cat/a.jpg, ROOT/dog/b.jpg."


def _entries(folder: StrPath) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        wanted = [
            entry
            for entry in entries
            if not entry.name.startswith(".") and entry.name.lower() not in _CLUTTER
        ]
    return sorted(wanted, key=lambda entry: canonical(entry.name))


def find_images(
    folder: StrPath, others: list[str], above: frozenset[str] = frozenset()
) -> list[str]:
    """Return the images at any depth, sorted, and add other files to ``others``."""
    real = os.path.realpath(folder)
    if real in above:  # a link back up the tree
        return []
    images = []
    for entry in _entries(folder):
        if entry.is_dir():
            images += find_images(entry.path, others, above | {real})
        elif os.path.splitext(entry.name)[1].lower() in SUFFIXES:
            images.append(entry.path)
        else:
            others.append(entry.path)
    return images


def mention_skipped(others: list[str]) -> None:
    if others:
        warnings.warn(
            f"Skipped {len(others)} file{'s' * (len(others) > 1)} with no image suffix "
            f"or outside the class folders, such as {others[0]}.",
            stacklevel=4,
        )


def _check_level(root: StrPath, folders: list[str]) -> None:
    if not folders:
        raise ValueError(
            f"{root} has no class folders; try the one above it. {_LAYOUT}"
        )
    nested = [f for f in folders if all(entry.is_dir() for entry in _entries(f))]
    nested = [folder for folder in nested if _entries(folder)]
    names = {folder: Path(folder).name.lower() for folder in folders}
    # "train" alone may well be a class, beside "bus" and "car"; so may "test_tube".
    splits = [f for f in folders if names[f] in _SPLITS]
    splits = splits if len(splits) > 1 else []
    splits += [f for f in nested if _SPLITS & set(re.findall("[a-z]+", names[f]))]
    if splits or (len(folders) == 1 and nested and len(_entries(nested[0])) > 1):
        likely = max(splits or folders, key=lambda folder: "train" in names[folder])
        raise ValueError(f"{root} is one level too high; try {likely}. {_LAYOUT}")


def list_image_folder(
    root: StrPath, classes: Iterable[Any] | None = None
) -> ImageDataset:
    """Return the folder's dataset with the paths in place of the pixels."""
    entries = _entries(root)
    folders = [entry.path for entry in entries if entry.is_dir()]
    others = [entry.path for entry in entries if not entry.is_dir()]
    _check_level(root, folders)
    by_class: dict[str, list[str]] = defaultdict(list)
    for folder in folders:
        above = frozenset({os.path.realpath(root)})
        by_class[canonical(Path(folder).name)] += find_images(folder, others, above)
    for name, images in by_class.items():
        if not images:
            raise ValueError(
                f"The class folder {Path(root, name)} has no images. {_LAYOUT}"
            )
    names = class_list(by_class if classes is None else classes)
    counts = [len(images) for images in by_class.values()]
    target = match_classes(by_class, names, root).repeat(counts)
    paths = [path for images in by_class.values() for path in images]
    mention_skipped(others)
    return ImageDataset(paths, target, names, paths)


def load_image_folder(
    root: StrPath,
    *,
    size: Size | int = DEFAULT_SIZE,
    classes: Iterable[Any] | None = None,
) -> ImageDataset:
    """Read a folder that has one subfolder of photos for each class.

    Photos are found at any depth and read as by `read_images`. Hidden files and system
    clutter are ignored. Other files are counted in one warning.

    Parameters
    ----------
    root : path
        The folder that holds the class folders.
    size : (height, width) or int, default=(64, 64)
        The size to read the photos at.
    classes : sequence, default=None
        The ``target_names`` to use, such as a training set's. Folders are matched to
        them by name, and some may be absent. By default, the sorted folder names.

    Returns
    -------
    dataset : ImageDataset
    """
    listed = list_image_folder(root, classes)
    height, width = check_size(size)
    require_memory(
        3 * height * width * len(listed.images), root, "Pass a smaller size."
    )
    return replace(listed, images=read_images(listed.images, size))
