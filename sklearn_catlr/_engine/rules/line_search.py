"""How far to go along a direction."""

from typing import NamedTuple

import numpy as np

from ..objective import Objective

RESOLUTION = 1e-15  # of a mean of logarithms of float64 probabilities
SUM_ROUNDING = 1e-12  # of a cost, relative to it
FLOAT32_RESOLUTION, FLOAT32_ROUNDING = 1e-8, 1e-7
ENOUGH_DESCENT = 1e-4  # of what the slope promises (Armijo's condition)
LEAST_CUT, DEEPEST_CUT = 0.5, 0.1
WILDEST_PROMISE = 100  # times the cost, which cannot fall below zero
MAX_TRIALS = 40


class Point(NamedTuple):
    weights: np.ndarray
    cost: float
    gradient: np.ndarray

    @classmethod
    def at(cls, objective: Objective, weights: np.ndarray) -> Point:
        cost, gradient = objective.evaluate(weights)
        return cls(weights, cost.item(), gradient)

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.cost + self.gradient.sum()))


class Found(NamedTuple):
    length: float
    end: Point
    n_passes: int


def noise_in(cost: float, dtype: type = np.float64) -> float:
    """Return the least change in this cost that is surely not rounding."""
    if dtype == np.float32:
        return FLOAT32_RESOLUTION + FLOAT32_ROUNDING * cost
    return RESOLUTION + SUM_ROUNDING * cost


def line_search(
    objective: Objective, start: Point, direction: np.ndarray
) -> Found | None:
    """Backtrack from the full step; return its length and its end, if one descends."""

    def kinked(length: float) -> float:
        if objective.penalty.is_smooth:
            return 0.0
        return objective.penalty.kinked_change(
            start.weights[:, :-1], length * direction[:, :-1]
        )

    smooth_slope = float(np.vdot(start.gradient, direction))
    slope = smooth_slope + kinked(1.0)
    if not -np.inf < slope < 0:
        return None
    # Rows that are surely wrong have no curvature, and so may call for any length.
    length = min(1.0, WILDEST_PROMISE * start.cost / -slope)
    noise = noise_in(start.cost, objective.dtype)
    for trial in range(1, MAX_TRIALS + 1):
        end = Point.at(objective, start.weights + length * direction)
        rise = end.cost - start.cost
        if -slope * length < noise:  # too small a gain to show in the cost
            end_slope = np.vdot(end.gradient, direction)
            rise = length * (smooth_slope + end_slope) / 2 + kinked(length)
        if rise <= ENOUGH_DESCENT * slope * length and end.cost <= start.cost + noise:
            return Found(length, end, trial)
        parabola = -slope * length / (2 * (rise - slope * length))
        length *= min(LEAST_CUT, max(DEEPEST_CUT, parabola))
        if objective.dtype == np.float32 and -slope * length < noise:
            break
    return None
