"""Work that one fit of a search leaves for the next, which may have the same rows."""

from collections.abc import Hashable

import numpy as np
from scipy import sparse
from xxhash import xxh3_128_digest

MEMO_BYTES = 128e6

Entry = tuple[np.ndarray, ...]


def fingerprint(X: np.ndarray | sparse.csr_array) -> Hashable:
    """Return what only equal arrays have in common. It costs about one reading."""
    if not isinstance(X, np.ndarray):
        return X.shape, *map(fingerprint, (X.data, X.indices, X.indptr))
    if X.flags.forc:
        digest = xxh3_128_digest(X.ravel("K").data)
    else:  # a row at a time, or all of it would be copied
        digest = xxh3_128_digest(b"".join(xxh3_128_digest(row.copy()) for row in X))
    return X.shape, X.strides, X.dtype, digest


class Memo:
    """Arrays by key, which nobody may change.

    When full it takes no more. A search goes round its folds, so dropping the oldest
    entry would drop just the one that is wanted next.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, Entry] = {}
        self._room = MEMO_BYTES

    def get(self, key: Hashable) -> Entry | None:
        return self._entries.get(key)

    def put(self, key: Hashable, *arrays: np.ndarray) -> None:
        freed = sum(each.nbytes for each in self._entries.get(key, ()))
        growth = sum(each.nbytes for each in arrays) - freed
        if growth <= self._room:
            self._entries[key], self._room = arrays, self._room - growth
