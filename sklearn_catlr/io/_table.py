"""Photos whose labels are in a CSV file."""

import os
from collections.abc import Iterable

from .._images.reader import DEFAULT_SIZE
from .._images.rendering import Size
from ._dataset import ImageDataset, from_labels
from ._files import StrPath
from ._folder import with_pixels
from ._splits import SPLIT_OF
from ._table_columns import Column, Table


def list_image_table(
    table: Table,
    file_column: Column = None,
    label_column: Column = None,
    classes: Iterable[object] | None = None,
    split: str | None = None,
) -> ImageDataset:
    """Return the table's dataset with the paths in place of the pixels."""
    path = table.path
    if split and (split := SPLIT_OF.get(split.lower(), split)) not in table.splits:
        raise ValueError(f'No column of {path} puts any photo in a "{split}" split.')
    files = table.file_column(file_column)
    labels = table.labels(label_column, files)
    return from_labels(table.labelled(files, labels, split), path, classes)


def load_image_table(
    path: StrPath,
    *,
    root: StrPath | None = None,
    file_column: Column = None,
    label_column: Column = None,
    split: str | None = None,
    size: Size | int = DEFAULT_SIZE,
    classes: Iterable[object] | None = None,
    scale: float | str = "auto",
) -> ImageDataset:
    """Read the photos that a CSV file lists, with their labels.

    Cells may be separated by commas, semicolons, tabs or bars. A header is optional.
    Empty lines are ignored, and lines with no label are counted in one warning.

    Parameters
    ----------
    path : path
        The table, in UTF-8 or UTF-16.
    root : path, default=None
        Where the photos are, at any depth. None is the table's own folder. A cell may
        hold a path, a file's name, or that name with no suffix.
    file_column, label_column : str or int, default=None
        A column's header, or its index from 0. With None, the first is the column that
        names photos, and the second is the only other, or the one that says "label",
        "class" or the like. The labels may also be one-hot, a column for each class.
    split : {"train", "val", "test"} or None, default=None
        Takes only the lines that a column puts in this split. None takes them all.
    size : (height, width) or int, default=(64, 64)
        The size to read the photos at.
    classes : sequence, default=None
        The ``target_names`` to use. By default, the sorted labels, as text.
    scale : float or "auto", default="auto"
        The value of white in photos of more than 8 bits, as in `read_images`.

    Returns
    -------
    dataset : ImageDataset

    Raises
    ------
    ValueError
        If a photo is missing or damaged, or if the table can be read in several ways.
    """
    table = Table(path, root)
    listed = list_image_table(table, file_column, label_column, classes, split)
    if missing := [photo for photo in listed.images if not os.path.isfile(photo)]:
        raise ValueError(
            f"{path} lists photos that are missing: {len(missing)}, such as "
            f"{missing[0]}. Remove their lines, or pass root=."
        )
    return with_pixels(listed, size, scale, path)
