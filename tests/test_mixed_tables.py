"""Numbers beside one-hot categories, as a ColumnTransformer gives them."""

from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, scale
from test_l1_models import documents
from test_vocabularies import counts

from sklearn_catlr import GDLogisticRegression
from sklearn_catlr._engine.data import blocks, moments
from sklearn_catlr._engine.data.moments import Curvature, Sampling
from sklearn_catlr._engine.hessian import working_set
from sklearn_catlr._engine.hessian.joint import Joint
from sklearn_catlr._engine.hessian.quadratic import Quadratic
from sklearn_catlr._engine.rules import line_search
from sklearn_catlr._engine.solve import make_objective


def mixed(n, k, levels=(2, 7, 10**6)):
    """Eight numbers that measure two things, and categories of which one is a name."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(n, 8))
    numbers = scale(rng.normal(size=(n, 2)) @ rng.normal(size=(2, 8)) + 0.1 * noise)
    categories = OneHotEncoder().fit_transform(rng.integers(levels, size=(n, 3)))
    logits = (numbers + noise / 2) @ rng.normal(size=(8, k)) / 2
    y = (logits + rng.gumbel(size=(n, k))).argmax(axis=1)
    return sparse.csr_array(sparse.hstack((numbers, categories))), y


# scikit-learn 1.10 renames it, and 1.9 has no other name.
@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize(("k", "most_steps"), [(2, 12), (6, 25)])
def test_correlated_numbers_beside_names_take_few_steps(k, most_steps):
    X, y = mixed(3000, k)
    model = GDLogisticRegression().fit(X, y)
    peer = LogisticRegression(solver="newton-cg", tol=1e-9).fit(X, y)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=2e-3)
    assert model.n_iter_ <= most_steps


def test_only_a_table_has_common_columns():
    def n_common(X, y):
        return make_objective(X, y, 2, np.ones(len(y)), 1, True).data.n_common_columns()

    X, y = mixed(5000, 2)
    assert n_common(X, y) == 8 + 2 + 7
    assert n_common(X[:, 10:], y) == 0  # no column is full
    assert n_common(*counts(500, 1000, 2)) == 0
    assert n_common(*documents(500, 1000)) == 0  # of one length, with some full words


def test_one_hot_columns_that_look_uncorrelated_start_on_a_block():
    rng = np.random.default_rng(0)
    X = OneHotEncoder(sparse_output=False).fit_transform(
        (6 * rng.random((9000, 4)) ** 3).astype(int)
    )
    y = (X @ rng.normal(size=(24, 4)) + rng.gumbel(size=(9000, 4))).argmax(axis=1)
    assert GDLogisticRegression().fit(X, y).n_iter_ <= 16


def test_a_lasso_that_keeps_few_columns_takes_few_steps():
    X, y = mixed(600, 2, levels=(2, 7, 400))
    model = GDLogisticRegression(alpha=0.7, l1_ratio=1).fit(X, y)
    assert model.n_iter_ <= 12


@pytest.mark.parametrize("constant", [1.0, 2024.0])
def test_a_constant_among_sparse_columns_does_not_stop_the_lasso(constant):
    is_rare, y = np.arange(30_000) < 69, np.arange(30_000) < 48
    X = np.column_stack((np.full(30_000, constant), is_rare, ~is_rare))
    dense, held = (
        GDLogisticRegression(alpha=0.01, l1_ratio=1).fit(form(X), y).loss_curve_[-1]
        for form in (np.asarray, sparse.csr_array)
    )
    # The rare rows' entropy, and the penalty on a logit that reaches about 15.
    least = -48 * np.log(48 / 69) - 21 * np.log(21 / 69)
    assert_allclose([dense, held], (least + 0.17) / 30_000, rtol=1e-3)


def test_a_lasso_that_float32_leads_nowhere_goes_on_in_float64():
    def spoiled(blocks, diagonal):
        is_float32 = blocks.dtype == np.float32
        return Quadratic(blocks, diagonal * (1e-9 if is_float32 else 1))

    (X, y), model = mixed(9000, 2, (2, 7, 9)), GDLogisticRegression(l1_ratio=1)
    best = model.fit(X, y).loss_curve_[-1]
    with patch.object(working_set, "Quadratic", side_effect=spoiled) as made:
        assert_allclose(model.fit(X, y).loss_curve_[-1], best, rtol=1e-5)
    assert made.call_args_list[0].args[0].dtype == np.float32


@pytest.mark.parametrize(("d", "k", "is_dear"), [(40, 15, True), (5, 3, False)])
def test_a_cut_step_goes_on_to_its_wall_if_estimates_are_dear(d, k, is_dear):
    rng = np.random.default_rng(2)
    X, y = 100 * rng.lognormal(0, 2, (300, d)), rng.integers(k, size=300)
    spy = patch.object(line_search, "_nearer_wall", wraps=line_search._nearer_wall)
    with spy as gone_on:
        GDLogisticRegression().fit(X, y)
    assert gone_on.called == is_dear


def whole_hessian(X, weights):
    """Return the mean loss's, by classes and columns, from a plain loop."""
    X = np.column_stack((X.toarray(), np.ones(X.shape[0])))
    p = softmax(X @ weights.T, axis=1)
    parts = (
        np.kron(np.diag(own) - np.outer(own, own), np.outer(x, x))
        for own, x in zip(p, X, strict=True)
    )
    return (sum(parts) / len(X)).reshape(2 * weights.shape)


