"""The few others that each photo is likeliest to be a copy of."""

import numpy as np
from sklearn.preprocessing import normalize

from .likeness import SIDE, blur, runs, spectra

N_NEAREST = 3  # by each description
BLUR, STRIDE = 2.5, 4  # in pixels of a sketch
LOW_FREQUENCIES = 7
NEAREST_RANKS = 15_000  # on each side: of a larger set, only these are looked at


def descriptions(sketches: np.ndarray) -> list[np.ndarray]:
    """Return two vectors for each sketch: one survives a crop, the other a shift."""
    layouts, strengths = [], []
    low = np.r_[:LOW_FREQUENCIES, SIDE - LOW_FREQUENCIES : SIDE]
    for run in runs(len(sketches)):
        layout = blur(sketches[run], BLUR)[
            :, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE
        ]
        layouts.append(layout - layout.mean(axis=(1, 2), keepdims=True))
        strengths.append(np.abs(spectra(sketches[run])[:, low, :LOW_FREQUENCIES]))
    return [np.vstack(each).reshape(len(sketches), -1) for each in (layouts, strengths)]


def nearest(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return pairs of each row and its nearest in other groups, as (2, pairs)."""
    n, unit = len(vectors), normalize(vectors)
    order = np.arange(n)
    if n > NEAREST_RANKS:  # copies are near each other along any direction
        order = np.argsort(unit @ np.linalg.eigh(unit.T @ unit)[1][:, -1])
        unit, groups = unit[order], groups[order]
    pairs = [np.zeros((2, 0), int)]
    for run in runs(n):
        start = max(0, run.start - NEAREST_RANKS)
        window = slice(start, run.stop + NEAREST_RANKS)
        cosines = unit[run] @ unit[window].T
        cosines[groups[run, None] == groups[window]] = -np.inf
        rows = np.arange(len(cosines))
        for _ in range(N_NEAREST):
            best = cosines.argmax(axis=1)
            pairs.append(np.array([order[run], order[best + start]]))
            cosines[rows, best] = -np.inf
    return np.sort(np.hstack(pairs), axis=0)
