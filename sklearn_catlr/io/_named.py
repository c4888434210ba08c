"""Photos in one folder, whose names hold their classes: ``cat.12.jpg``."""

import re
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


class Unlabelled(ValueError):
    """A folder has photos, but nothing in it says their classes."""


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
    return from_labels(labels, root)
