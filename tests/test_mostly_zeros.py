"""Dense rows that are mostly zeros, and views of sparse rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import lasso_optimum, objective, optimum, weights_of
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from test_fixed_rate import peak_memory

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV
from sklearn_catlr._engine.data import mostly_zeros
from sklearn_catlr._engine.data.blocks import as_block
from sklearn_catlr._engine.solve import make_objective, reduced_for


def one_hot(n=3000, levels=150, k=2):
    """Two categories and a year, which has an offset as real tables do."""
    rng = np.random.default_rng(0)
    codes = (levels * rng.random((2, n)) ** 2).astype(int)
    X = np.column_stack((*np.eye(levels)[codes], rng.integers(200, 250, n)))
    scores = rng.normal(size=(levels, k))[codes[0]] + rng.gumbel(size=(n, k))
    return X, scores.argmax(axis=1)


def descended_on(X, y):
    return reduced_for(make_objective(X, y, 2, np.ones(len(y)), 1.0, True), 1e-6).X.X


@pytest.mark.parametrize("dtype", ["float64", "float32", "uint8"])
@pytest.mark.parametrize(
    "layout", [np.asarray, np.asfortranarray, lambda X: X.repeat(2, axis=1)[:, ::2]]
)
def test_the_sparse_copy_is_exact(monkeypatch, dtype, layout):
    monkeypatch.setattr(mostly_zeros, "SEARCHED_ENTRIES", 10_000)
    X, y = one_hot()
    X[:100] = X[-1] = 0
    rows = descended_on(layout(X.astype(dtype)), y)
    assert rows.dtype == ("float32" if dtype == "float32" else "float64")
    assert_array_equal(rows.toarray(), X)


def test_rows_stay_dense_if_only_those_glimpsed_were_empty():
    X, y = np.ones((16_000 - 1, 300)), np.arange(16_000 - 1) % 2
    X[::1000] = 0
    assert mostly_zeros.as_sparse(X, X.size / 10) is None
    assert peak_memory(lambda: descended_on(X, y)) < X.nbytes


@pytest.mark.parametrize(("k", "l1_ratio"), [(2, 0), (3, 0), (2, 1)])
def test_a_fit_reaches_the_optimum(k, l1_ratio):
    X, y = one_hot(k=k)
    model = GDLogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    problem = weights_of(model), X, y, np.ones(len(y)), 1.0
    if l1_ratio:
        assert objective(*problem, 1) <= lasso_optimum(*problem, 1) * (1 + 1e-6)
    else:
        assert objective(*problem) <= optimum(*problem) * (1 + 1e-6)


def test_a_search_scores_as_grid_search_does():
    (X, y), alphas = one_hot(), [0.1, 3, 100]
    options = {"scoring": "neg_log_loss", "cv": 2}
    ours = GDLogisticRegressionCV(alphas=alphas, **options).fit(X, y)
    theirs = GridSearchCV(GDLogisticRegression(), {"alpha": alphas}, **options).fit(
        X, y
    )
    scores = (each.cv_results_["mean_test_score"] for each in (ours, theirs))
    assert_allclose(*scores, rtol=1e-3)


def test_a_missing_value_is_not_taken_for_a_zero():
    X, y = one_hot()
    X[7, 7] = np.nan
    with pytest.raises(ValueError, match="contains NaN"):
        GDLogisticRegression().fit(X, y)


def test_the_products_of_a_sparse_block_do_not_copy_it():
    X = sparse.random_array((3000, 300), density=0.5, rng=0, format="csr")
    block, weights = as_block(X).part(100, 1100), np.ones((1, 1000))
    assert peak_memory(lambda: block.sums(weights)) < block.X.data.nbytes / 10
    assert_allclose(block.sums(weights)[0], X[100:1100].sum(axis=0))
