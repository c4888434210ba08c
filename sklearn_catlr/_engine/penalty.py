"""The penalty on the weights. The intercepts are free."""

import numpy as np

SUM_ROUNDING, NO_CURVATURE = 1e-9, 1e-300


def _signs(w: np.ndarray) -> np.ndarray:
    return np.subtract(w > 0, w < 0, dtype=float)  # `np.sign` stumbles at each zero


class Ridge:
    """``strength / 2 * |w|**2``, for each of several models.

    Parameters
    ----------
    strength : ndarray of shape (models,)
        ``alpha`` over the sum of the sample weights.
    n_outputs : int
        The rows of weights that each model has.
    """

    is_smooth = True  # and so the weights stay in the span of the rows
    threshold = 0.0  # the slope that a zero withstands

    def __init__(self, strength: np.ndarray, n_outputs: int) -> None:
        self._strength, self._by_row = strength, strength.repeat(n_outputs)[:, None]
        self.is_zero = not np.count_nonzero(strength)
        # The least that it adds to the Hessian along any direction of ``w``.
        self.curvature = float(strength.min())

    def _by_model(self, by_row: np.ndarray) -> np.ndarray:
        return by_row.reshape(*by_row.shape[:-1], len(self._strength), -1).sum(axis=-1)

    def of_norms(self, squared_norms: np.ndarray) -> np.ndarray:
        """Return each model's smooth part, given ``|w|**2`` of each row of weights."""
        return self._strength / 2 * self._by_model(squared_norms)

    def value(self, w: np.ndarray) -> np.ndarray:
        w = w.astype(float, copy=False)  # a long sum in float32 would hide small gains
        return self.of_norms(np.vecdot(w, w))

    def gradient(self, w: np.ndarray) -> np.ndarray:
        """Return the gradient of the smooth part."""
        return self._by_row.astype(w.dtype, copy=False) * w

    def damp(self, step: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """Return a gradient step with the smooth part implicit: none overshoots."""
        return step / (1 + self._by_row * rates)

    def shrink(self, w: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """Return ``w`` after the proximal step of the part that is not smooth."""
        return w

    def kinked_change(self, w: np.ndarray, step: np.ndarray) -> float:
        """Return what a step adds to the part that is not smooth."""
        return 0.0

    def gap_bound(self, squared_slope: float) -> float:
        """Return the most that such a slope can gain, by the penalty's curvature."""
        return squared_slope / self.curvature / 2 if self.curvature else np.inf


class ElasticNet(Ridge):
    """``strength * (l1_ratio * |w|_1 + (1 - l1_ratio) / 2 * |w|**2)``."""

    is_smooth = False

    def __init__(
        self, strength: np.ndarray, l1_ratio: np.ndarray | float, n_outputs: int
    ) -> None:
        super().__init__(strength * (1 - l1_ratio), n_outputs)
        self._thresholds, self.is_zero = (strength * l1_ratio).repeat(n_outputs), False
        self.threshold = float(self._thresholds[0])

    def value(self, w: np.ndarray) -> np.ndarray:
        kinked = self._by_model(self._thresholds * np.abs(w).sum(axis=1))
        return super().value(w) + kinked

    def shrink(self, w: np.ndarray, rates: np.ndarray) -> np.ndarray:
        reach = rates * self._thresholds[:, None]
        return w - w.clip(-reach, reach)

    def kinked_change(self, w: np.ndarray, step: np.ndarray) -> float:
        # With no subtraction where the sign holds, a small change keeps its digits.
        moved, signs = w + step, _signs(w)
        crossed = np.abs(moved) - signs * moved
        return self.threshold * float(np.vdot(signs, step) + crossed.sum())

    def unbalanced(self, w: np.ndarray, dw: np.ndarray) -> np.ndarray:
        """Return the size of each slope that the penalty does not hold. At best, 0."""
        slopes, used = np.abs(dw) - self.threshold, np.flatnonzero(w != 0)
        slopes.clip(0, np.inf, out=slopes)
        slopes.put(
            used, np.abs(dw.take(used) + np.copysign(self.threshold, w.take(used)))
        )
        return slopes

    def common_shift(self, w: np.ndarray) -> np.ndarray:
        """Return what to take from each column of a softmax's weights, to pay least.

        The loss does not change by it. For the lasso it is the column's median.
        """
        k, shift = len(w), np.zeros(w.shape[1])
        pull = (self.threshold * _signs(w) + self.curvature * w).sum(axis=0)
        n_zeros = k - np.count_nonzero(w, axis=0)
        (loose,) = np.nonzero(np.abs(pull) > self.threshold * (n_zeros + SUM_ROUNDING))
        # Between two weights the penalty is a parabola. The minimum of the whole is the
        # median of the weights and those parabolas' vertices.
        leads = np.arange(-k, k + 1, 2)[:, None] * self.threshold / k
        vertices = w[:, loose].mean(axis=0) + leads / (self.curvature or NO_CURVATURE)
        shift[loose] = np.partition(np.vstack((w[:, loose], vertices)), k, axis=0)[k]
        return shift

    def slope_bound(self, w: np.ndarray, dw: np.ndarray, cost: float) -> float:
        """Return the most that ``w`` can gain on its tangent plane.

        It needs no curvature: the optimum's penalty cannot be above this ``cost``.
        """
        steepest = max(np.abs(dw).max() / self.threshold - 1, 0)
        return float(
            np.vdot(w, dw) + self.threshold * np.abs(w).sum() + steepest * cost
        )


def penalty_for(
    strength: np.ndarray, l1_ratio: np.ndarray | float, n_outputs: int
) -> Ridge:
    if np.count_nonzero(strength * l1_ratio):
        return ElasticNet(strength, l1_ratio, n_outputs)
    return Ridge(strength, n_outputs)
