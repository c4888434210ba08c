"""What a training set's features look like, to tell a photo that is unlike them all."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import normalize

STRANGE_SHARE = 0.01  # of photos like the training ones, which count as unlike them
ROWS_AT_ONCE = 4096


@dataclass
class Familiar:
    """It keeps one vector for each class, and no photo."""

    directions: np.ndarray  # of the classes' means
    least: float  # cosine with the nearest of them

    @classmethod
    def of(cls, features: np.ndarray, labels: np.ndarray) -> Familiar:
        rows, (_, y) = normalize(features), np.unique(labels, return_inverse=True)
        sums = np.zeros((y.max() + 1, rows.shape[1]), rows.dtype)
        np.add.at(sums, y, rows)
        directions, nearest = normalize(sums), []
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some, own = (
                rows[start : start + ROWS_AT_ONCE],
                y[start : start + ROWS_AT_ONCE],
            )
            cosines = some @ directions.T
            # A new photo has no part in its class's mean, so neither may these.
            cosines[np.arange(len(own)), own] = np.vecdot(
                some, normalize(sums[own] - some)
            )
            nearest.append(cosines.max(axis=1))
        least = np.quantile(np.concatenate(nearest), STRANGE_SHARE, method="lower")
        return cls(directions, float(least))

    def is_strange(self, features: np.ndarray) -> np.ndarray:
        return (normalize(features) @ self.directions.T).max(axis=1) < self.least
