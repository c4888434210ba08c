"""Telling the user how a fit ended, when it did not end well."""

import numpy as np

from .._engine.objective import Objective
from .._engine.optimize import Solution, StepRule, Stop
from .._engine.rules.fixed_rate import FixedRate, Symptom, safe_rate, symptom_of
from .._support.advice import advice
from .._support.arrays import Matrix
from .._support.devices import product_type
from .checks import explain_non_finite

# The cause, and its remedy in Python and in a command.
_AUTOMATIC = {
    Stop.STEPS_USED: (
        "The fit used all {steps} steps without reaching the optimum.",
        "Raise num_iterations or alpha.",
        "Raise --iterations.",
    ),
    Stop.SEPARATED: (
        "The classes separate, wholly or in part, so with no penalty there is no "
        "optimum: the weights could grow for ever.",
        "Set alpha above 0.",
        "",
    ),
    Stop.STALLED: (
        "Rounding stopped the fit after {steps} steps, before it could confirm the "
        "optimum.",
        "Standardise the features, or raise alpha or tol.",
        "",
    ),
}
_SYMPTOMS = {
    Symptom.ABOVE_START: "ended above its start",
    Symptom.OSCILLATING: "was still oscillating at the end",
}


def require_finite(weights: np.ndarray, X: Matrix) -> None:
    """Raise the error that explains a fit that ran out of numbers."""
    largest = np.finfo(product_type(X)).max
    if not -largest < weights.min() <= weights.max() < largest:
        python = "Scale X down, or lower a fixed learning_rate."
        command = "Lower --learning-rate."
        raise explain_non_finite(
            X, advice("The fit overflowed.", python=python, command=command)
        )


def warning_about(
    solution: Solution, rule: StepRule, objective: Objective, rate: float | str
) -> str:
    """Return what is wrong with the weights that a fit returns, if anything is."""
    if not isinstance(rule, FixedRate):
        if solution.stop not in _AUTOMATIC:
            return ""
        cause, python, command = _AUTOMATIC[solution.stop]
        if solution.stop is Stop.STALLED and objective.data.finest == np.float32:
            cause += " The device has no float64."
        return advice(
            cause.format(steps=len(solution.costs)), python=python, command=command
        )
    symptom = symptom_of(np.append(solution.costs, rule.cost()), objective.dtype)
    if symptom is None:
        return ""
    loss = (
        f"the loss {_SYMPTOMS[symptom]}. A rate of {safe_rate(objective):.2g} is safe"
    )
    return advice(
        "At",
        python=f'learning_rate={rate:g} {loss} on this data, and so is "auto".',
        command=f"--learning-rate {rate:g} {loss} on this data, and so is giving none.",
    )