@pytest.fixture
def estimated():
    X, y = mixed(50, 3, levels=(2, 2, 3))
    problem = make_objective(X, y, 3, np.ones(50), 1, True)
    weights = np.random.default_rng(0).normal(size=(3, 16))
    curvature = Curvature(problem.link, weights, None, 0.0, np.float64)
    return problem.data, curvature, whole_hessian(X, weights)


@pytest.mark.parametrize("most_unpacked", [0, 10**6])
@pytest.mark.parametrize("fraction", [1, 0.9999])
def test_each_class_gets_its_own_block(estimated, most_unpacked, fraction):
    (data, curvature, whole), columns = estimated, np.array([1, 4, 9])
    sampling = Sampling(False, fraction, 1, columns, np.zeros(3), None, np.float64)
    with (
        patch.object(blocks, "UNPACKED_ENTRIES", most_unpacked),
        patch.object(moments, "draw", lambda s, *_: (np.arange(50), s)),
    ):
        found = data.sampled_moments(curvature, sampling).second
    for c, block in enumerate(found):
        assert_allclose(block, whole[c, :, c][np.ix_(columns, columns)])


def test_moving_all_classes_alike_magnifies_no_rounding():
    X, y = mixed(50, 3, levels=(2, 2, 3))
    problem, weights = make_objective(X, y, 3, np.ones(50), 1, True), np.zeros((3, 16))
    products = whole_hessian(X, weights).reshape(48, 48)
    gradient = problem.evaluate(weights)[1]
    ridge = np.diag(np.tile(np.append(np.full(15, 1 / 50), 0), 3))
    newton = np.linalg.pinv(products + ridge, 1e-10) @ gradient.ravel()
    inverse = Joint(problem, products, np.zeros(15))
    assert_allclose(inverse(gradient).ravel(), newton, atol=1e-10)
    assert np.abs(inverse._block.solve(np.ones((1, 48)))).max() < 1e3


@pytest.mark.parametrize("band", [7, 512])
def test_a_matrix_over_all_classes_is_the_same_in_any_bands(estimated, band):
    data, curvature, whole = estimated
    sampling = Sampling(False, 1, 1, slice(None), np.zeros(15), None, np.float64)
    with patch.object(moments, "JOINT_BAND", band):
        found = data.joint_moments(curvature, sampling, [np.arange(15)] * 3)
    assert_allclose(found, whole.reshape(48, 48), atol=1e-14)
