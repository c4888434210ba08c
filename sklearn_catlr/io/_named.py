"""Photos in one folder, whose names hold their classes: ``cat.12.jpg``."""

import re
import warnings
from collections import Counter, defaultdict
from pathlib import Path

from ._dataset import ImageDataset, canonical, from_labels
from ._files import StrPath

# A class, then numbers that are set off from it; or a class of letters, then a number.
_NAME = re.compile(r"(.+?)(?:[\s._(-]+\d+\)?)+|(\D*[^\W\d_])\d+")
_CAMERAS = re.compile(
    r"_?(img|image|dsc\w?|dji|pxl|pict?|photo|p|mvimg|gopr|screen ?shot"
    r"|whatsapp image|scan|frame)"
    r"([\W_\d].*)?|\d{4,}.*",
    re.IGNORECASE,
)
_MANY_A_NUMBER = 5  # photos: with fewer, they are likely views or copies of one thing


class Unlabelled(ValueError):
    """There are photos, but nothing says their classes."""


def _mention_numbered_classes(labels: dict[str, str]) -> None:
    """Warn if a number after the class, as in ``grade_1_001``, may be part of it."""
    by_number: dict[str, dict[str, str]] = defaultdict(dict)  # an example of each
    for photo, label in labels.items():
        numbers = re.findall(r"\d+", canonical(Path(photo).stem).removeprefix(label))
        by_number[label][numbers[0]] = Path(photo).name
    for label, count in Counter(labels.values()).items():
        if 1 < len(examples := [*by_number[label].values()]) <= count / _MANY_A_NUMBER:
            warnings.warn(
                f'{examples[0]} and {examples[1]} both count as "{label}". If their '
                "classes differ, put each class in a folder.",
                stacklevel=1,
            )


def list_by_names(root: StrPath, photos: list[str]) -> ImageDataset:
    def unclear(why: str) -> ValueError:
        return Unlabelled(
            f"{root} has no class folders, and its names do not show classes: {why}. "
            "Try the folder above it, name photos like cat.12.jpg, or list them in "
            "a CSV."
        )

    labels = {}
    for photo in photos:
        match = _NAME.fullmatch(canonical(Path(photo).stem))
        if not match or _CAMERAS.fullmatch(label := match[1] or match[2]):
            raise unclear(f"{Path(photo).name} is not a class and a number")
        labels[photo] = label
    if len(set(labels.values())) > max(2, len(photos) / 2):
        raise unclear("few of them start alike")
    _mention_numbered_classes(labels)
    return from_labels(labels, root)
