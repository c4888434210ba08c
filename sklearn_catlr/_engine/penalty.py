"""The penalty on the weights. The intercepts are free."""

import numpy as np


class Ridge:
    """``strength / 2 * |w|**2``, for each of several models.

    Parameters
    ----------
    strength : ndarray of shape (models,)
        ``alpha`` over the sum of the sample weights.
    n_outputs : int
        The rows of weights that each model has.
    """

    def __init__(self, strength: np.ndarray, n_outputs: int) -> None:
        self._strength, self._by_row = strength, strength.repeat(n_outputs)[:, None]
        self.is_zero = not np.count_nonzero(strength)

    @property
    def curvature(self) -> float:
        """The least that it adds to the Hessian along any direction of ``w``."""
        return float(self._strength.min())

    def value(self, squared_norms: np.ndarray) -> np.ndarray:
        """Return each model's penalty, given ``|w|**2`` of each row of weights."""
        by_model = (*squared_norms.shape[:-1], len(self._strength), -1)
        return self._strength / 2 * squared_norms.reshape(by_model).sum(axis=-1)

    def gradient(self, w: np.ndarray) -> np.ndarray:
        """Return a multiple of ``w``, which therefore stays in the span of the rows."""
        return self._by_row * w

    def damp(self, step: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """Return a gradient step with the penalty's part implicit: none overshoots."""
        return step / (1 + self._by_row * rates)

    def gap_bound(self, dw: np.ndarray) -> float:
        """Return the most that ``w`` can still gain, where the gradient is ``dw``."""
        return np.inf if self.is_zero else float(np.vdot(dw, dw)) / self.curvature / 2
