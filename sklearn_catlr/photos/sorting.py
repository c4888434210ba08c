"""Copying photos into a folder for each class, with nothing overwritten or lost."""

import filecmp
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ..io import canonical, list_photos, written_aside
from .predicting import Answer

UNSURE = "unsure"
LONGEST_NAME = 200  # bytes, which leaves room for a number and a suffix
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$')  # on some system, or hidden
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def _shortened(name: str) -> str:
    while len(os.fsencode(name)) > LONGEST_NAME:
        name = name[:-1]
    return name


def _numbered(stem: str, suffix: str = "") -> Iterator[str]:
    yield stem + suffix
    yield from (f"{stem} ({number}){suffix}" for number in count(2))


def folder_names(classes: list[object]) -> dict[object, str]:
    """Return a name for each class that is safe, and its own whatever the case."""
    names, taken = {}, {UNSURE}
    safe = {
        label: _UNSAFE.sub("_", _shortened(canonical(label))) or "_"
        for label in classes
    }
    # A class whose name needed no change keeps it.
    for label in sorted(classes, key=lambda label: safe[label] != str(label)):
        name = "_" * bool(_DEVICES.match(safe[label])) + safe[label]
        names[label] = next(
            each for each in _numbered(name) if each.casefold() not in taken
        )
        taken.add(names[label].casefold())
    return names


def photos_to_sort(paths: list[Path], folder: Path) -> list[str]:
    """Return the photos at ``paths``, without the copies that an earlier run made."""
    target, photos = folder.resolve(), []
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. --sort-into needs a folder.")
    for path in paths:
        if path.resolve() == target:
            raise ValueError(
                f"{folder} holds the photos themselves. Sort into another folder."
            )
        found = list_photos([path])
        if target.is_relative_to(path.resolve()):
            found = [
                p for p in found if not Path(p).parent.resolve().is_relative_to(target)
            ]
        photos += found
    return photos


class _Namesakes:
    """The files of one name in one folder: ``a.jpg``, ``a (2).jpg`` and so on."""

    def __init__(self, folder: Path, name: Path) -> None:
        stem, suffix = _shortened(name.stem), name.suffix[:20]
        self._places = (folder / each for each in _numbered(stem, suffix))
        self._unclaimed: dict[int, list[Path]] = defaultdict(list)  # by size

    def place_for(self, photo: str) -> Path | None:
        """Return a free place, or None if an earlier run has left a copy."""
        alike = self._unclaimed[os.path.getsize(photo)]
        for earlier in alike:
            if filecmp.cmp(photo, earlier, shallow=False):
                alike.remove(earlier)
                return None
        while os.path.lexists(place := next(self._places)):
            if place.is_file() and not place.is_symlink():
                if filecmp.cmp(photo, place, shallow=False):
                    return None
                self._unclaimed[place.stat().st_size].append(place)
        return place


class Sorter:
    def __init__(self, folder: Path, classes: list[object]) -> None:
        self._folder, self._names = folder, folder_names(classes)
        self._namesakes: dict[Path, _Namesakes] = {}
        self.n_copied = self.n_there = 0

    def put(self, answer: Answer) -> None:
        folder = self._folder / (UNSURE if answer.unsure else self._names[answer.label])
        folder.mkdir(parents=True, exist_ok=True)
        wanted = folder / Path(answer.path).name
        namesakes = self._namesakes.setdefault(wanted, _Namesakes(folder, wanted))
        if (place := namesakes.place_for(answer.path)) is None:
            self.n_there += 1
            return
        with open(answer.path, "rb") as photo, written_aside(place, False) as copy:
            shutil.copyfileobj(photo, copy)
        times = os.stat(answer.path)
        os.utime(place, ns=(times.st_atime_ns, times.st_mtime_ns))
        self.n_copied += 1
