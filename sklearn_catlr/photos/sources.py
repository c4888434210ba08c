"""Opening labelled images: a folder, a table of files, or an HDF5 file."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..io import (
    SPLIT_OF,
    ImageDataset,
    Keys,
    Table,
    Unlabelled,
    canonical,
    count_values,
    keys_and_splits,
    list_folder,
    list_image_table,
    load_h5,
    match_classes,
    mention_other_folders,
    split_folders,
)
from . import pixels
from .damage import subset

TABLES = (".csv", ".tsv", ".txt")
NOT_YET_DATA = {
    (
        ".zip",
        ".tar",
        ".tgz",
        ".gz",
        ".bz2",
        ".xz",
        ".7z",
        ".rar",
    ): "is an archive. Unpack it, and pass its folder",
    (".xlsx", ".xls", ".ods", ".numbers"): 'is a workbook. Save it as "CSV UTF-8"',
}


class Layout(NamedTuple):
    """The user's word on what a folder or a table leaves open."""

    class_level: int | None = None
    root: Path | None = None
    file_column: str | None = None
    label_column: str | None = None


@dataclass(frozen=True)
class Source:
    """Where some labelled images are, and where in there."""

    path: Path
    split: str | None = None
    keys: Keys = field(default_factory=Keys)
    first_label: int | None = None
    layout: Layout = field(default_factory=Layout)
    # Copies share it, so that a table is parsed once for all its splits.
    table_at: Callable[[Path, Path | None], Table] = field(
        default_factory=lambda: cache(Table)
    )

    @property
    def is_table(self) -> bool:
        return self.path.suffix.lower() in TABLES and not self.path.is_dir()

    @property
    def is_photos(self) -> bool:
        """Whether it names files, where the others hold pixels."""
        return self.path.is_dir() or self.is_table

    def splits(self) -> list[str]:
        """Return the splits to choose among: none, if a key has made the choice."""
        if self.path.is_dir():
            return list(split_folders(self.path))
        self.path.stat()
        for suffixes, remedy in NOT_YET_DATA.items():
            if self.path.suffix.lower() in suffixes:
                raise ValueError(f"{self.path} {remedy}.")
        if self.is_table:
            return self.table_at(self.path, self.layout.root).split_names()
        return [] if self.keys.images else keys_and_splits(self.path)[1]

    def at_split(self, wanted: str) -> Source:
        """Return the wanted split, or else the only one."""
        splits = self.splits()
        name = wanted.lower()
        if name in splits:
            return replace(self, split=wanted)
        if SPLIT_OF.get(name) in splits:
            return replace(self, split=SPLIT_OF[name])
        if len(splits) > 1:
            remedy = "Choose with --images-key and --labels-key."
            if self.is_table:
                remedy = "Choose one with --split, or rename it."
            elif self.is_photos:
                remedy = "Pass one of its folders."
            cause = f'{self.path} has no "{wanted}" split, only {", ".join(splits)}.'
            raise ValueError(f"{cause} {remedy}")
        return replace(self, split=next(iter(splits), None))

    def alike(self, path: Path) -> Source:
        """Return another source, with those of our keys that it has too."""
        other = replace(self, path=path, split=None, keys=Keys())
        other.splits()  # which refuses what is no data
        present = [] if other.is_photos else keys_and_splits(path)[0]
        shared = (
            key if key and key.strip("/") in present else None for key in self.keys
        )
        return replace(other, keys=Keys(*shared))

    def open(self, allow_empty: bool = False) -> ImageDataset:
        """Return a file's dataset, lazy if it is large, or one with photos' paths."""
        if self.is_table:
            _, root, files, labels = self.layout
            table = self.table_at(self.path, root)
            return list_image_table(table, files, labels, split=self.split)
        if self.is_photos:
            folder = (
                split_folders(self.path)[self.split.lower()]
                if self.split
                else self.path
            )
            if self.split == "train":
                mention_other_folders(self.path)
            return list_folder(folder, self.layout.class_level, allow_empty)
        n_values = count_values(self.path, self.split, self.keys)
        return load_h5(
            self.path,
            split=self.split,
            images_key=self.keys.images,
            labels_key=self.keys.labels,
            classes_key=self.keys.classes,
            first_label=self.first_label,
            lazy=not pixels.floats_fit(n_values),
        )

    def open_to_score(self, classes: np.ndarray) -> ImageDataset:
        """Return the images of these classes, and say which others are left out.

        Classes are matched by name only: what a number stands for is not guessed.
        """
        data, known = self.open(allow_empty=True), set(map(canonical, classes))
        names, counts = np.unique(data.labels, return_counts=True)
        is_unknown = np.array([canonical(name) not in known for name in names])
        if is_unknown.any() and not is_unknown.all():
            listed = ", ".join(
                f'"{name}" ({count:,})'
                for name, count in zip(
                    names[is_unknown], counts[is_unknown], strict=True
                )
            )
            warnings.warn(
                f"These images of {self.path} are not scored, as the model lacks "
                f"their class: {listed}.",
                stacklevel=1,
            )
            data = subset(
                data, np.flatnonzero(~np.isin(data.labels, names[is_unknown]))
            )
        found, places = np.unique(data.labels, return_inverse=True)
        target = match_classes(found, classes, self.path)[places]
        return replace(data, target=target, target_names=classes)


def sets_to_score(
    train: Source, test_path: Path | None, classes: np.ndarray
) -> dict[str, ImageDataset]:
    """Return the data at ``test_path``, or else the training source's other splits."""
    if test_path:
        source = train.alike(test_path).at_split("test")
        mention_split(source, "test")
        return {"Test": source.open_to_score(classes)}
    splits, sets = [] if train.keys.labels else train.splits(), {}
    for split in ("val", "test") if train.is_photos else ("test",):
        if {"train", split} <= set(splits):
            try:
                source = train.alike(train.path).at_split(split)
                sets[split.title()] = source.open_to_score(classes)
            except Unlabelled:  # as a competition's is
                warnings.warn(
                    f"The {split} photos have no labels, so they are not scored.",
                    stacklevel=1,
                )
    return sets


def mention_split(source: Source, wanted: str) -> None:
    if source.split not in (None, wanted, SPLIT_OF.get(wanted.lower())):
        warnings.warn(
            f'Using the "{source.split}" split, the only one in {source.path}.',
            stacklevel=1,
        )
