"""Opening HDF5 files that may be damaged, and writing them without risk to old ones."""

import errno
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import psutil

StrPath = str | os.PathLike[str]


def require_memory(n_bytes: int, source: StrPath, remedy: str) -> None:
    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise ValueError(
            f"{source} needs {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:.1f} GB is free. {remedy}"
        )


def _likely_cause(path: StrPath) -> str:
    with open(path, "rb") as file:  # raises the plain error for a missing file
        head = file.read(200).lstrip().lower()
    if head.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the data: run `git lfs pull`"
    if head.startswith((b"<", b"\xef\xbb\xbf<")):
        return "is a web page, not the data: download the raw file"
    if head.startswith(b"\x89hdf"):
        return "is damaged or truncated: copy or download it again"
    return "is not an HDF5 file" if head else "is empty"


@contextmanager
def open_h5(path: StrPath) -> Iterator[h5py.File]:
    """Open for reading. HDF5's errors, then or later, become one that says why."""
    try:
        with h5py.File(path, "r") as file:
            yield file
    except BlockingIOError:
        raise ValueError(f"{path} is being written by another program.") from None
    except (OSError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path} {_likely_cause(path)}.") from error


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


def require_stored(dataset: h5py.Dataset) -> h5py.Dataset:
    """Refuse data that is not in the file: HDF5 would read zeros, or other files."""
    where = f"{dataset.file.filename}: {dataset.name}"
    if dataset.is_virtual or dataset.external:
        raise ValueError(
            f"{where} is virtual or has external storage, so it reads other files, "
            "which is refused. Copy the data into the file."
        )
    plist = dataset.id.get_create_plist()
    for code, *_ in map(plist.get_filter, range(plist.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise ValueError(
                f"{where} is compressed with HDF5 filter {code}, which is not "
                "loaded. Import hdf5plugin first, or store the data with gzip."
            )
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


def read_whole(dataset: h5py.Dataset, remedy: str = "") -> Any:
    require_memory(require_stored(dataset).nbytes, dataset.file.filename, remedy)
    return dataset[()]


def check_target(path: StrPath, overwrite: bool, how: str = "overwrite=True") -> Path:
    """Return the real path of a file that may be written."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a folder", os.fspath(path))
    if target.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Pass {how} to replace it.")
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(target.parent))
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(errno.EACCES, "Cannot write in", str(target.parent))
    return target


class _PatientFile(io.FileIO):
    """Keeps a write's error for later: told of a full disk, HDF5 crashes."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.error = error
            return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return size or 0


@contextmanager
def written_aside(path: StrPath, overwrite: bool) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of ``path`` only once it is whole."""
    target = check_target(path, overwrite)
    aside = target.with_name(f".catlr-{secrets.token_hex(8)}.tmp")
    try:
        with _PatientFile(aside, "x+") as raw, io.BufferedRandom(raw) as file:
            if target.exists():
                shutil.copymode(target, aside)
            yield file
            file.flush()
            if raw.error:
                raise OSError(raw.error.errno, raw.error.strerror, os.fspath(path))
            os.fsync(file.fileno())
        os.replace(aside, check_target(path, overwrite))
    finally:
        aside.unlink(missing_ok=True)


@contextmanager
def create_h5(path: StrPath, overwrite: bool) -> Iterator[h5py.File]:
    # From format 1.10 on, all of HDF5's own structures carry checksums.
    with (
        written_aside(path, overwrite) as raw,
        h5py.File(raw, "w", libver=("v110", "v110")) as file,
    ):
        yield file
