"""From what a table calls a photo to its file."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from .._images.reader import SUFFIXES
from .._support.advice import advice
from ._dataset import canonical
from ._files import StrPath
from ._folder import find_images


def _parts(name: str) -> list[str]:
    return canonical(name).casefold().replace("\\", "/").split("/")


def _id_of(file: str) -> str:
    """Return a name with no suffix, nor the zeros that a spreadsheet drops."""
    stem, suffix = os.path.splitext(file)
    stem = stem if suffix in SUFFIXES else file
    return stem.lstrip("0") or "0" if stem.isdigit() else stem


class PhotoFinder:
    def __init__(self, table: StrPath, root: StrPath | None) -> None:
        self._table = Path(table)
        self._root = self._table.parent if root is None else Path(root)

    @cached_property
    def _by_id(self) -> dict[str, list[str]]:
        by_id = defaultdict(list)
        for path in find_images(self._root, []):
            by_id[_id_of(_parts(path)[-1])].append(path)
        return by_id

    def _as_written(self, name: str) -> str:
        return str(self._root / name.replace("\\", "/"))

    def matches(self, name: str) -> list[str]:
        """Return the photos that ``name`` fits best."""
        if os.path.isfile(written := self._as_written(name)):
            return [written]
        *folders, file = _parts(name)
        found = self._by_id.get(_id_of(file), []) if file else []
        if os.path.splitext(file)[1] in SUFFIXES:
            found = [path for path in found if _parts(path)[-1] == file]
        if folders and folders[-1] != ".":  # perhaps a path on another machine
            beside = str(self._root / Path(found[0]).name) if found else None
            found = [
                p for p in found if _parts(p)[-2:-1] == folders[-1:] or p == beside
            ]
        exact = [p for p in found if Path(p).stem.casefold() == file]
        # Competitions put train.csv beside train/, and may number test/ from 0 again.
        own = [p for p in exact or found if Path(p).parent.name == self._table.stem]
        return own or exact or found

    def find(self, name: str) -> str:
        """Return the photo's path, which may be one where nothing is."""
        first, *others = self.matches(name) or [self._as_written(name)]
        if others:
            cause = f"In {self._table}, {name} could be {first} or {others[0]}."
            remedy = "Write its whole path, or name its folder with"
            raise ValueError(
                advice(cause, python=f"{remedy} root=.", command=f"{remedy} --root.")
            )
        return first

    def none_found(self) -> ValueError:
        cause = f"No column of {self._table} names photos under {self._root.resolve()}."
        remedy = "Name their folder with"
        return ValueError(
            advice(cause, python=f"{remedy} root=.", command=f"{remedy} --root.")
        )
