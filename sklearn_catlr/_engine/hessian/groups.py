"""Clusters of classes that are worth a block of their own.

Classes that are mistaken for each other but not for the rest (three kinds of shoe
among shirts) move together far more freely than their own blocks suggest.
"""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

FEWEST_CLASSES = 4  # with fewer, each cluster is the complement of a class
FREER = 0.4  # a cluster's curvature must be under this share of its parts'


def class_clusters(confusion: np.ndarray) -> np.ndarray | None:
    """Return such clusters as rows of 0 and 1, if there are any."""
    k, confusion = len(confusion), confusion.astype(float)
    np.fill_diagonal(confusion, 0)
    outward = confusion.sum(axis=1) + np.finfo(float).tiny
    closeness = confusion / np.sqrt(outward) / np.sqrt(outward)[:, None]
    merges = linkage(squareform(1 - closeness, checks=False).clip(0), "average")
    # For each node of the tree: its classes, and their confusion with every class.
    members, confused = list(np.eye(k, dtype=bool)), list(confusion)
    curvature, chosen = list(outward), set(range(k))
    *inner, (last_left, last_right) = merges[:, :2].astype(int).tolist()
    for node, (left, right) in enumerate(inner, k):
        members.append(members[left] | members[right])
        confused.append(confused[left] + confused[right])
        own, parts = confused[node] @ ~members[node], curvature[left] + curvature[right]
        # The root's two branches are one move, seen from either side.
        is_known = node == last_right and last_left in chosen
        if own < FREER * parts and not is_known:
            chosen.add(node)
        curvature.append(own if node in chosen else parts)
    clusters = [members[node] for node in sorted(chosen)[k:]]
    return np.array(clusters, float) if clusters else None
