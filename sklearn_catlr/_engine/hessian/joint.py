"""The exact inverse Hessian of a softmax, with every class coupled to every other."""

import numpy as np

from ..objective import Objective
from .factors import DenseBlock
from .preconditioner import LEAST_MASS, Spread, ridge_for


class Joint:
    """``products`` are `joint_moments` about ``centre``, and are overwritten."""

    blurred = False

    def __init__(
        self, objective: Objective, products: np.ndarray, centre: np.ndarray
    ) -> None:
        k, self._centre = objective.link.n_outputs, centre
        self._fit_intercept = objective.fit_intercept
        blocks, own = products.reshape(k, len(centre) + 1, k, -1), np.arange(k)
        diagonal_blocks = blocks[own, :, own]
        mass = np.maximum(diagonal_blocks[:, -1, -1], LEAST_MASS)
        shift = diagonal_blocks[:, -1, :-1] / mass[:, None] * self._fit_intercept
        squares = diagonal_blocks.diagonal(0, 1, 2)[:, :-1]
        variation = np.maximum(squares - mass[:, None] * shift**2, 0)
        self.spread = Spread(mass, centre + shift, variation)

        # The loss is flat along a move of all classes alike, so rounding there would
        # swamp a solve. No step makes that move, so it may be given any curvature.
        columns = np.arange(len(centre) + 1)
        least = diagonal_blocks.diagonal(0, 1, 2).min(axis=0)
        blocks[:, columns, :, columns] += least[:, None, None]

        ridge = np.zeros((k, len(centre) + 1))
        ridge[:, :-1], ridge[:, -1] = ridge_for(objective, self.spread), LEAST_MASS
        if not self._fit_intercept:
            blocks[:, -1] = blocks[..., -1] = 0
        self._block = DenseBlock(products, ridge.ravel())

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        centred = gradient.copy()
        centred[:, :-1] -= gradient[:, -1:] * self._centre
        step = self._block.solve(centred.reshape(1, -1)).reshape(gradient.shape)
        step[:, -1] -= step[:, :-1] @ self._centre
        return step - step.mean(axis=0)
