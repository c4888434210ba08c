"""Opening labelled images: a folder with one folder a class, or an HDF5 file."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..io import (
    ImageDataset,
    Keys,
    count_values,
    keys_and_splits,
    list_image_folder,
    load_h5,
    match_classes,
)
from . import pixels


@dataclass(frozen=True)
class Source:
    """Where some labelled images are, and for a file, where in it."""

    path: Path
    split: str | None = None
    keys: Keys = field(default_factory=Keys)
    first_label: int | None = None

    def splits(self) -> list[str]:
        """Return the splits to choose among: none, if a key has made the choice."""
        if self.path.is_dir() or self.keys.images:
            return []
        return keys_and_splits(self.path)[1]

    def at_split(self, wanted: str) -> "Source":
        """Return the wanted split, or else the only one."""
        splits = self.splits()
        if wanted.lower() in splits:
            return replace(self, split=wanted)
        if len(splits) > 1:
            raise ValueError(
                f'{self.path} has no "{wanted}" split, only {", ".join(splits)}. '
                "Choose with --images-key and --labels-key."
            )
        return replace(self, split=next(iter(splits), None))

    def alike(self, path: Path) -> "Source":
        """Return another source, with those of our keys that it has too."""
        present = [] if path.is_dir() else keys_and_splits(path)[0]
        shared = (
            key if key and key.strip("/") in present else None for key in self.keys
        )
        return Source(path, None, Keys(*shared), self.first_label)

    def _load(self) -> ImageDataset:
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

    def open(self, classes: np.ndarray | None = None) -> ImageDataset:
        """Return a file's dataset, lazy if it is large, or a folder's with its paths.

        ``classes`` are matched by name only: what a number stands for is not guessed.
        """
        if self.path.is_dir():
            data = list_image_folder(self.path, allow_empty=classes is not None)
        else:
            data = self._load()
        if classes is None:
            return data
        found, places = np.unique(data.labels, return_inverse=True)
        target = match_classes(found, classes, self.path)[places]
        return replace(data, target=target, target_names=classes)


def source_to_test_on(train: Source, path: Path | None) -> Source | None:
    """Return the data to score on: at ``path``, or the training file's test split."""
    if (
        path is None
        and not train.keys.labels
        and {"train", "test"} <= set(train.splits())
    ):
        path = train.path
    return train.alike(path).at_split("test") if path else None
