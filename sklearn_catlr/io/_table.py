"""Photos whose labels are in a CSV file."""

import os
import re
import warnings
from collections.abc import Iterable

from .._images.reader import DEFAULT_SIZE, SUFFIXES
from .._images.rendering import Size
from .._support.advice import advice
from ._dataset import ImageDataset, canonical, from_labels
from ._files import StrPath
from ._folder import with_pixels
from ._h5_layout import SPLITS
from ._photo_finder import PhotoFinder
from ._sheet import Line, read_sheet

Column = str | int | None

_FILE_WORDS = {"file", "filename", "filepath", "path", "image", "img", "photo", "id"}
_LABEL_WORDS = {"label", "labels", "class", "category", "target", "species", "breed"}
_SAMPLED_LINES = 200  # which show where the files are


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower()))


def _is_file_name(cell: str) -> bool:
    return os.path.splitext(cell)[1].lower() in SUFFIXES


def _split_header(
    lines: list[Line], finder: PhotoFinder
) -> tuple[list[str], list[Line]]:
    """Return the columns' names, which are their numbers if no header gives any."""

    def is_data(line: Line) -> bool:
        return any(_is_file_name(c) or finder.matches(c) for c in line.cells if c)

    first = next(
        (i for i, line in enumerate(lines[:_SAMPLED_LINES]) if is_data(line)), 1
    )
    # A title has one cell, and a line whose photo is missing has a number in its name.
    above = [i for i in range(first) if sum(map(bool, lines[i].cells)) > 1]
    known = [
        i
        for i in above
        if _words(" ".join(lines[i].cells)) & (_FILE_WORDS | _LABEL_WORDS)
    ]
    worded = [i for i in above if not any(cell.isdigit() for cell in lines[i].cells)]
    if not (headers := known[-1:] or worded[:1]):
        return [str(i + 1) for i in range(len(lines[0].cells))], lines[
            min([first, *above]) :
        ]
    header = lines[headers[0]].cells
    return header, [line for line in lines[headers[0] + 1 :] if line.cells != header]


class _Table:
    def __init__(self, path: StrPath, root: StrPath | None) -> None:
        self._path, self._finder = path, PhotoFinder(path, root)
        self._names, self._lines = _split_header(read_sheet(path), self._finder)
        if not self._lines:
            raise ValueError(f"{path} has a header, but no lines under it.")
        self._filled = [
            i
            for i in range(len(self._names))
            if any(line.cells[i] for line in self._lines)
        ]

    def _unclear(self, cause: str, which: str) -> ValueError:
        names = [self._names[i] for i in self._filled]
        cause = f"{self._path} {cause}. Its columns are {names}: choose one with"
        return ValueError(
            advice(cause, python=f"{which}_column=.", command=f"--{which}-column.")
        )

    def _given(self, column: str | int, which: str) -> int:
        if not isinstance(column, str) and 0 <= column < len(self._names):
            return column
        wanted = canonical(column).strip().casefold()
        found = [
            i for i in self._filled if canonical(self._names[i]).casefold() == wanted
        ]
        if len(found) != 1:
            raise self._unclear(
                f"has {len(found) or 'no'} columns named {column!r}", which
            )
        return found[0]

    def file_column(self, given: Column) -> int:
        if given is not None:
            return self._given(given, "file")
        sample = self._lines[:: len(self._lines) // _SAMPLED_LINES + 1]
        cells = {i: [line.cells[i] for line in sample] for i in self._filled}
        # Numbers in other columns may happen to be the names of photos too.
        columns = [i for i in cells if any(map(_is_file_name, cells[i]))] or list(cells)
        photos = {
            i: tuple(tuple(self._finder.matches(c)) for c in cells[i]) for i in columns
        }
        counts = {i: len(set(photos[i]) - {()}) for i in columns}
        if not (most := max(counts.values())):
            raise self._finder.none_found()
        likely = [i for i in columns if 2 * counts[i] > most]
        likely = [i for i in likely if self._names[i]] or likely  # not pandas's index
        if len({photos[i] for i in likely}) > 1:
            likely = [i for i in likely if not _words(self._names[i]) & _LABEL_WORDS]
        if len({photos[i] for i in likely}) != 1:
            raise self._unclear(
                "has several columns that could name the photos", "file"
            )
        return likely[0]

    def label_column(self, given: Column, files: int) -> int:
        if given is not None:
            return self._given(given, "label")
        values = {
            i: {line.cells[i].lower() for line in self._lines} for i in self._filled
        }
        others = [i for i in values if i != files and not values[i] <= {"", *SPLITS}]
        named = [i for i in others if _words(self._names[i]) & _LABEL_WORDS]
        repeating = [i for i in others if len(values[i]) < len(self._lines)]
        for likely in (others, named, repeating if not named else []):
            if len(likely) == 1:
                return likely[0]
        raise self._unclear("does not show which column has the labels", "label")

    def labelled(self, files: int, labels: int) -> dict[str, str]:
        """Return each photo's label. A photo that is missing keeps its name."""
        found: dict[str, str] = {}
        unlabelled = [line.number for line in self._lines if not line.cells[labels]]
        for line in self._lines:
            name, label = line.cells[files], canonical(line.cells[labels])
            where = f"Line {line.number} of {self._path}"
            if label and not name:
                raise ValueError(f"{where} has a label, but names no photo.")
            if (
                label
                and (known := found.setdefault(self._finder.find(name), label)) != label
            ):
                raise ValueError(
                    f'{where} calls {name} "{label}", and an earlier one '
                    f'"{known}". Keep one.'
                )
        if unlabelled:
            message = f"Skipped the lines of {self._path} that have no label: "
            warnings.warn(
                f"{message}{len(unlabelled)}, from line {unlabelled[0]}.", stacklevel=4
            )
        return found


def list_image_table(
    path: StrPath,
    root: StrPath | None = None,
    file_column: Column = None,
    label_column: Column = None,
    classes: Iterable[object] | None = None,
) -> ImageDataset:
    """Return the table's dataset with the paths in place of the pixels."""
    table = _Table(path, root)
    files = table.file_column(file_column)
    return from_labels(
        table.labelled(files, table.label_column(label_column, files)), path, classes
    )


def load_image_table(
    path: StrPath,
    *,
    root: StrPath | None = None,
    file_column: Column = None,
    label_column: Column = None,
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
        "class" or the like.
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
    listed = list_image_table(path, root, file_column, label_column, classes)
    if missing := [photo for photo in listed.images if not os.path.isfile(photo)]:
        raise ValueError(
            f"{path} lists photos that are missing: {len(missing)}, such as "
            f"{missing[0]}. Remove their lines, or pass root=."
        )
    return with_pixels(listed, size, scale, path)
