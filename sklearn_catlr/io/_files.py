"""Opening HDF5 files that may be damaged, or may not be HDF5 at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from math import prod

import h5py
import numpy as np

from .._support.memory import require_memory

StrPath = str | os.PathLike[str]

_DAMAGED = "is damaged or truncated: copy or download it again"
_CAUSES_BY_START = {
    b"version https://git-lfs": "is only a Git LFS pointer: run `git lfs pull`",
    b"<": "is a web page, not the data: download the raw file",
    b"\x89hdf": _DAMAGED,
    b"matlab 7.3": _DAMAGED,
    b"matlab": "is a classic MATLAB file, not HDF5: save it again with -v7.3",
    b"pk\x03\x04": "is a zip or .npz archive, not an HDF5 file: unpack it first",
    b"\x1f\x8b": "is compressed with gzip, and not an HDF5 file: unpack it first",
}


def _likely_cause(path: StrPath, error: Exception) -> str:
    if isinstance(error, BlockingIOError) or "already open" in str(error):
        return (
            "is being written by another program: wait until it ends, or if it has "
            "crashed, run `h5clear -s` on the file"
        )
    with open(path, "rb") as file:  # raises the plain error for a missing file
        head = file.read(200).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for start, cause in _CAUSES_BY_START.items():
        if head.startswith(start):
            return cause
    return "is not an HDF5 file" if head else "is empty"


@contextmanager
def open_h5(path: StrPath) -> Iterator[h5py.File]:
    """Open for reading. HDF5's errors, then or later, become one that says why."""
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path} {_likely_cause(path, error)}.") from error


def datasets_in(file: h5py.File) -> dict[str, h5py.Dataset]:
    """Return every dataset by its path. No link to another file is followed."""
    links: dict[str, object] = {}
    file.visititems_links(links.__setitem__)
    for name, link in links.items():
        if isinstance(link, h5py.ExternalLink):
            raise ValueError(
                f"{file.filename}: {name} is an external link to another file, which "
                "is refused. Load that file itself."
            )
    items = {name: file.get(name) for name in links}
    return {
        name: item for name, item in items.items() if isinstance(item, h5py.Dataset)
    }


def place_of(dataset: h5py.Dataset) -> str:
    return f"{dataset.file.filename}: {dataset.name}"


def load_filters(dataset: h5py.Dataset) -> None:
    """Make sure that HDF5 can undo the dataset's compression."""
    plist = dataset.id.get_create_plist()
    for code, *_ in map(plist.get_filter, range(plist.get_nfilters())):
        if not h5py.h5z.filter_avail(code) and find_spec("hdf5plugin"):
            import_module("hdf5plugin")
        if not h5py.h5z.filter_avail(code):
            raise ValueError(
                f"{place_of(dataset)} is compressed with HDF5 filter {code}, which is "
                "not installed. Try `pip install hdf5plugin`, or store it with gzip."
            )


def require_stored(dataset: h5py.Dataset) -> h5py.Dataset:
    """Refuse data that is not in the file: HDF5 would read zeros, or other files."""
    where = place_of(dataset)
    if dataset.is_virtual or dataset.external:
        raise ValueError(
            f"{where} is virtual or has external storage, so it reads other files, "
            "which is refused. Copy the data into the file."
        )
    load_filters(dataset)
    if dataset.chunks:
        sides = zip(dataset.shape, dataset.chunks, strict=True)
        whole = dataset.id.get_num_chunks() >= prod(-(-n // c) for n, c in sides)
    else:
        needed = dataset.size * dataset.id.get_type().get_size()
        whole = (
            needed <= dataset.id.get_storage_size() <= dataset.file.id.get_filesize()
        )
    if not whole:
        raise ValueError(
            f"{where} declares shape {dataset.shape}, but some of its data was never "
            "written. Make the file again."
        )
    return dataset


def read_whole(dataset: h5py.Dataset, remedy: str = "") -> np.ndarray:
    n_bytes = require_stored(dataset).nbytes
    require_memory(n_bytes, place_of(dataset), python=remedy, command="")
    return np.asarray(dataset[()])
