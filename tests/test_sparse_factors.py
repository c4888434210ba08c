"""Weak penalties on one-hot columns, of which most are rare."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.preprocessing import OneHotEncoder
from test_automatic import assert_optimal

from sklearn_catlr import GDLogisticRegression
from sklearn_catlr._engine.data.moments import Curvature
from sklearn_catlr._engine.hessian import sparse_factor
from sklearn_catlr._engine.hessian.sparse_factor import Elimination
from sklearn_catlr._engine.solve import make_objective


def nested_ids(n, n_ids, k):
    """Shops within towns within regions, and a month."""
    rng = np.random.default_rng(0)
    shops = rng.integers(n_ids, size=n)
    fields = np.column_stack((shops, shops // 5, shops // 50, rng.integers(12, size=n)))
    X = sparse.csr_array(OneHotEncoder().fit_transform(fields))
    Z = X @ rng.normal(size=(X.shape[1], k)) + rng.gumbel(size=(n, k))
    return X, Z.argmax(axis=1)


@pytest.mark.parametrize(("k", "n_ids"), [(2, 700), (5, 250)])
def test_heavy_weights_take_few_steps(k, n_ids):
    X, y = nested_ids(2500, n_ids, k)
    weights = np.random.default_rng(0).lognormal(8, 1, len(y))
    model = GDLogisticRegression(num_iterations=150).fit(X, y, weights)
    assert_optimal(model, X.toarray(), y, weights)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_factor_solves_the_centred_hessian_within_its_bound(
    fit_intercept, monkeypatch
):
    monkeypatch.setattr(sparse_factor, "COPIED_ENTRIES", 3000)
    X, y = nested_ids(2000, 600, 2)
    objective = make_objective(X, y, 2, np.ones(len(y)), 1.0, fit_intercept)
    rng, d = np.random.default_rng(0), X.shape[1]
    weights, slope = rng.normal(size=(1, d + 1)), rng.normal(size=(1, d))
    elimination = Elimination(objective)
    curvature = Curvature(objective.link, weights, None, 0.0, np.float64)
    (factor,) = elimination.factors(objective, curvature, np.full((1, d), 1e-3))
    chances = expit(X @ weights[0, :-1] + weights[0, -1])
    by_row = chances * (1 - chances) / len(y)
    centred = X.toarray() - fit_intercept * (by_row @ X) / by_row.sum()
    hessian = centred.T @ (by_row[:, None] * centred) + 1e-3 * np.eye(d)
    assert_allclose(factor.solve(slope) @ hessian, slope, atol=1e-8)
    assert factor._factor.L.nnz < elimination.n_entries < d * d / 8


def test_words_that_are_all_linked_would_fill_the_factor():
    X = sparse.random_array((3000, 9000), density=0.002, rng=0).tocsr()
    objective = make_objective(X, np.arange(3000) % 2, 2, np.ones(3000), 1.0, True)
    assert Elimination(objective).n_entries > 9000**2 / 4
