"""Splitting images so that no copy of one lies on both sides."""

import numpy as np

N_FOLDS = 5


def deal(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Deal each class's images into even folds at random, keeping groups together."""
    _, first, group_of, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.argsort(first)[np.random.default_rng(0).permutation(len(first))]
    order = order[np.lexsort((-sizes[order], labels[first][order]))]
    folds, totals, label = np.empty(len(first), int), [0] * N_FOLDS, None
    for each in order:
        if labels[first[each]] != label:
            label, counts = labels[first[each]], [0] * N_FOLDS
        fold = min(range(N_FOLDS), key=lambda f: (counts[f], totals[f]))
        folds[each] = fold
        counts[fold] += sizes[each]
        totals[fold] += sizes[each]
    return folds[group_of]
