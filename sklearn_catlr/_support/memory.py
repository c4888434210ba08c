"""How much memory is free, and how many items go in a batch."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from .advice import advice

BATCH_BYTES = 2**25
REUSED_BYTES = 24_000_000
ROOT = Path("/")

# For cgroups 2 and 1: the controller, and its names for the limit, the usage, and
# the part of the usage that is file cache, which the kernel gives back on demand.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def _left_in_group(folder: Path, controller: str) -> Iterator[int]:
    limit_file, usage_file, cache_key = _CGROUP_FILES[controller]
    try:
        limit = int((folder / limit_file).read_text())
        usage = int((folder / usage_file).read_text())
        lines = (folder / "memory.stat").read_text().splitlines()
    except OSError, ValueError:  # no such group here, or a limit of "max"
        return
    yield limit - usage + int(dict(map(str.split, lines)).get(cache_key, 0))


def _left_in_container() -> Iterator[int]:
    """Yield the bytes left under each limit on this process. psutil sees none."""
    membership = ROOT / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in _CGROUP_FILES:
            group = Path(path.lstrip("/"))
            for each in (group, *group.parents):
                folder = ROOT / "sys/fs/cgroup" / controller / each
                yield from _left_in_group(folder, controller)


def free_memory() -> int:
    """Return the bytes that this process may still take."""
    return min([psutil.virtual_memory().available, *_left_in_container()])


def require_memory(n_bytes: int, source: object, *, python: str, command: str) -> None:
    """Refuse, with these remedies, to load more than there is room for."""
    if n_bytes > BATCH_BYTES and n_bytes > (free := free_memory()):
        cause = (
            f"{source} needs {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB is free."
        )
        raise ValueError(advice(cause, python=python, command=command))


def reuse_freed_memory() -> None:
    """Spare each step of a fit the page faults of its temporary arrays.

    glibc gives freed memory back to the system, until it has seen a larger array freed.
    """
    np.empty(REUSED_BYTES, np.uint8)


def batch_length(item_bytes: int, at_most: int = 1024) -> int:
    """Return how many items of this size to hold at once."""
    return max(1, min(at_most, BATCH_BYTES // max(1, item_bytes)))
