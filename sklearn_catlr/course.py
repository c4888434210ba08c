"""The six functions of the course's exercise, on the same engine as the estimator.

They keep the course's layout: ``X`` is (features, samples), ``Y`` is (1, samples) and
``w`` is (features, 1). No function changes its arguments.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import assert_all_finite

from ._classifier.outcome import require_finite
from ._classifier.predictions import logits
from ._classifier.progress import print_cost as print_step
from ._engine.objective import Objective
from ._engine.optimize import StepRule
from ._engine.optimize import optimize as run
from ._engine.solve import fixed_rate_rule, make_objective
from ._support.guards import check_number

__all__ = [
    "initialize_with_zeros",
    "model",
    "optimize",
    "predict",
    "propagate",
    "sigmoid",
]


def _weights(w: ArrayLike, b: ArrayLike, X: np.ndarray) -> np.ndarray:
    if X.ndim != 2 or X.shape[0] != np.size(w) or not X.size or np.size(b) != 1:
        raise ValueError(
            "X must be (features, samples), w (features, 1) and b a number, but their "
            f"shapes are {X.shape}, {np.shape(w)} and {np.shape(b)}. Try X.T?"
        )
    weights = np.append(w, b).astype(float)[None]
    assert_all_finite(weights, input_name="w or b")
    return weights


def _labels(Y: ArrayLike, X: np.ndarray) -> np.ndarray:
    Y = np.asarray(Y, dtype=float)
    if Y.size != X.shape[-1] or not ((Y >= 0) & (Y <= 1)).all():
        raise ValueError(
            f"Y must be (1, samples) of 0 and 1 for X (features, samples) = {X.shape}"
            f", but it has shape {Y.shape} and values from {Y.min()} to {Y.max()}."
        )
    return Y.ravel()


def _problem(
    w: ArrayLike, b: ArrayLike, X: ArrayLike, Y: ArrayLike
) -> tuple[np.ndarray, Objective]:
    X = np.asarray(X, dtype=float)
    weights, y = _weights(w, b, X), _labels(Y, X)
    return weights, make_objective(X.T, y, 2, np.ones(len(y)), 0.0, True)


def _split(weights: np.ndarray, w_key: str, b_key: str) -> dict[str, Any]:
    return {w_key: weights[:, :-1].T, b_key: weights[0, -1]}


def sigmoid(z: ArrayLike) -> np.ndarray:
    """Return ``1 / (1 + exp(-z))``, without overflow.

    Parameters
    ----------
    z : number or array

    Returns
    -------
    s : number or array
    """
    return expit(z)


def initialize_with_zeros(dim: int) -> tuple[np.ndarray, float]:
    """Return starting weights.

    Parameters
    ----------
    dim : int
        The number of features.

    Returns
    -------
    w : ndarray of shape (dim, 1)
    b : float
    """
    return np.zeros((dim, 1)), 0.0


def propagate(
    w: ArrayLike, b: float, X: ArrayLike, Y: ArrayLike
) -> tuple[dict[str, Any], float]:
    """Return the gradient and the cost.

    Parameters
    ----------
    w : array of shape (features, 1)
    b : float
    X : array of shape (features, samples)
    Y : array of shape (1, samples)

    Returns
    -------
    grads : dict
        ``dw``, shaped like ``w``, and ``db``.
    cost : float
        The mean log loss.

    Examples
    --------
    >>> X = [[1, 2, -1], [3, 4, -3.2]]
    >>> grads, cost = propagate([[1], [2]], 2, X, [[1, 0, 1]])
    >>> print(f"{cost:.6f}")
    5.801545
    """
    weights, objective = _problem(w, b, X, Y)
    with np.errstate(all="ignore"), objective.running():
        cost, gradient = objective.evaluate(weights)
    require_finite(gradient, np.asarray(X))
    return _split(gradient, "dw", "db"), cost[0]


def optimize(
    w: ArrayLike,
    b: float,
    X: ArrayLike,
    Y: ArrayLike,
    num_iterations: int = 100,
    learning_rate: float = 0.009,
    print_cost: bool = False,
) -> tuple[dict[str, Any], dict[str, Any], list[float]]:
    """Run gradient descent from ``w`` and ``b``.

    Parameters
    ----------
    w, b, X, Y
        As for `propagate`.
    num_iterations : int, default=100
    learning_rate : float, default=0.009
    print_cost : bool, default=False
        Whether to print the cost every 100 steps.

    Returns
    -------
    params : dict
        The final ``w`` and ``b``.
    grads : dict
        The ``dw`` and ``db`` that the last step used.
    costs : list of float
        The cost before step 0, 100, 200 and so on.
    """
    check_number("num_iterations", num_iterations, whole=True)
    check_number("learning_rate", learning_rate)
    weights, objective = _problem(w, b, X, Y)
    costs: list[float] = []

    def record(latest: np.ndarray, rule: StepRule) -> bool:
        if print_cost:
            print_step(len(costs) * rule.steps_per_report, latest[0, 0])
        costs.append(latest[0, 0])
        return False

    rule = fixed_rate_rule(objective, weights, learning_rate, num_iterations)
    solution = run(rule, num_iterations, record)
    require_finite(solution.weights, np.asarray(X))
    gradient = rule.last_gradient()
    return _split(solution.weights, "w", "b"), _split(gradient, "dw", "db"), costs


def predict(w: ArrayLike, b: float, X: ArrayLike) -> np.ndarray:
    """Return 1.0 where the probability is above one half, else 0.0.

    Parameters
    ----------
    w, b, X
        As for `propagate`.

    Returns
    -------
    Y_prediction : ndarray of shape (1, samples)
    """
    X = np.asarray(X, dtype=float)
    weights = _weights(w, b, X)
    return (logits(X.T, weights[:, :-1], weights[:, -1]) > 0).astype(float)


def model(
    X_train: ArrayLike,
    Y_train: ArrayLike,
    X_test: ArrayLike,
    Y_test: ArrayLike,
    num_iterations: int = 2000,
    learning_rate: float = 0.5,
    print_cost: bool = False,
) -> dict[str, Any]:
    """Train from zero, and print the accuracy on both sets.

    Parameters
    ----------
    X_train, X_test : arrays of shape (features, samples)
    Y_train, Y_test : arrays of shape (1, samples)
    num_iterations : int, default=2000
    learning_rate : float, default=0.5
    print_cost : bool, default=False
        Whether to print the cost every 100 steps.

    Returns
    -------
    d : dict
        ``costs``, ``Y_prediction_test``, ``Y_prediction_train``, ``w``, ``b``,
        ``learning_rate`` and ``num_iterations``.
    """
    sets = {"train": np.asarray(X_train), "test": np.asarray(X_test)}
    truth = {
        "train": _labels(Y_train, sets["train"]),
        "test": _labels(Y_test, sets["test"]),
    }
    w, b = initialize_with_zeros(len(sets["train"]))
    params, _, costs = optimize(
        w, b, X_train, Y_train, num_iterations, learning_rate, print_cost
    )
    result = {"costs": costs, **params}
    for name, X in sets.items():
        predicted = result[f"Y_prediction_{name}"] = predict(
            params["w"], params["b"], X
        )
        print(
            f"{name} accuracy: {100 - np.mean(np.abs(predicted - truth[name])) * 100} %"
        )
    return result | {"learning_rate": learning_rate, "num_iterations": num_iterations}
