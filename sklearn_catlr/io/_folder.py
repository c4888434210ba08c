"""Finding photos on disk, one folder a class."""

import os
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from .._images.reader import DEFAULT_SIZE, SUFFIXES, check_size, read_images
from .._images.rendering import Size
from .._support.memory import require_memory
from ._dataset import ImageDataset, canonical, class_list, match_classes
from ._files import StrPath
from ._splits import SPLITS

_CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}
_CLUTTER |= {"$recycle.bin", "system volume information", "#recycle", "lost+found"}
_FILLER = re.compile(r"[\W_]*(images?|imgs?|photos|dataset|data|set)$")
_LAYOUT = "The layout must be one folder a class: ROOT/cat/a.jpg, ROOT/dog/b.jpg."
_DATE = re.compile(r"(19|20)\d\d")


def _is_clutter(name: str) -> bool:
    # iCloud leaves a hidden stub for a photo that is not downloaded: worth a mention.
    is_hidden = name.startswith(".") and not name.endswith(".icloud")
    return is_hidden or name.lower() in _CLUTTER


def bare_name(folder: StrPath) -> str:
    """Return its name in lower case, less such an ending as that of "train_images"."""
    return _FILLER.sub("", Path(folder).name.lower())


def entries_of(folder: StrPath) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        wanted = [entry for entry in entries if not _is_clutter(entry.name)]
    return sorted(wanted, key=lambda entry: canonical(entry.name))


def find_images(
    folder: StrPath, others: list[str], above: frozenset[str] = frozenset()
) -> list[str]:
    """Return the images at any depth, sorted, and add other files to ``others``."""
    real = os.path.realpath(folder)
    if real in above:  # a link back up the tree
        return []
    images = []
    for entry in entries_of(folder):
        if entry.is_dir():
            images += find_images(entry.path, others, above | {real})
        elif os.path.splitext(entry.name)[1].lower() in SUFFIXES:
            images.append(entry.path)
        else:
            others.append(entry.path)
    return images


def _no_images_in(folder: StrPath, others: list[str]) -> str:
    """Say that a folder has no images, and why its other files do not count."""
    if not others:
        return f"{folder} has no images."
    return (
        f"{folder} has no images: files with no image suffix are skipped, and it has "
        f"{len(others)}, such as {others[0]}. If they are images, "
        "add .jpg, .png or the like to their names."
    )


def mention_skipped(others: list[str]) -> None:
    if others:
        warnings.warn(
            f"Skipped {len(others)} file{'s' * (len(others) > 1)} with no image suffix "
            f"or outside the class folders, such as {others[0]}.",
            stacklevel=4,
        )


def list_photos(paths: Iterable[Path]) -> list[str]:
    """Return these files, and the images in these folders."""
    photos: list[str] = []
    skipped: list[str] = []
    for path in paths:
        path.stat()  # a missing one is an error now, not after the others' work
        others: list[str] = []
        found = find_images(path, others) if path.is_dir() else [str(path)]
        if not found:
            raise ValueError(_no_images_in(path, others))
        photos += found
        skipped += others
    mention_skipped(skipped)
    return photos


def _check_level(root: StrPath, folders: list[str]) -> None:
    if not folders:
        raise ValueError(
            f"{root} has no class folders; try the one above it. {_LAYOUT}"
        )
    nested = [f for f in folders if all(entry.is_dir() for entry in entries_of(f))]
    nested = [folder for folder in nested if entries_of(folder)]
    names = {folder: bare_name(folder) for folder in folders}
    # "train" alone may well be a class, beside "bus" and "car"; so may "test_tube".
    splits = [f for f in folders if names[f] in SPLITS]
    splits = splits if len(splits) > 1 else []
    splits += [f for f in nested if SPLITS & set(re.findall("[a-z]+", names[f]))]
    if splits or (len(folders) == 1 and nested and len(entries_of(nested[0])) > 1):
        likely = max(splits or folders, key=lambda folder: "train" in names[folder])
        raise ValueError(f"{root} is one level too high; try {likely}. {_LAYOUT}")


def list_image_folder(
    root: StrPath, classes: Iterable[object] | None = None, *, allow_empty: bool = False
) -> ImageDataset:
    """Return the folder's dataset with the paths in place of the pixels.

    An empty class folder is an error, unless it is allowed or ``classes`` are given.
    """
    entries = entries_of(root)
    folders = [entry.path for entry in entries if entry.is_dir()]
    others = [entry.path for entry in entries if not entry.is_dir()]
    _check_level(root, folders)
    by_class: dict[str, list[str]] = defaultdict(list)
    for folder in folders:
        above = frozenset({os.path.realpath(root)})
        by_class[canonical(Path(folder).name)] += find_images(folder, others, above)
    empty = [f for f in folders if not by_class[canonical(Path(f).name)]]
    if empty and (empty == folders or (classes is None and not allow_empty)):
        skipped = [path for path in others if Path(path).is_relative_to(empty[0])]
        raise ValueError(
            f"The class folder {_no_images_in(empty[0], skipped)} {_LAYOUT}"
        )
    by_class = {name: images for name, images in by_class.items() if images}
    names = class_list(by_class if classes is None else classes)
    counts = [len(images) for images in by_class.values()]
    target = match_classes(by_class, names, root).repeat(counts)
    paths = [path for images in by_class.values() for path in images]
    mention_skipped(others)
    return ImageDataset(paths, target, names, paths)


def shared_subfolders(root: StrPath) -> list[str]:
    """Return some names that most classes' folders hold, as in ``site/species/``."""
    tops = [entries_of(entry) for entry in entries_of(root) if entry.is_dir()]
    # Folders that are named by their year are no classes.
    inside = [
        [e.name for e in top if e.is_dir() and not _DATE.match(e.name)] for top in tops
    ]
    counts = Counter(name for names in inside for name in names)
    shared = sorted(
        name for name, count in counts.items() if count > max(1, len(tops) / 2)
    )
    return shared[:3] if len(shared) > 1 and all(inside) else []


def with_pixels(
    listed: ImageDataset, size: Size | int, scale: float | str, source: StrPath
) -> ImageDataset:
    height, width = check_size(size)
    n_bytes = 3 * height * width * len(listed.images)
    require_memory(n_bytes, source, python="Pass a smaller size.", command="")
    return replace(listed, images=read_images(listed.images, size, scale=scale))


def load_image_folder(
    root: StrPath,
    *,
    size: Size | int = DEFAULT_SIZE,
    classes: Iterable[object] | None = None,
    scale: float | str = "auto",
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
        them by name, and some may be absent or empty. By default, the sorted folder
        names.
    scale : float or "auto", default="auto"
        The value of white in photos of more than 8 bits, as in `read_images`.

    Returns
    -------
    dataset : ImageDataset
    """
    listed = list_image_folder(root, classes)
    if shared := shared_subfolders(root):
        message = f"Each class in {root} holds folders such as {shared}."
        warnings.warn(
            f"{message} If those are the classes, use load_image_table.", stacklevel=2
        )
    return with_pixels(listed, size, scale, root)
