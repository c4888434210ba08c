"""All that is wrong with some labelled images."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..io import ImageDataset, Unlabelled
from .copies import Groups, members_of
from .preparing import Prepared, Reading, prepare
from .sources import Source
from .suspects import find_suspect_labels

DAMAGED, TWO_LABELS, TWO_SPLITS = (
    "damaged",
    "copy with another label",
    "copy in another split",
)
DUPLICATE, WRONG_LABEL = "duplicate", "likely wrong label"
ALL = "readable"  # the name of the one set
PROBLEMS = DAMAGED, TWO_LABELS, TWO_SPLITS, DUPLICATE, WRONG_LABEL


class Finding(NamedTuple):
    problem: str
    path: str
    label: object
    detail: str
    other_path: str = ""  # of its copy
    likelier: object = None  # than its label
    rows: tuple[int, ...] = ()  # the images to show


class Checked(NamedTuple):
    findings: list[Finding]
    prepared: Prepared
    n_images: int


class _Pooled(NamedTuple):
    data: ImageDataset
    names: np.ndarray  # each image's path, or its place in a file
    splits: np.ndarray


def _pool(source: Source) -> _Pooled:
    """Return all of a source's splits as one set."""
    sets: dict[str, ImageDataset] = {}
    for split in source.splits() or [""]:
        try:
            sets[split] = replace(source, split=split or None).open(allow_empty=True)
        except Unlabelled:
            if split in ("", "train"):
                raise
            warnings.warn(
                f"The {split} photos have no labels, so they are not checked.",
                stacklevel=1,
            )
    names = [
        name
        for split, data in sets.items()
        for name in data.paths
        or (f"{source.path}:{split}[{i}]" for i in range(len(data.target)))
    ]
    images = (
        names
        if source.is_photos
        else np.concatenate([data.images for data in sets.values()])
    )
    classes, target = np.unique(
        np.concatenate([d.labels for d in sets.values()]), return_inverse=True
    )
    splits = np.repeat(list(sets), [len(data.target) for data in sets.values()])
    pooled = ImageDataset(images, target, classes, names if source.is_photos else None)
    return _Pooled(pooled, np.array(names, object), splits)


def _copies(pooled: _Pooled, groups: Groups) -> Iterator[Finding]:
    """Yield a finding for each copy after the first, against the first."""
    labels, names, splits = pooled.data.labels.tolist(), pooled.names, pooled.splits
    for first, *others in members_of(groups.copies):
        for row in others:
            kind = (
                "exact copy"
                if groups.exact[row] == groups.exact[first]
                else "near-copy"
            )
            problems = {}
            if labels[row] != labels[first]:
                problems[TWO_LABELS] = f'{kind}, labelled "{labels[first]}"'
            if splits[row] != splits[first]:
                problems[TWO_SPLITS] = f"{kind}, in {splits[first]}"
            for problem, detail in (problems or {DUPLICATE: kind}).items():
                yield Finding(
                    problem,
                    names[row],
                    labels[row],
                    detail,
                    names[first],
                    rows=(row, first),
                )


def check(source: Source, reading: Reading) -> Checked:
    pooled = _pool(source)
    label_of = dict(zip(pooled.names, pooled.data.labels.tolist(), strict=True))
    prepared = prepare({ALL: pooled.data}, replace(reading, skip_damaged=True))
    findings = [
        Finding(DAMAGED, path, label_of[path], why) for path, why in prepared.damaged
    ]
    data, groups, X = prepared.sets[ALL], prepared.groups[ALL], prepared.rows[ALL]
    lost = {damage.path for damage in prepared.damaged}
    is_read = [name not in lost for name in pooled.names]
    read = _Pooled(data, pooled.names[is_read], pooled.splits[is_read])
    findings += _copies(read, groups)
    if len(set(data.target)) > 1:
        for row, label, likelier, chance in find_suspect_labels(
            X, data.labels, groups=groups.alike
        ):
            detail = f'looks like "{likelier}"; its label gets {chance:.1%}'
            findings.append(
                Finding(
                    WRONG_LABEL, read.names[row], label, detail, "", likelier, (row,)
                )
            )
    findings.sort(key=lambda finding: PROBLEMS.index(finding.problem))
    return Checked(findings, prepared, len(pooled.names))
