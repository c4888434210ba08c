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
MAX_TRIALS, HALVINGS = 40, 4


class Point(NamedTuple):
    weights: np.ndarray
    cost: float
    gradient: np.ndarray

    @classmethod
    def at(cls, objective: Objective, weights: np.ndarray) -> Point:
        cost, gradient = objective.evaluate(weights)
        return cls(weights, cost.item(), gradient)

    def astype(self, dtype: type) -> Point:
        return Point(self.weights.astype(dtype), self.cost, self.gradient.astype(dtype))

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


def _along(
    objective: Objective, start: Point, direction: np.ndarray, length: float
) -> Point:
    step = direction if length == 1 else float(length) * direction
    return Point.at(objective, start.weights + step)


def _nearer_wall(
    objective: Objective, start: Point, direction: np.ndarray, found: Found, wall: float
) -> Found:
    """Go on towards the length that was refused.

    The sure row that bars the way has no curvature until it is reached, so the next
    step would be cut by it again. These passes are no sign of a poor estimate, and so
    are not counted.
    """
    for _ in range(HALVINGS):
        middle = np.sqrt(found.length * wall)
        end = _along(objective, start, direction, middle)
        if end.cost < found.end.cost:
            found = found._replace(length=middle, end=end)
        else:
            wall = middle
    return found


def line_search(
    objective: Objective, start: Point, direction: np.ndarray, is_dear: bool = False
) -> Found | None:
    """Backtrack from the full step; return its length and its end, if one descends.

    A direction that ``is_dear`` is worth a few more passes.
    """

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
    length = refused = min(1.0, WILDEST_PROMISE * start.cost / -slope)
    noise = noise_in(start.cost, objective.dtype)
    for trial in range(1, MAX_TRIALS + 1):
        end = _along(objective, start, direction, length)
        rise = end.cost - start.cost
        if -slope * length < noise:  # too small a gain to show in the cost
            end_slope = np.vdot(end.gradient, direction)
            rise = length * (smooth_slope + end_slope) / 2 + kinked(length)
        if rise <= ENOUGH_DESCENT * slope * length and end.cost <= start.cost + noise:
            found = Found(length, end, trial)
            if is_dear and length < refused and rise < -noise:
                return _nearer_wall(objective, start, direction, found, refused)
            return found
        refused = length
        parabola = -slope * length / (2 * (rise - slope * length))
        length *= min(LEAST_CUT, max(DEEPEST_CUT, parabola))
        if objective.dtype == np.float32 and -slope * length < noise:
            break
    return None
