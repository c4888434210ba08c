"""Telling the user how a fit ended, when it did not end well."""

import numpy as np

from .._engine.design import Design
from .._engine.fixed_rate import safe_rate
from .._engine.optimize import Solution, Stop
from .checks import explain_non_finite

_AUTOMATIC = {
    Stop.STEPS_USED: "The fit used all {steps} steps without reaching the optimum. "
    "Raise num_iterations or alpha.",
    Stop.SEPARATED: "The classes separate, so with alpha=0 there is no optimum: the "
    "weights could grow for ever. Set alpha above 0.",
    Stop.STALLED: "Rounding stopped the fit after {steps} steps, before it could "
    "confirm the optimum. Standardise the features, or raise alpha or tol.",
}


def require_finite(weights: np.ndarray, design: Design) -> None:
    """Raise the error that explains a fit that ran out of numbers."""
    if not np.abs(weights).max() < np.finfo(design.data_dtype).max:
        raise explain_non_finite(
            design.rows.X,
            "The fit overflowed. Scale X down, or lower a fixed learning_rate.",
        )


def automatic_warning(solution: Solution) -> str:
    return _AUTOMATIC.get(solution.stop, "").format(steps=len(solution.costs))


def fixed_rate_warning(solution: Solution, design: Design, rate: float) -> str:
    costs = solution.costs[:, 0]
    noise = 100 * np.finfo(design.dtype).eps * costs[0]
    if costs[-1] > costs[0] + noise:
        symptom = "ended above its start"
    elif (np.diff(costs[-10:]) > noise).any():
        symptom = "was still oscillating at the end"
    else:
        return ""
    return (
        f"At learning_rate={rate:g} the loss {symptom}. A rate of "
        f'{safe_rate(design):.2g} is safe on this data, and so is "auto".'
    )
