"""An approximate inverse Hessian: one block for each group of classes."""

import numpy as np

from ..data.moments import Moments, Sampling
from ..objective import Objective
from .factors import DenseBlock, SketchedBlock

LEAST_MASS = 1e-30
CONSTANT_VARIANCE = 1e-24  # of a column's squared mean: float64's rounding, squared


class Preconditioner:
    """The blocks, with the intercept eliminated exactly. Overwrites ``moments``."""

    def __init__(
        self,
        objective: Objective,
        groups: np.ndarray,
        sampling: Sampling,
        moments: Moments,
    ) -> None:
        self._groups, self._fit_intercept = groups, objective.fit_intercept
        mass, first, diagonal, second = moments
        probes, k = sampling.probes, objective.link.n_outputs
        # Measured from its mean under the curvature, x decouples from the intercept.
        self._mass = np.maximum(mass, LEAST_MASS)
        shift = first / self._mass[:, None] * objective.fit_intercept
        self.means = sampling.centre + shift
        blocks: list[DenseBlock | SketchedBlock] = []
        for g, size in enumerate(sampling.groups.sum(axis=1)):
            if probes is None:
                second[g] -= np.outer(
                    first[g].astype(second.dtype), shift[g].astype(second.dtype)
                )
                diagonal[g] = second[g].diagonal()
            else:
                diagonal[g] -= first[g] * shift[g]
            squared_move = size * (1 - size / k) if k > 1 else 1
            ridge = np.full(len(first[g]), objective.penalty.curvature * squared_move)
            if objective.penalty.is_zero:  # hold constant columns still
                constant = (
                    diagonal[g] <= CONSTANT_VARIANCE * mass[g] * self.means[g] ** 2
                )
                ridge = np.where(constant, 1 + self.means[g] ** 2, 0)
            if probes is None:
                blocks.append(DenseBlock(second[g], ridge))
            else:
                sketch = second[g] - np.outer(first[g], shift[g] @ probes)
                blocks.append(SketchedBlock(sketch, probes, diagonal[g], ridge))
        self._blocks = blocks * (len(groups) // len(blocks))
        self.blurred = any(block.blurred for block in blocks)
        spread = np.sqrt(diagonal.mean(axis=0).clip(0) + ridge)
        self.spread = spread / spread.max()

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        grouped = self._groups @ gradient
        dw, db = grouped[:, :-1], grouped[:, -1]
        dw -= db[:, None] * self.means
        for row, block in zip(dw, self._blocks, strict=True):
            row[:] = block.solve(row)
        if self._fit_intercept:
            grouped[:, -1] = db / self._mass - np.vecdot(dw, self.means)
        step = self._groups.T @ grouped
        # Adding one vector to every class changes nothing but the penalty.
        return step - step.mean(axis=0) if len(step) > 1 else step
