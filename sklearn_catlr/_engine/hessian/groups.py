"""Clusters of classes that are worth a block of their own.

Classes that are mistaken for each other but not for the rest (three kinds of shoe
among shirts) move together far more freely than their own blocks suggest.
"""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

FEWEST_CLASSES = 4  # with fewer, each cluster is the complement of a class
FREER = 0.4  # a cluster's curvature must be under this share of its parts'


def class_groups(confusion: np.ndarray) -> np.ndarray:
    """Return, as 0/1 rows, each class and each such cluster."""
    confusion = confusion - np.diag(confusion.diagonal())
    outward = confusion.sum(axis=1) + np.finfo(float).tiny
    closeness = confusion / np.sqrt(outward) / np.sqrt(outward)[:, None]
    merges = linkage(squareform(1 - closeness, checks=False).clip(0), "average")
    tree, curvature = list(np.eye(len(confusion))), list(outward)
    groups = tree.copy()
    for left, right in merges[:-1, :2].astype(int):
        group = tree[left] + tree[right]
        own, parts = group @ confusion @ (1 - group), curvature[left] + curvature[right]
        is_new = not any(np.array_equal(1 - group, known) for known in groups)
        worthwhile = own < FREER * parts and is_new
        if worthwhile:
            groups.append(group)
        tree.append(group)
        curvature.append(own if worthwhile else parts)
    return np.array(groups)
