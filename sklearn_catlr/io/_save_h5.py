"""Writing labelled images in the course's HDF5 layout."""

import os
import re
from collections.abc import Iterable

import h5py
import numpy as np
from numpy.typing import ArrayLike

from ._dataset import ImageDataset, canonical, match_classes
from ._files import StrPath, open_h5
from ._h5_keys import qualifier
from ._h5_labels import read_classes, read_vector
from ._h5_layout import (
    Datasets,
    holds_labelled_images,
    image_stacks,
    splits_in,
)
from ._load_h5 import user_datasets
from ._splits import SPLITS
from ._writing import check_target, create_h5, exists_already

CHUNK_BYTES = 2**20
NAMES_KEY = "list_classes"


def _checked_names(given: ArrayLike) -> np.ndarray:
    """Return class names as `load_h5` will give them back: as text or integers."""
    names = np.array(np.asarray(given).tolist())
    if names.dtype.kind in "SU":
        try:
            texts = [n.decode() if isinstance(n, bytes) else n for n in names.tolist()]
            "".join(texts).encode()
        except UnicodeError:
            raise ValueError(
                f"The class names {names.tolist()} are not all UTF-8. Rename them."
            ) from None
        names = np.array([canonical(text) for text in texts])
    elif names.dtype.kind not in "biu":
        raise ValueError(f"target_names must be text or integers, got {names.dtype}.")
    if len(np.unique(names)) != len(names):
        raise ValueError(
            f"target_names repeats a name, or spells one in two ways: {names.tolist()}."
        )
    return names


def _checked_target(dataset: ImageDataset) -> np.ndarray:
    target, n_names = np.asarray(dataset.target), len(dataset.target_names)
    if target.shape != (len(dataset.images),) or target.dtype.kind not in "iu":
        raise ValueError("target must hold one integer for each image.")
    if not len(target) or target.min() < 0 or target.max() >= n_names:
        raise ValueError(f"target must be indices into the {n_names} target_names.")
    return target


def _is_of_split(key: str, split: str) -> bool:
    return key.lower() in (f"{split}_set_x".lower(), f"{split}_set_y".lower())


def _counts_as_we_do(datasets: Datasets, labels: str) -> bool:
    """Tell whether these labels would keep their meaning beside ours, from 0."""
    if "indexes" in datasets[labels].attrs:
        return True
    try:
        target, names = read_classes(datasets, labels, NAMES_KEY, None, None)
    except ValueError:
        return False
    stored = read_vector(datasets[labels])
    return np.array_equal(stored, target) or np.array_equal(stored, names[target])


def _stored_splits(path: StrPath) -> tuple[set[str], bool]:
    """Return the splits in a file, and whether one of ours can join them."""
    if not (os.path.exists(path) and h5py.is_hdf5(path)):
        return set(), False
    with open_h5(path) as file:
        datasets = user_datasets(file)
        splits = set(splits_in(datasets))
        if not splits and holds_labelled_images(datasets):
            splits = {"train"}  # the part that a file with no splits plays
        in_layout = {
            qualifier(key)
            for key in datasets
            if key.endswith("_set_y") and NAMES_KEY in datasets
            if _counts_as_we_do(datasets, key)
        }
        if splits and splits <= in_layout:
            return splits, True
        # Replacing the file would also lose images that have no labels.
        parts = [qualifier(key) for key in image_stacks(datasets)]
    if len(parts) == 1 and parts[0] not in SPLITS:  # "scans" names no split
        return splits, False
    return splits.union(parts), False


def check_split_target(path: StrPath, split: str, overwrite: bool) -> bool:
    """Refuse a save that would lose data; tell whether it extends a dataset file."""
    if not re.fullmatch(r"[A-Za-z0-9_]+", split):
        raise ValueError(f'The split must be a word such as "train", got {split!r}.')
    try:
        splits, extensible = _stored_splits(path)
    except ValueError as error:
        remedy = "It may hold other splits, so delete it if you mean to replace it."
        raise FileExistsError(f"{error} {remedy}") from error
    if not extensible and splits - {split.lower()}:
        raise ValueError(
            f'{path} holds other images, whose keys or numbering of classes "{split}" '
            "cannot join. Save to another file."
        )
    if extensible and split.lower() in splits and not overwrite:
        raise exists_already(f'{path} has a "{split}" split already.')
    check_target(path, overwrite or extensible)
    return extensible


