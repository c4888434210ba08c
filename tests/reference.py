"""Slow, plain versions of the mathematics, which share no code with the package."""

from itertools import combinations_with_replacement

import numpy as np
from hypothesis import strategies as st
from scipy.special import softmax
from threadpoolctl import ThreadpoolController

# BLAS's threads wait for one another, and so for the other test process.
on_one_thread = ThreadpoolController().wrap(limits=1)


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


TROUBLES = [
    "collinear",
    "repeats",
    "imbalanced",
    "separable",
    "weighted",
    "units",
    "rare",
    "outlier",
]


@st.composite
def hard_problems(draw, troubles=TROUBLES):
    troubles = draw(st.sets(st.sampled_from(troubles)))
    n = 2002 if "imbalanced" in troubles else draw(st.sampled_from([8, 30, 300]))
    d, k = draw(st.sampled_from([1, 4, 20])), draw(st.sampled_from([2, 2, 3, 6]))
    rng = np.random.default_rng(draw(seeds))
    X = rng.normal(size=(n, d))
    if "collinear" in troubles:
        X = X @ (np.linalg.qr(rng.normal(size=(d, d)))[0] * np.logspace(0, -4, d)).T
    if "rare" in troubles:
        X *= rng.random((n, d)) < 0.06
    noise = 0 if "separable" in troubles else rng.gumbel(size=(n, k))
    y = (X @ rng.normal(size=(d, k)) + noise).argmax(axis=1)
    if "imbalanced" in troubles:
        y[:-1] = 0
    y[:k] = range(k)
    if "repeats" in troubles:
        X[:, -1], X[:, d // 2] = X[:, 0], 3
    if "units" in troubles:
        X *= 10 ** rng.uniform(-4, 4, d)
    if "outlier" in troubles:
        X[-1, 0] = 10 ** rng.uniform(5, 9)
    weights = 10 ** rng.uniform(-2, 2, n) if "weighted" in troubles else np.ones(n)
    return X, y, weights, 10 ** draw(st.floats(-6, 4))


def weights_of(model):
    return np.column_stack((model.coef_, model.intercept_)).astype(float)


def _all_logits(Z):
    return np.hstack((0 * Z, Z)) if Z.shape[1] == 1 else Z


def _mean_loss(Z, y, weights):
    Z = _all_logits(Z)
    margins = (Z - Z[np.arange(len(y)), y, None]).astype(float)
    return weights @ np.logaddexp.reduce(margins, axis=1) / weights.sum()


def objective(W, X, y, weights, alpha, l1_ratio=0):
    Z, w = X.astype(np.longdouble) @ W[:, :-1].T + W[:, -1], W[:, :-1]
    penalty = l1_ratio * np.abs(w).sum() + (1 - l1_ratio) * np.sum(w**2) / 2
    return _mean_loss(Z, y, weights) + alpha * penalty / weights.sum()


def _derivatives(V, A, y, weights):
    """Return the gradient and the Hessian of the summed loss at logits ``A @ V.T``."""
    P, outputs = softmax(_all_logits(A @ V.T), axis=1), range(len(V))
    errors, P = (P - np.eye(P.shape[1])[y])[:, -len(V) :], P[:, -len(V) :]
    H = np.empty((len(V), A.shape[1], len(V), A.shape[1]))
    for a, b in combinations_with_replacement(outputs, 2):
        curvature = weights * P[:, a] * ((a == b) - P[:, b])
        H[a, :, b] = H[b, :, a] = (A.T * curvature) @ A
    return (errors.T * weights) @ A, H.reshape(V.size, V.size)


def _newton(V, value, derivatives, total):
    """``derivatives`` are those of ``total`` times the ``value``."""
    for _ in range(100):
        gradient, H = derivatives(V)
        unit = np.sqrt(H.diagonal() + 1e-300)
        H = H / unit / unit[:, None] + 1e-13 * np.eye(len(H))
        step = (np.linalg.solve(H, gradient.ravel() / unit) / unit).reshape(V.shape)
        cost, slope = value(V), np.vdot(gradient, step) / total
        least_gain, lengths = 1e-11 * cost, 0.5 ** np.arange(40)
        # A convex function gains no more than its slope promises.
        trials = (V - each * step for each in lengths[lengths * slope > least_gain])
        better = next((W for W in trials if value(W) < cost - least_gain), None)
        if better is None:
            break
        V = better
    return V


def plain_loop(
    X, y, rate, n_steps, weights=None, alpha=0, intercept=True, start=None, l1_ratio=0
):
    k = y.max() + 1
    weights = np.ones(len(y)) if weights is None else weights
    W = (
        np.zeros((1 if k == 2 else k, X.shape[1] + 1))
        if start is None
        else start.copy()
    )
    costs = []
    for _ in range(n_steps):
        costs.append(objective(W, X, y, weights, alpha, l1_ratio))
        P = softmax(_all_logits(X @ W[:, :-1].T + W[:, -1]), axis=1)
        errors = ((P - np.eye(k)[y]) * weights[:, None])[:, -len(W) :]
        ridge, cut = alpha * (1 - l1_ratio), rate * alpha * l1_ratio / weights.sum()
        w = W[:, :-1] - rate * (errors.T @ X + ridge * W[:, :-1]) / weights.sum()
        W[:, :-1] = np.sign(w) * np.maximum(np.abs(w) - cut, 0)
        W[:, -1] -= rate * intercept * errors.sum(axis=0) / weights.sum()
    return W, np.array(costs)


@on_one_thread
def optimum(W, X, y, weights, alpha):
    """Return the least objective, by exact Newton steps from W in a whitened basis."""
    mean = X.mean(axis=0)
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

    def derivatives(V):
        gradient, H = _derivatives(V, A, y, weights)
        return gradient + ridge * V, H + np.diag(np.tile(ridge, len(W)))

    return value(_newton(V, value, derivatives, weights.sum()))


@on_one_thread
def lasso_optimum(W, X, y, weights, alpha, l1_ratio):
    """Return the least objective under L1, by an interior point method from W."""
    mean, total = np.median(X, axis=0), weights.sum()
    A, is_weight = np.column_stack((X - mean, np.ones(len(y)))), np.r_[0 * mean + 1, 0]
    V = np.column_stack((W[:, :-1], W[:, -1] + W[:, :-1] @ mean))
    l1, l2 = alpha * l1_ratio * is_weight, alpha * (1 - l1_ratio) * is_weight
    cost = float(objective(W, X, y, weights, alpha, l1_ratio)) * total

    def value(V):  # |v| is smoothed over a width of mu
        r = np.hypot(V, mu)
        penalty = l1 * (r - mu - mu * np.log((mu + r) / 2 / mu)) + l2 * V**2 / 2
        return _mean_loss(A @ V.T, y, weights) + penalty.sum() / total

    def derivatives(V):
        (gradient, H), r = _derivatives(V, A, y, weights), np.hypot(V, mu)
        gradient += l1 * V / (mu + r) + l2 * V
        return gradient, H + np.diag((l1 * mu / r / (mu + r) + l2).ravel())

    for gap in np.logspace(-5, -9, 5):
        mu = gap * cost / (alpha * l1_ratio * V.size)
        V = _newton(V, value, derivatives, total)
    return objective(V, X - mean, y, weights, alpha, l1_ratio)


def steepest_slope(W, X, y, weights, alpha, l1_ratio):
    """Return the worse failure of the two optimality conditions, free of units.

    No slope may pass the threshold, and each weight's own must balance it.
    """
    A, w = np.column_stack((X - np.median(X, axis=0), np.ones(len(y)))), W[:, :-1]
    V = np.column_stack((w, W[:, -1] + w @ np.median(X, axis=0)))
    smooth = _derivatives(V, A, y, weights)[0][:, :-1] + alpha * (1 - l1_ratio) * w
    pull = smooth / (alpha * l1_ratio)
    slack = alpha * l1_ratio * np.abs(w * (pull + np.sign(w))).sum() / weights.sum()
    return max(
        np.abs(pull).max() - 1, slack / objective(W, X, y, weights, alpha, l1_ratio)
    )
