"""L1 problems that are too wide for a dense Hessian of the weights in use."""

from unittest.mock import patch

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import lasso_optimum, objective, table, weights_of
from scipy import sparse
from scipy.special import softmax
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder, normalize

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV
from sklearn_catlr._engine import compiled, plan, working_ladder
from sklearn_catlr._engine.hessian import working_set
from sklearn_catlr._engine.hessian.quadratic import Face, Quadratic
from sklearn_catlr._engine.rules.l1 import all_weights, choice, lasso, sparse_columns
from sklearn_catlr._engine.rules.line_search import Point, line_search
from sklearn_catlr._engine.solve import make_objective


def duality_gap(model, X, y):
    """Return a bound on the elastic net's gap, from the dual point of its errors."""
    alpha, ratio, w = model._alpha(), model.l1_ratio, model.coef_.astype(float)
    Z = X @ w.T + model.intercept_
    P = softmax(np.hstack((0 * Z, Z)) if len(w) == 1 else Z, axis=1)
    errors = (P - np.eye(P.shape[1])[y])[:, -len(w) :]
    if model.fit_intercept:
        assert_allclose(errors.mean(axis=0), 0, atol=1e-4)
        errors -= errors.mean(axis=0)
    slopes, ridge = (X.T @ errors).T, alpha * (1 - ratio)
    paid = alpha * ratio * np.abs(w).sum() + ridge * np.sum(w**2) / 2
    beyond = (np.abs(slopes) - alpha * ratio).clip(0)
    gap = paid + np.sum(slopes * w) + np.sum(beyond**2) / ridge / 2
    return gap / (paid - np.log(P[np.arange(len(y)), y]).sum())


def blurred(n, d, k):
    """Return wide rows whose neighbouring columns are alike, as pixels are."""
    X, y = table(n, d + 15, k)
    return sum(X[:, i : i + d] for i in range(16)) / 16 + 0.5, y


@pytest.fixture
def widths():
    """The sizes of the working sets that get a Hessian."""
    with patch.object(working_set, "Quadratic", wraps=working_set.Quadratic) as made:
        yield lambda: [call.args[1].shape[1] for call in made.call_args_list]