def _keep_the_rest(
    old: h5py.File, new: h5py.File, split: str, names: np.ndarray
) -> np.ndarray:
    """Copy all but one split; return the class names that serve it and the others."""
    kept = [key for key in old if key != NAMES_KEY and not _is_of_split(key, split)]
    for key in kept:
        old.copy(key, new)
    new.attrs.update(old.attrs)
    if not any(key.endswith("_set_y") for key in kept):
        return names
    known = read_vector(old[NAMES_KEY])  # stays first, so that the old labels hold
    added = names[~np.isin(names.astype(str), known.astype(str))]
    if not len(added):
        return known
    if (added.dtype.kind == "U") != (known.dtype.kind == "U"):
        raise ValueError(
            f"The classes {added.tolist()} cannot be matched by name with "
            f"{known.tolist()}, which {old.filename} has. Save to another file."
        )
    return np.concatenate((known, added))


def _write_images(
    file: h5py.File, key: str, count: int, batches: Iterable[ArrayLike]
) -> None:
    start = 0
    for batch in map(np.asarray, batches):
        if not start:
            if batch.ndim < 2 or not batch.size or batch.dtype.kind not in "biuf":
                raise ValueError("images must be an array of numbers, one a row.")
            rows = int(np.clip(CHUNK_BYTES // batch[0].nbytes, 1, count))
            images = file.create_dataset(
                key,
                (count, *batch.shape[1:]),
                batch.dtype,
                chunks=(rows, *batch.shape[1:]),
                fletcher32=True,
            )
        images[start : start + len(batch)] = batch
        start += len(batch)


def write_batches(
    path: StrPath,
    dataset: ImageDataset,
    batches: Iterable[ArrayLike],
    split: str,
    overwrite: bool,
) -> None:
    """Write a dataset whose images arrive a batch at a time."""
    target, own_names = _checked_target(dataset), _checked_names(dataset.target_names)
    check_split_target(path, split, overwrite)
    with create_h5(path, overwrite=True) as file:
        names = own_names
        # Checked again, now that no other save can change the file.
        if check_split_target(path, split, overwrite):
            with open_h5(path) as old:
                names = _keep_the_rest(old, file, split, own_names)
        target = match_classes(own_names, names, path)[target].astype(np.int64)
        labels = file.create_dataset(f"{split}_set_y", data=target, fletcher32=True)
        labels.attrs["indexes"] = NAMES_KEY
        stored = np.char.encode(names) if names.dtype.kind == "U" else names
        file.create_dataset(NAMES_KEY, data=stored, fletcher32=True)
        _write_images(file, f"{split}_set_x", len(target), batches)


def save_h5(
    path: StrPath,
    dataset: ImageDataset,
    *,
    split: str = "train",
    overwrite: bool = False,
) -> None:
    """Write a dataset under the course's keys, with checksums.

    The keys are ``{split}_set_x``, ``{split}_set_y`` and ``list_classes``. Pixels keep
    their type. A file's other splits are kept, and its classes are matched by name.
    A save that fails or is killed leaves any old file whole.

    Parameters
    ----------
    path : path
        The file to make, or to add to.
    dataset : ImageDataset
        The data. Lazy images are written a part at a time. ``paths`` is not stored.
    split : str, default="train"
        The start of the keys.
    overwrite : bool, default=False
        Whether to replace this split if the file has it, or a file that is no dataset.
    """
    images = (
        dataset.images if hasattr(dataset.images, "shape") else np.array(dataset.images)
    )
    step = max(1, 64 * CHUNK_BYTES * len(images) // max(1, images.nbytes))
    batches = (images[start : start + step] for start in range(0, len(images), step))
    write_batches(path, dataset, batches, split, overwrite)
