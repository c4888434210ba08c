"""Slow, plain versions of the mathematics, which share no code with the package."""

import numpy as np
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax


def table(n=60, d=5, k=2, seed=0):
    """Return overlapping classes, each of which is present."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    y = (X @ rng.normal(size=(d, k)) + 2 * rng.gumbel(size=(n, k))).argmax(axis=1)
    y[:k] = range(k)
    return X, y


seeds = st.integers(0, 2**32 - 1)
tables = st.builds(
    table, st.integers(5, 50), st.integers(1, 70), st.integers(2, 5), seeds
)


def weights_of(model):
    return np.column_stack((model.coef_, model.intercept_)).astype(float)


def _all_logits(Z):
    return np.hstack((0 * Z, Z)) if Z.shape[1] == 1 else Z


def _mean_loss(Z, y, weights):
    Z = _all_logits(Z)
    margins = (Z - Z[np.arange(len(y)), y, None]).astype(float)
    return weights @ logsumexp(margins, axis=1) / weights.sum()


def objective(W, X, y, weights, alpha):
    Z = X.astype(np.longdouble) @ W[:, :-1].T + W[:, -1]
    return (
        _mean_loss(Z, y, weights) + alpha * np.sum(W[:, :-1] ** 2) / 2 / weights.sum()
    )


def plain_loop(X, y, rate, n_steps, weights=None, alpha=0, intercept=True, start=None):
    k = y.max() + 1
    weights = np.ones(len(y)) if weights is None else weights
    W = (
        np.zeros((1 if k == 2 else k, X.shape[1] + 1))
        if start is None
        else start.copy()
    )
    costs = []
    for _ in range(n_steps):
        costs.append(objective(W, X, y, weights, alpha))
        P = softmax(_all_logits(X @ W[:, :-1].T + W[:, -1]), axis=1)
        errors = ((P - np.eye(k)[y]) * weights[:, None])[:, -len(W) :]
        W[:, :-1] -= rate * (errors.T @ X + alpha * W[:, :-1]) / weights.sum()
        W[:, -1] -= rate * intercept * errors.sum(axis=0) / weights.sum()
    return W, np.array(costs)


def optimum(W, X, y, weights, alpha):
    """Return the least objective, by exact Newton steps from W in a whitened basis."""
    mean, outputs = X.mean(axis=0), range(len(W))
    U, s, Vt = np.linalg.svd(X - mean, full_matrices=False)
    scale = np.sqrt(s**2 + alpha)
    A, ridge = (
        np.column_stack((U * s / scale, np.ones(len(y)))),
        np.r_[alpha / scale**2, 0],
    )
    V = np.column_stack((W[:, :-1] @ Vt.T * scale, W[:, -1] + W[:, :-1] @ mean))

    def value(V):
        return (
            _mean_loss(A @ V.T, y, weights) + np.sum(ridge * V**2) / 2 / weights.sum()
        )

    for _ in range(100):
        P = softmax(_all_logits(A @ V.T), axis=1)
        errors, P = (P - np.eye(P.shape[1])[y])[:, -len(W) :], P[:, -len(W) :]
        gradient = (errors.T * weights) @ A + ridge * V
        H = np.block(
            [
                [(A.T * weights * P[:, a] * ((a == b) - P[:, b])) @ A for b in outputs]
                for a in outputs
            ]
        ) + np.diag(np.tile(ridge, len(W)))
        unit = np.sqrt(H.diagonal() + 1e-300)
        H = H / unit / unit[:, None] + 1e-13 * np.eye(len(H))
        step = (np.linalg.solve(H, gradient.ravel() / unit) / unit).reshape(V.shape)
        trials = (V - step / 2**halvings for halvings in range(40))
        enough = value(V) * (1 - 1e-11)
        better = next((trial for trial in trials if value(trial) < enough), None)
        if better is None:
            break
        V = better
    return value(V)
