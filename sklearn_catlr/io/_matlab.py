"""What differs in MATLAB's v7.3 files: every axis is reversed, and text is numbers."""

import h5py
import numpy as np

from ._files import place_of, read_whole

INTERNAL_GROUPS = ("#refs#/", "#subsystem#/")


def _class_of(dataset: h5py.Dataset) -> str:
    name = dataset.attrs.get("MATLAB_class", "")
    return name.decode() if isinstance(name, bytes) else name


def wrote(dataset: h5py.Dataset) -> bool:
    return "MATLAB_class" in dataset.attrs or _has_header(dataset.file)


def _has_header(file: h5py.File) -> bool:
    if not file.userblock_size:
        return False
    with open(file.filename, "rb") as raw:
        return raw.read(6) == b"MATLAB"


def is_text(dataset: h5py.Dataset) -> bool:
    is_cell = h5py.check_ref_dtype(dataset.dtype) is not None
    return is_cell or _class_of(dataset) in ("char", "string", "categorical")


def _rows_of_text(dataset: h5py.Dataset) -> list[str]:
    if dataset.dtype != np.uint16 or "MATLAB_object_decode" in dataset.attrs:
        raise ValueError(
            f"{place_of(dataset)} is MATLAB's {_class_of(dataset) or 'own'} type, "
            "where text is expected. Convert it with cellstr, and save again."
        )
    rows = np.atleast_2d(read_whole(dataset).T).astype("<u2")
    return [row.tobytes().decode("utf-16-le").rstrip(" ") for row in rows]


def read_text(dataset: h5py.Dataset) -> list[str]:
    """Return the strings of a cell array, or the rows of a char array."""
    if h5py.check_ref_dtype(dataset.dtype) is None:
        return _rows_of_text(dataset)
    cells = (dataset.file[reference] for reference in read_whole(dataset).ravel())
    return ["".join(_rows_of_text(cell)) for cell in cells]


def axes_in_order(dataset: h5py.Dataset, n_images: int) -> list[int]:
    """Return the stored axes in MATLAB's order, but with that of the images first."""
    axes = list(reversed(range(dataset.ndim)))
    first, last = (dataset.shape[axes[end]] == n_images for end in (0, -1))
    if first and last and dataset.ndim == 3:
        raise ValueError(
            f"{place_of(dataset)} has {n_images} entries along its first axis and its "
            "last, so we cannot tell which counts the images. Reshape it to height x "
            "width x 1 x images."
        )
    # A table has a row for each sample; a stack of images counts them last.
    if first and (dataset.ndim == 2 or not last):
        return axes
    return [axes[-1], *axes[:-1]]
