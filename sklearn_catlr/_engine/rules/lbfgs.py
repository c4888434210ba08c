"""The L-BFGS correction to a preconditioner, in Byrd, Nocedal and Schnabel's form."""

import math

import numpy as np
from scipy.linalg.lapack import dtrtrs

from .. import plan


def less_mean(by_class: np.ndarray) -> np.ndarray:
    """Take out any move of all classes alike, which the loss does not see."""
    return by_class - by_class.mean(axis=0) if len(by_class) > 1 else by_class


class History:
    """The latest steps, and the preconditioned changes of gradient along them.

    Each use of them is one matrix product, and a step needs one preconditioning.
    """

    def __init__(self, job: plan.Job) -> None:
        length = plan.history_length(job)
        self._pairs: np.ndarray = np.empty(
            (length, 2, job.n_weights), plan.step_type(job)
        )
        self._slots: list[int] = []  # oldest first
        # Products of an older step, or solved change, with a newer change.
        self._products = np.zeros((2, length, length))
        self._scale = 1.0  # on the preconditioner; a step moves it halfway to its own

    def restart(self, is_newton: bool) -> None:
        """Begin on a new estimate. A rough one will overshoot as the last one did."""
        self._slots, self._scale = [], 1.0 if is_newton else min(1.0, self._scale)

    def _times(self, v: np.ndarray) -> np.ndarray:
        """Return the products of the steps and of the solved changes with ``v``."""
        used = self._pairs[: len(self._slots)].reshape(-1, v.size)
        return (
            used.dot(v.ravel().astype(used.dtype, copy=False))
            .reshape(-1, 2)[self._slots]
            .T
        )

    def add(self, step: np.ndarray, change: np.ndarray, solved: np.ndarray) -> None:
        curvature, squared = np.vdot(step, change), np.vdot(change, solved)
        if not (curvature > 0 and squared > 0):
            return
        slot = len(self._slots)
        if slot == len(self._pairs):
            slot = self._slots.pop(0)
            self._products[:, :-1, :-1] = self._products[:, 1:, 1:]
        self._slots.append(slot)
        self._pairs[slot, 0], self._pairs[slot, 1] = step.ravel(), solved.ravel()
        m = len(self._slots)
        self._scale = math.sqrt(self._scale * float(curvature) / float(squared))
        self._products[:, :m, m - 1] = self._times(change)
        self._products[1, m - 1, :m] = self._products[1, :m, m - 1]

    def direction(self, gradient: np.ndarray, solved: np.ndarray) -> np.ndarray:
        direction, m = -self._scale * solved, len(self._slots)
        if not m:
            return direction
        of_steps, of_solved = self._times(gradient)
        curvatures, squares = self._products[:, :m, :m]
        a, _ = dtrtrs(curvatures, of_steps)
        rest = curvatures.diagonal() * a + self._scale * (squares @ a - of_solved)
        amounts = np.empty((m, 2), self._pairs.dtype)
        amounts[self._slots, 0] = -dtrtrs(curvatures, rest, trans=1)[0]
        amounts[self._slots, 1] = self._scale * a
        used = self._pairs[:m].reshape(2 * m, -1)
        direction += amounts.ravel().dot(used).reshape(direction.shape)
        return direction
