"""From what a table calls a photo to its file."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from .._images.reader import SUFFIXES
from .._support.advice import advice
from ._dataset import canonical
from ._files import StrPath
from ._folder import find_images
from ._splits import SPLIT_OF

_LABEL_STUDIO_UPLOAD = re.compile(r"/data/upload/\d+/(?P<stored>\w{8}-(?P<name>.+))")


def _parts(name: str) -> list[str]:
    return canonical(name).casefold().replace("\\", "/").split("/")


def _id_of(file: str) -> str:
    """Return a name with no suffix, nor the zeros that a spreadsheet drops."""
    stem, suffix = os.path.splitext(file)
    stem = stem if suffix in SUFFIXES else file
    return stem.lstrip("0") or "0" if stem.isdigit() else stem


def _shared_ending(first: Sequence[str], second: Sequence[str]) -> int:
    """Return how many last parts two paths share: none, if they are in two splits."""
    for depth, pair in enumerate(zip(first[::-1], second[::-1], strict=False)):
        if pair[0] != pair[1]:
            splits = {SPLIT_OF[part] for part in pair if part in SPLIT_OF}
            return 0 if len(splits) > 1 else depth
    return min(len(first), len(second))


class PhotoFinder:
    def __init__(self, table: StrPath, root: StrPath | None) -> None:
        self._table = Path(table)
        self._root = self._table.parent if root is None else Path(root)
        self._folders_like = cache(self._find_folders_like)  # many lines share a folder

    @cached_property
    def _by_id(self) -> dict[str, list[str]]:
        by_id = defaultdict(list)
        for path in find_images(self._root, []):
            by_id[_id_of(_parts(path)[-1])].append(path)
        return by_id

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        """The folders that hold photos, by their own names."""
        by_name = defaultdict(set)
        for paths in self._by_id.values():
            for folder in map(os.path.dirname, paths):
                by_name[_parts(folder)[-1]].add(folder)
        return by_name

    @cached_property
    def _own_folders(self) -> set[str]:
        """Competitions put train.csv beside train/."""
        return self._folders.get(_parts(self._table.stem)[-1], set())

    @cached_property
    def _is_renumbered(self) -> bool:
        """Whether other folders reuse the names in those, as test/ may start at 0."""
        own: set[str] = set()
        others: set[str] = set()
        for photo_id, paths in self._by_id.items():
            for folder in map(os.path.dirname, paths):
                (own if folder in self._own_folders else others).add(photo_id)
        return len(own & others) > min(len(own - others), len(others - own))

    def _find_folders_like(self, *written: str) -> set[str]:
        """Return those that end most like a path, which may be another machine's.

        The file plays no part, or a photo that is missing would find a namesake.
        """
        depths = {
            folder: _shared_ending(_parts(os.path.abspath(folder)), written)
            for folder in self._folders.get(written[-1], ())
        }
        most = max(depths.values(), default=0)
        return {f for f in depths if depths[f] == most > 0} or {str(self._root)}

    def _as_written(self, name: str) -> str:
        return str(self._root / name.replace("\\", "/"))

    def matches(self, name: str) -> list[str]:
        """Return the photos that ``name`` fits best."""
        if os.path.isfile(written := self._as_written(name)):
            return [written]
        if upload := _LABEL_STUDIO_UPLOAD.fullmatch(name):
            return self.matches(upload["stored"]) or self.matches(upload["name"])
        *folders, file = _parts(name)
        found = self._by_id.get(_id_of(file), []) if file else []
        if os.path.splitext(file)[1] in SUFFIXES:
            found = [path for path in found if _parts(path)[-1] == file]
        has_folder = bool(folders) and folders[-1] != "."
        likely = self._folders_like(*folders) if has_folder else self._own_folders
        inside = [path for path in found if os.path.dirname(path) in likely]
        if inside or has_folder or self._is_renumbered:
            found = inside
        return [p for p in found if Path(p).stem.casefold() == file] or found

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
