"""Writing a file without risk to the one that is there."""

import errno
import hashlib
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import h5py
from filelock import FileLock

from .._support.advice import advice
from ._files import StrPath

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def exists_already(cause: str) -> FileExistsError:
    python, command = (
        f"Pass {how} to replace it." for how in ("overwrite=True", "--overwrite")
    )
    return FileExistsError(advice(cause, python=python, command=command))


def check_target(path: StrPath, overwrite: bool) -> Path:
    """Return the real path of a file that may be written."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a folder", os.fspath(path))
    if target.exists() and not overwrite:
        raise exists_already(f"{path} exists.")
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(target.parent))
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(errno.EACCES, "Cannot write in", str(target.parent))
    return target


class _PatientFile(io.FileIO):
    """Keeps a write's error for later: told of a full disk, HDF5 crashes."""

    # Not the error itself, whose traceback would keep datasets open behind HDF5's back.
    failure: int | None = None

    def write(self, data: ReadableBuffer) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = error.errno
            return memoryview(data).nbytes

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error.errno
            return size or 0


@contextmanager
def _one_at_a_time(target: Path) -> Iterator[None]:
    """Wait for any other save to this file, in any process."""
    name = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    lock = target.with_name(f".catlr-{name}.lock")
    with FileLock(lock):
        try:
            yield
        finally:
            # Removed while it is held, which a waiting FileLock notices.
            with suppress(OSError):
                lock.unlink()


@contextmanager
def written_aside(path: StrPath, overwrite: bool) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of ``path`` only once it is whole."""
    target = check_target(path, overwrite)
    aside = target.with_name(f".catlr-{secrets.token_hex(8)}.tmp")
    with _one_at_a_time(target):
        try:
            with _PatientFile(aside, "x+") as raw, io.BufferedRandom(raw) as file:
                if target.exists():
                    shutil.copymode(check_target(path, overwrite), aside)
                yield file
                file.flush()
                if raw.failure:
                    raise OSError(
                        raw.failure, os.strerror(raw.failure), os.fspath(path)
                    )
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