FORMS = {
    "dense": np.asarray,
    "float32": np.float32,
    "dask": lambda X: da.from_array(X, chunks=(len(X) // 2, -1)),
}


@pytest.mark.parametrize(
    ("form", "k", "intercept"),
    [("dense", 2, True), ("dense", 4, False), ("float32", 3, True), ("dask", 2, True)],
)
def test_a_net_that_is_nearly_a_ridge_needs_no_wide_block(widths, form, k, intercept):
    X, y = blurred(100, 3000, k)
    model = GDLogisticRegression(l1_ratio=0.02, fit_intercept=intercept)
    assert duality_gap(model.fit(FORMS[form](X), y), X, y) < 1e-6
    assert 0.3 < np.mean(model.coef_ != 0) < 0.9
    assert np.abs(model.coef_[model.coef_ != 0]).min() > 1e-12
    assert max(widths()) < 1000


def test_a_model_in_all_the_weights_that_fails_gives_way(widths):
    X, y = blurred(100, 3000, 2)
    with (
        patch.object(all_weights, "LOST_GAIN", -1),  # so that no round will do
        patch.object(choice, "UNSETTLED_A_PRICE", 0),
    ):
        model = GDLogisticRegression(l1_ratio=0.05).fit(X, y)
    assert duality_gap(model, X, y) < 1e-6
    assert widths()[-1] >= np.count_nonzero(model.coef_)


@pytest.mark.parametrize(("width", "most_steps"), [(300, 50), (560, 120)])
def test_weights_that_outgrow_their_block_do_not_crawl(monkeypatch, width, most_steps):
    """The wider block has room for each class's weights, but not for them all."""
    X, y = table(100, 3000, 3)
    X = X.cumsum(axis=1) / 30
    for module in (working_ladder, working_set):
        monkeypatch.setattr(module, "widest_block", lambda *_, **__: width)
    model = GDLogisticRegression(l1_ratio=0.3, num_iterations=most_steps).fit(X, y)
    assert duality_gap(model, X, y) < 1e-5


def test_an_outlying_row_does_not_send_it_back_to_a_wide_block(widths):
    X, y = table(100, 2500)
    X[0] *= 1e4
    GDLogisticRegression(l1_ratio=0.01, num_iterations=200).fit(X, y)
    assert max(widths()) < 1000


def test_folds_that_share_it_reach_their_own_optima():
    (X, y), alphas = blurred(90, 3000, 2), [1000, 3, 1]
    options = {"scoring": "neg_log_loss", "cv": 2}
    search = GDLogisticRegressionCV(alphas=alphas, l1_ratios=[0.02], **options)
    alone = GridSearchCV(
        GDLogisticRegression(l1_ratio=0.02), {"alpha": alphas}, **options
    )
    with pytest.warns(match="The best alpha"):
        search.fit(X, y)
    scores = [each.cv_results_["mean_test_score"] for each in (search, alone.fit(X, y))]
    assert_allclose(*scores, rtol=1e-3)


def test_a_mean_that_an_outlier_has_let_go_of_hides_no_slope():
    X, y = (
        np.random.default_rng(0).normal(size=(8, 1)),
        np.array([0, *[1] * 4, 0, 0, 0]),
    )
    X[-1] = 974629928.019898
    with (
        patch.object(plan, "SMALL_STEP_WORK", 0),
        patch.object(choice, "DEAR_PRICE", 0),
    ):
        model = GDLogisticRegression(l1_ratio=0.02).fit(X, y)
    problem = weights_of(model), X, y, np.ones(8), 1, 0.02
    assert objective(*problem) < lasso_optimum(*problem) * (1 + 1e-6)


def documents(n, d):
    rng = np.random.default_rng(0)
    words, y = (d * rng.random((n, 40)) ** 4).astype(int), np.arange(n) % 2
    words[:, :2] += y[:, None]
    X = sparse.csr_array((np.ones(words.size), words.ravel(), range(0, 40 * n + 1, 40)))
    X.sum_duplicates()
    return normalize(X), y


@pytest.mark.parametrize("intercept", [True, False])
def test_a_weak_penalty_on_rare_words_takes_few_steps(intercept):
    X, y = documents(1500, 30_000)
    model = GDLogisticRegression(alpha=0.01, l1_ratio=0.99, fit_intercept=intercept)
    assert duality_gap(model.fit(X, y), X, y) < 1e-4
    assert model.n_iter_ < 40


def test_momentum_saves_sweeps_on_columns_that_are_alike():
    X, y = documents(1500, 3000)
    X.data = (6 * X.data) ** 2
    with patch.object(compiled, "sweep_columns", wraps=compiled.sweep_columns) as sweep:
        GDLogisticRegression(alpha=0.03, l1_ratio=0.99).fit(X, y)
    assert 0 < sweep.call_count < 420  # 600 with none


def test_a_weight_passes_quickly_between_columns_that_are_nearly_twins():
    X, y = documents(300, 2000)
    X = sparse.hstack((X, 1.001 * X), "csr")
    with (
        patch.object(plan, "prefers_dense", lambda job: False),
        patch.object(choice, "takes_sparse_columns", lambda *_: True),
        patch.object(choice, "leaves_sweeps", lambda *_: False),
    ):
        model = GDLogisticRegression(alpha=0.5, l1_ratio=1).fit(X, y)
    dearer, cheaper = np.abs(model.coef_).reshape(2, -1).sum(axis=1)
    assert dearer < 0.01 * cheaper
    assert model.n_iter_ < 15


@pytest.mark.parametrize(("width", "n_stops"), [(300, 300), (800, 100)])
def test_newton_stops_at_every_zero_only_on_a_narrow_face(width, n_stops):
    quadratic = Quadratic(np.zeros((1, 0, 0)), np.ones((1, width)))
    face, x = Face(quadratic, np.ones((1, width), bool)), np.ones(width)
    with np.errstate(all="ignore"):  # as in any fit
        end = lasso._follow(face, x, np.linspace(2, 3, width), x > 0, most_stops=100)
    assert np.count_nonzero(end == 0) == n_stops


def test_sweeps_that_crawl_give_few_weights_their_exact_hessian(widths):
    X, y = documents(1500, 3000)
    with (
        patch.object(choice, "takes_sparse_columns", lambda *_: True),
        patch.object(sparse_columns, "CRAWL_ROUNDS", 1),
        patch.object(sparse_columns, "STILL_TO_GAIN", 0),  # so every step uses it up
    ):
        model = GDLogisticRegression(alpha=0.3, l1_ratio=0.9).fit(X, y)
    assert duality_gap(model, X, y) < 1e-5
    assert widths()[-1] >= np.count_nonzero(model.coef_)


def test_only_a_column_that_every_class_has_is_firmed_up():
    columns, hessian = np.array([0, 1, 4, 1, 2, 4]), np.diag([1.0, 4, 9, 16, 25, 36])
    roots = np.sqrt(hessian.diagonal()) * np.isin(columns, (1, 4))
    added = np.outer(roots, roots) * np.equal.outer(columns, columns)
    firmed = hessian.copy()
    working_set._firm_up(firmed, columns, 2)
    firmness = working_set.FIRMNESS * np.finfo(float).eps / 2
    assert_allclose((firmed - hessian) / firmness, added, rtol=1e-3)


def test_a_step_of_any_length_is_cut_to_one_that_descends():
    X, y = table()
    problem = make_objective(X, y, 2, np.ones(len(y)), 1.0, True, l1_ratio=1)
    start = Point.at(problem, problem.zeros())
    found = line_search(problem, start, -1e40 * start.gradient)
    assert found.end.cost < start.cost


def one_hot(n, k, levels):
    rng = np.random.default_rng(0)
    X = OneHotEncoder().fit_transform((levels * rng.random((n, len(levels))) ** 2) // 1)
    return X, (X @ rng.normal(size=(X.shape[1], k)) + rng.gumbel(size=(n, k))).argmax(1)


@pytest.mark.parametrize("k", [2, 4])
def test_every_level_of_a_category_leaves_no_crumbs_of_weight(k):
    X, y = one_hot(300, k, np.array([2, 3, 5, 10]))
    weights = GDLogisticRegression(alpha=0.03, l1_ratio=1).fit(X, y).coef_
    assert np.abs(weights[weights != 0]).min() > 1e-10


def test_many_rows_of_categories_couple_their_classes_soon():
    X, y = one_hot(60_000, 5, np.array([2, 3, 5, 10, 30]))
    assert GDLogisticRegression(l1_ratio=1).fit(X, y).n_iter_ < 45
