"""The other ways in which a folder can hold labelled photos."""

import re
import warnings
from collections import defaultdict
from pathlib import Path

from ._dataset import ImageDataset, canonical, from_labels
from ._files import StrPath
from ._folder import (
    bare_name,
    entries_of,
    find_images,
    list_image_folder,
    mention_skipped,
    shared_subfolders,
)
from ._named import list_by_names
from ._splits import SPLIT_NAMES, SPLIT_OF


def list_folder(
    root: StrPath, class_level: int | None, allow_empty: bool
) -> ImageDataset:
    """Return the photos of a folder whose subfolders or names give their classes."""
    others: list[str] = []
    photos = find_images(root, others) if class_level == 2 else []
    if photos:
        below = {photo: Path(photo).relative_to(root).parts for photo in photos}
        labels = {photo: canonical(p[1]) for photo, p in below.items() if len(p) > 2}
        mention_skipped(others + [photo for photo in photos if photo not in labels])
        return from_labels(labels, root)
    if not any(entry.is_dir() for entry in entries_of(root)) and (
        photos := find_images(root, others)
    ):
        listed = list_by_names(root, photos)
        mention_skipped(others)
        return listed
    if class_level is None and (shared := shared_subfolders(root)):
        raise ValueError(
            f"Each folder in {root} holds folders such as {shared}, so either level "
            "could be the classes. Pass --class-level 2 for those, or 1 for the "
            "upper ones."
        )
    return list_image_folder(root, allow_empty=allow_empty)


def split_folders(root: StrPath) -> dict[str, Path]:
    """Return the folders of a root that has train/ and others, by their splits."""
    folders = [Path(entry) for entry in entries_of(root) if entry.is_dir()]
    found: dict[str, list[Path]] = defaultdict(list)
    unsure: dict[str, list[Path]] = defaultdict(list)
    for folder in folders:
        words = re.findall("[a-z]+", bare_name(folder))
        splits = {SPLIT_OF[word] for word in words if word in SPLIT_OF}
        is_nested = any(entry.is_dir() for entry in entries_of(folder))
        if len(splits) == 1 and (len(words) == 1 or is_nested):  # not "test_tube"
            is_sure = is_nested or bare_name(folder) == folder.name.lower()
            (found if is_sure else unsure)[splits.pop()].append(folder)
    found = unsure | found  # test_images/ may be loose photos, beside test/
    # "train" alone may well be a class, beside "bus" and "car".
    if "train" not in found or (len(found) == 1 and len(folders) > 1):
        return {}
    for split, (first, *others) in found.items():
        if others:
            raise ValueError(
                f"{first} and {others[0]} could both be the {split} split. Pass them "
                "as DATA and --test."
            )
    return {split: found[split][0] for split in SPLIT_NAMES if split in found}


def mention_other_folders(root: StrPath) -> None:
    """Warn of photos in folders beside the splits."""
    splits = split_folders(root).values()
    others = [e for e in entries_of(root) if e.is_dir() and Path(e) not in splits]
    if names := [entry.name for entry in others if find_images(entry, [])]:
        message = f"Skipped the folders of {root} that are no split: {names}."
        warnings.warn(message, stacklevel=1)
