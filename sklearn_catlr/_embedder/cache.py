"""Features kept on disk, under a digest of the image and of all that shapes them."""

import hashlib
import os
import sqlite3
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

FILE = "features-1.sqlite"
MOST_BYTES = 1e9
DROPPED_SHARE = 0.1  # of the entries, the oldest, when it is full
WAIT_SECONDS = 60  # for another process


class FeatureCache:
    """A cache that fails costs only time: its entries are then computed again."""

    def __init__(self, folder: str | os.PathLike[str], recipe: str) -> None:
        self._path = Path(folder).expanduser() / FILE
        self._recipe, self._is_usable = recipe.encode(), True
        self._connection: sqlite3.Connection | None = None

    def key(self, image: np.ndarray | str | os.PathLike[str]) -> bytes:
        if isinstance(image, np.ndarray):
            digest = hashlib.sha256(np.ascontiguousarray(image).data)
            digest.update(f"{image.dtype.str}{image.shape}".encode())
        else:
            with open(image, "rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        digest.update(self._recipe)
        return digest.digest()

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.touch(0o600)
            self._path.chmod(0o600)  # which also refuses another user's file
            self._connection = sqlite3.connect(self._path, timeout=WAIT_SECONDS)
            # The journal still covers a kill, and the checksums a power cut.
            self._connection.execute("PRAGMA synchronous = OFF")
            self._connection.execute(
                "CREATE TABLE IF NOT EXISTS features (key BLOB UNIQUE, value, checksum)"
            )
        return self._connection

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    @contextmanager
    def _deleting_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            # Our statements are sound, so a plain error means that the schema is not.
            is_operational = isinstance(error, sqlite3.OperationalError)
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
            if is_operational and code != sqlite3.SQLITE_ERROR:
                raise
            self.close()
            self._path.unlink(missing_ok=True)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            with self._deleting_if_damaged():
                yield
        except (OSError, sqlite3.OperationalError) as error:  # full, locked, read-only
            self._is_usable = False
            warnings.warn(
                f"Going on without the cache {self._path}: {error}.", stacklevel=1
            )

    def get(self, keys: list[bytes]) -> dict[bytes, np.ndarray]:
        found = {}
        with self._surviving():
            query = "SELECT CAST(value AS BLOB), checksum FROM features WHERE key = ?"
            for key in keys if self._is_usable else ():
                for value, checksum in self._connect().execute(query, (key,)):
                    if value and zlib.crc32(key + value) == checksum:
                        found[key] = np.frombuffer(value, "<f4")
        return found

    def put(self, entries: dict[bytes, np.ndarray]) -> None:
        if not (entries and self._is_usable):
            return
        values = {key: row.astype("<f4").tobytes() for key, row in entries.items()}
        rows = [(key, value, zlib.crc32(key + value)) for key, value in values.items()]
        with self._surviving(), self._connect() as database:
            database.executemany("REPLACE INTO features VALUES (?, ?, ?)", rows)
            (n_bytes,) = database.execute(
                "SELECT (page_count - freelist_count) * page_size FROM "
                "pragma_page_count, pragma_freelist_count, pragma_page_size"
            ).fetchone()
            if n_bytes > MOST_BYTES:
                (count,) = database.execute("SELECT count(*) FROM features").fetchone()
                oldest = "SELECT rowid FROM features ORDER BY rowid LIMIT ?"
                dropped = len(rows) + int(DROPPED_SHARE * count)
                database.execute(
                    f"DELETE FROM features WHERE rowid IN ({oldest})", (dropped,)
                )
