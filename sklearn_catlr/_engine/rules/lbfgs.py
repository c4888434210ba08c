"""The L-BFGS correction to a preconditioner."""

from collections import deque

import numpy as np

HISTORY_BYTES = 60e6
SHORTEST, LONGEST = 3, 30


class History:
    """The latest steps, from which L-BFGS corrects the preconditioner.

    Keeping each preconditioned change means one preconditioning a step, not two.
    """

    def __init__(self, weights: np.ndarray) -> None:
        length = int(np.clip(HISTORY_BYTES / (3 * weights.nbytes), SHORTEST, LONGEST))
        self._pairs: deque[tuple[np.ndarray, np.ndarray, np.ndarray, float]]
        self._pairs = deque(maxlen=length)

    def clear(self) -> None:
        self._pairs.clear()

    def add(self, step: np.ndarray, change: np.ndarray, solved: np.ndarray) -> None:
        curvature = np.vdot(step, change)
        if curvature > 0 and np.vdot(change, solved) > 0:
            self._pairs.append((step, change, solved, curvature))

    def direction(
        self, gradient: np.ndarray, solved_gradient: np.ndarray
    ) -> np.ndarray:
        q, z, amounts = gradient.copy(), solved_gradient.copy(), []
        for step, change, solved, curvature in reversed(self._pairs):
            amounts.append(np.vdot(step, q) / curvature)
            q -= amounts[-1] * change
            z -= amounts[-1] * solved
        if self._pairs:
            _, change, solved, curvature = self._pairs[-1]
            z *= curvature / np.vdot(change, solved)
        for step, change, _, curvature in self._pairs:
            z += (amounts.pop() - np.vdot(change, z) / curvature) * step
        return -z
