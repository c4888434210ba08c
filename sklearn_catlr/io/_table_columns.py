"""Which columns of a table hold the photos, their labels and their splits."""

import os
import re
import warnings
from functools import cached_property

from .._images.reader import SUFFIXES
from .._support.advice import advice
from ._dataset import canonical
from ._files import StrPath
from ._named import Unlabelled
from ._photo_finder import PhotoFinder
from ._sheet import Line, read_sheet
from ._splits import SPLIT_NAMES, SPLIT_OF, SPLITS

Column = str | int | None

_FILE_WORDS = {"file", "filename", "filepath", "path", "image", "img", "photo", "id"}
_LABEL_WORDS = {"label", "labels", "class", "category", "target", "species", "breed"}
_ABOUT_LABELS = {"source", "confidence", "score", "date", "notes", "by", "author"}
_SPLIT_WORDS = {"split", "set", "subset", "dataset", "partition", "phase", "usage"}
_ZEROS, _ONES = ("0", "0.0"), ("1", "1.0")
_FORMULA_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
_SAMPLED_LINES = 200  # which show where the files are


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower()))


def _names_labels(header: str) -> bool:
    words = _words(header)
    is_label_studios = words == {"choice"}
    return is_label_studios or bool(words & _LABEL_WORDS and not words & _ABOUT_LABELS)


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


class Table:
    def __init__(self, path: StrPath, root: StrPath | None) -> None:
        self.path, self._finder = path, PhotoFinder(path, root)
        self._names, self._lines = _split_header(read_sheet(path), self._finder)
        if not self._lines:
            raise ValueError(f"{path} has a header, but no lines under it.")
        self._filled = [i for i in range(len(self._names)) if any(self._cells(i))]

    def _unclear(self, cause: str, which: str) -> ValueError:
        names = [self._names[i] for i in self._filled]
        cause = f"{self.path} {cause}. Its columns are {names}: choose one with"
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

    def _cells(self, column: int) -> list[str]:
        return [line.cells[column] for line in self._lines]

    def _holds_splits(self, column: int) -> bool:
        name, values = self._names[column], {*map(str.lower, self._cells(column))}
        has_train = bool(values & SPLIT_NAMES["train"])
        if _words(name) & _SPLIT_WORDS:
            return has_train or values <= {"", *SPLITS}
        return not _names_labels(name) and values <= SPLITS

    @cached_property
    def _split_columns(self) -> list[int]:
        return list(filter(self._holds_splits, self._filled))

    @cached_property
    def splits(self) -> list[str]:
        """Return each line's split, if a column has them. An empty cell is "train"."""
        if len(columns := self._split_columns) != 1:
            return []
        cells = (cell.lower() or "train" for cell in self._cells(columns[0]))
        return [SPLIT_OF.get(cell, cell) for cell in cells]

    def split_names(self) -> list[str]:
        found = set(self.splits)
        return [split for split in SPLIT_NAMES if split in found]

    def _one_hot(self, columns: list[int]) -> list[str]:
        """Return each line's label, given a column of 0 and 1 for each class."""
        labels = []
        for line in self._lines:
            own = [self._names[i] for i in columns if line.cells[i] in _ONES]
            if len(own) != 1 and any(line.cells[i] for i in columns):
                cause = f"is not one-hot, as line {line.number} marks {own or 'none'}"
                raise self._unclear(cause, "label")
            labels.append("".join(own))
        return labels

    def labels(self, given: Column, files: int) -> list[str]:
        """Return each line's label, which may be empty."""
        if given is not None:
            return self._cells(self._given(given, "label"))
        taken = {files, *self._split_columns}
        values = {
            i: {*map(str.lower, self._cells(i))} for i in self._filled if i not in taken
        }
        named = [i for i in values if _names_labels(self._names[i])]
        repeating = [i for i in values if len(values[i]) < len(self._lines)]
        for likely in (list(values), named, repeating if not named else []):
            if len(likely) == 1:
                return self._cells(likely[0])
        marks = [i for i in repeating if values[i] <= {"", *_ZEROS, *_ONES}]
        if len(marks) > 1 and marks == repeating and not named:
            return self._one_hot(marks)
        raise self._unclear("does not show which column has the labels", "label")

    def labelled(
        self, files: int, labels: list[str], split: str | None
    ) -> dict[str, str]:
        """Return each photo's label. A photo that is missing keeps its name."""
        splits = self.splits if split else [None] * len(labels)
        found: dict[str, str] = {}
        unlabelled = []
        for line, cell, own in zip(self._lines, labels, splits, strict=True):
            name, label = line.cells[files], canonical(cell)
            where = f"Line {line.number} of {self.path}"
            if own != split:
                continue
            if not label or label in _FORMULA_ERRORS:
                unlabelled.append(line.number)
            elif not name:
                raise ValueError(f"{where} has a label, but names no photo.")
            elif (known := found.setdefault(self._finder.find(name), label)) != label:
                raise ValueError(
                    f'{where} calls {name} "{label}", and an earlier one '
                    f'"{known}". Keep one.'
                )
        if split == "train" and (others := sorted(map(str, set(splits) - SPLITS))):
            message = f"Skipped the lines of {self.path} whose split is {others}."
            warnings.warn(message, stacklevel=4)
        if split and not found:
            raise Unlabelled(f"The {split} lines of {self.path} have no labels.")
        if unlabelled:
            message = f"Skipped the lines of {self.path} that have no label: "
            warnings.warn(
                f"{message}{len(unlabelled)}, from line {unlabelled[0]}.", stacklevel=4
            )
        return found
