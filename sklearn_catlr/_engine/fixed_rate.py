"""The course's step rule: a fixed multiple of the gradient."""

from typing import Any

import numpy as np

from .design import Design
from .optimize import Stop
from .propagate import Rows
from .sample_space import SampleSpace


class FixedRate:
    """Textbook gradient descent, in sample space where ``n_steps`` cost less there.

    ``rate`` is a number, or a column with an entry for each row of ``start``.
    """

    steps_per_report = 100

    def __init__(
        self, design: Design, start: np.ndarray, rate: Any, n_steps: int
    ) -> None:
        self._design: Design | SampleSpace = design
        self._position = start.copy()
        self._one_model = len(design.rows.share) == 1
        if SampleSpace.pays(design, n_steps):
            with np.errstate(all="ignore"):
                self._design = SampleSpace(design, start, self._one_model)
            self._position = self._design.start
        self._rate = np.asarray(rate, dtype=float)
        self.running = self._design.running

    def _in_feature_space(self, vector: np.ndarray) -> np.ndarray:
        if isinstance(self._design, SampleSpace):
            return self._design.to_weights(vector)
        return vector.copy()

    @property
    def weights(self) -> np.ndarray:
        return self._in_feature_space(self._position)

    def last_gradient(self) -> np.ndarray:
        return self._in_feature_space(self._last_step / self._rate)

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        position, rate, gradient = self._position, self._rate, self._design.gradient
        for _ in range(n_steps):
            step = gradient(position)
            step *= rate
            position -= step
        self._last_step = step
        if not self._one_model and isinstance(self._design, SampleSpace):
            return np.empty((n_steps, 0)), None
        costs = self._design.take_costs()
        return costs, None if np.isfinite(costs[-1]).any() else Stop.NOT_FINITE


def _second_moment_times(rows: Rows, v: np.ndarray, dtype: type) -> tuple[Any, Any]:
    z = (rows.X @ v[:-1].astype(dtype) + v[-1]) * rows.share[0]
    return z.astype(dtype) @ rows.X, z.sum(keepdims=True)


def safe_rate(design: Design) -> float:
    """Return 1 / L, where L bounds the curvature. Any rate under 2 / L descends."""
    v = np.random.default_rng(0).random(design.n_features + 1)
    with np.errstate(all="ignore"), design.running():
        for _ in range(8):  # power iteration; the margin of two covers its error
            v[-1] *= design.fit_intercept
            v /= np.linalg.norm(v) or 1
            sums = design.total(
                _second_moment_times, design.block_size, v, design.dtype
            )
            v = np.concatenate(sums)
        steepest = 1 / 4 if design.link.n_outputs == 1 else 1 / 2
        return float(1 / (steepest * np.linalg.norm(v) + design.penalty.max()))
