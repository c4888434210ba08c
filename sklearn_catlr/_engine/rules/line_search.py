"""How far to go along a direction."""

from typing import NamedTuple

import numpy as np

from ..objective import Objective

RESOLUTION = 1e-15  # of a mean of logarithms of float64 probabilities
SUM_ROUNDING = 1e-12  # of a cost, relative to it
FLOAT32_ROUNDING = 1e-8  # the same, where the logits are float32
ENOUGH_DESCENT = 1e-4  # of what the slope promises (Armijo's condition)
LEAST_CUT, DEEPEST_CUT = 0.5, 0.1
MAX_TRIALS = 40


class Point(NamedTuple):
    weights: np.ndarray
    cost: float
    gradient: np.ndarray

    @classmethod
    def at(cls, objective: Objective, weights: np.ndarray) -> "Point":
        cost, gradient = objective.evaluate(weights)
        return cls(weights, cost.item(), gradient)


def noise_in(cost: float) -> float:
    """Return the least change in this cost that is surely not rounding."""
    return RESOLUTION + SUM_ROUNDING * cost


def line_search(
    objective: Objective, start: Point, direction: np.ndarray
) -> tuple[float, Point] | None:
    """Backtrack from the full step; return its length and its end, if one descends."""
    slope = float(np.vdot(start.gradient, direction))
    if not -np.inf < slope < 0:
        return None
    length, noise = 1.0, noise_in(start.cost)
    for _ in range(MAX_TRIALS):
        end = Point.at(objective, start.weights + length * direction)
        rise = end.cost - start.cost
        if -slope * length < noise:  # too small a gain to show in the cost
            rise = length * (slope + np.vdot(end.gradient, direction)) / 2
        if rise <= ENOUGH_DESCENT * slope * length and end.cost <= start.cost + noise:
            return length, end
        parabola = -slope * length / (2 * (rise - slope * length))
        length *= min(LEAST_CUT, max(DEEPEST_CUT, parabola))
        lost = -slope * length < FLOAT32_ROUNDING * start.cost
        if lost and objective.dtype == np.float32:
            break
    return None
