import warnings
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import (
    hard_problems,
    objective,
    on_one_thread,
    optimum,
    plain_loop,
    table,
    weights_of,
)
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from sklearn_catlr import GDLogisticRegression
from sklearn_catlr._engine import ladder, plan
from sklearn_catlr._engine.data.blocks import Block, Rows
from sklearn_catlr._engine.data.moments import Curvature
from sklearn_catlr._engine.hessian import estimate
from sklearn_catlr._engine.links import Softmax
from sklearn_catlr._engine.objective import Objective
from sklearn_catlr._engine.rules import stopping
from sklearn_catlr._engine.rules.quasi_newton import QuasiNewton


def assert_optimal(model, X, y, weights=None, alpha=1.0):
    weights = np.ones(len(y)) if weights is None else weights
    problem = weights_of(model), X.astype(float), y, weights, alpha
    assert objective(*problem) <= optimum(*problem) * (1 + 1e-6) + 2e-15


def test_it_reaches_the_optimum_or_warns_and_seldom_warns():
    warned = []

    @settings(max_examples=250)
    @given(hard_problems(), st.sampled_from(["dense", "dense", "sketch", "diagonal"]))
    def check(problem, blocks):
        X, y, weights, alpha = problem
        whole = 4 * X.shape[1] ** 2 * (1 if y.max() == 1 else 3)
        with (
            warnings.catch_warnings(record=True) as caught,
            patch.object(
                ladder, "HESSIAN_BYTES", 1e9 if blocks == "dense" else whole - 1
            ),
            patch.object(estimate, "ladder_for", ladder.ladder_for.__wrapped__),
            patch.object(plan, "prefers_dense", lambda job: False),
        ):
            warnings.simplefilter("always", ConvergenceWarning)
            data = sparse.csr_array(X) if blocks == "diagonal" else X
            model = GDLogisticRegression("auto", 300, alpha=alpha).fit(data, y, weights)
        warned.append(bool(caught))
        if not caught:
            assert_optimal(model, X, y, weights, alpha)

    check()
    assert np.mean(warned) < 0.06


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer, load_digits])
@pytest.mark.parametrize("intercept", [True, False])
def test_unscaled_data_gives_scikit_learns_probabilities(load, intercept):
    X, y = load(return_X_y=True)
    peer = LogisticRegression(
        solver="newton-cholesky", tol=1e-10, fit_intercept=intercept
    )
    with warnings.catch_warnings(action="ignore"):  # its line search ends in rounding
        on_one_thread(peer.fit)(X, y)
    model = GDLogisticRegression(fit_intercept=intercept).fit(X, y)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-4)


AWKWARD = {
    "offset": lambda X: X + 1e6,
    "units": lambda X: X * np.logspace(-6, 6, X.shape[1]),
    "constant": lambda X: np.column_stack((X, np.full(len(X), 7.0), np.zeros(len(X)))),
    "repeated columns": lambda X: np.hstack((X, X)),
    "raw pixels": lambda X: np.rint(127 + 30 * X),
    "repeated rows": lambda X: 255 * X[np.arange(len(X)) // 2],
    "outlier": lambda X: np.where(X.max() == X, 99_999_999, X),
    "float32 with an offset": lambda X: (X + 1e5).astype(np.float32),
    "float32": lambda X: X.astype(np.float32),
}


@pytest.mark.parametrize("change", AWKWARD)
@pytest.mark.parametrize(
    "shape", [(3000, 30, 2), (400, 12, 5), (40, 2500, 2), (30, 100, 3)]
)
def test_awkward_columns_need_no_scaler(change, shape):
    X, y = table(*shape)
    X = AWKWARD[change](X)
    assert_optimal(GDLogisticRegression().fit(X, y), X, y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_unix_times_take_no_more_steps_than_centred_ones(form, n_classes):
    X, y = table(300, 4, n_classes)
    start = np.rint(1e7 * X[:, 0])
    centred = np.column_stack((start, start + np.rint(900 * X[:, 1]), X[:, 2:]))
    times = centred + np.array([1.7e9, 1.7e9, 0, 0])
    expected = GDLogisticRegression().fit(centred, y)
    model = GDLogisticRegression(warm_start=True).fit(form(times), y)
    assert model.n_iter_ < 2 * expected.n_iter_
    assert_allclose(
        model.predict_proba(times), expected.predict_proba(centred), atol=1e-5
    )
    assert model.fit(form(times), y).n_iter_ <= 2


@pytest.mark.parametrize("seed", range(4))
def test_means_that_an_outlier_has_left_hide_no_slope(seed):
    X, y = table(2000, 4, 2, seed)
    X[-1, 0], y[2:] = 1e7, 0
    bound, ratios = QuasiNewton._bound, []

    def compared(rule):
        (weights,), _, (gradient,) = rule._point
        chances = expit(X @ weights[:-1] + weights[-1])
        means = np.average(X, axis=0, weights=chances * (1 - chances))
        slopes = gradient[:-1] - gradient[-1] * means
        if not rule._schedule.is_new:
            ratios.append(bound(rule) / (slopes @ slopes / 2 * len(y)))
        return bound(rule)

    with (
        patch.object(QuasiNewton, "_bound", compared),
        patch.object(plan, "SMALL_STEP_WORK", 0),  # so that estimates grow old
        patch.object(estimate, "ladder_for", ladder.ladder_for.__wrapped__),
    ):
        assert_optimal(GDLogisticRegression().fit(X, y), X, y)
    assert min(ratios) > 0.5


def test_costs_that_float32_rounded_down_do_not_pass_for_a_stall(monkeypatch):
    evaluate = Objective.evaluate

    def rounded_down(objective, weights):
        cost, gradient = evaluate(objective, weights)
        return cost - 1e-3 * (objective.dtype == np.float32), gradient

    monkeypatch.setattr(Objective, "evaluate", rounded_down)
    monkeypatch.setattr(stopping, "IDLE_STEPS", 25)
    X, y = load_digits(return_X_y=True)
    assert_optimal(GDLogisticRegression(tol=1e-10).fit(X, y), X, y)


def test_large_sparse_input():
    X = sparse.random_array((400, 6000), density=0.005, rng=0, format="csr")
    y = np.arange(400) % 3
    assert_optimal(GDLogisticRegression().fit(X, y), X.toarray(), y)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_unsorted_sparse_input_with_duplicates_is_left_as_it_is(dtype):
    columns = np.random.default_rng(0).integers(0, 6000, 12_000 * 60)
    X = sparse.csr_array(
        (np.ones(len(columns), dtype), columns, range(0, len(columns) + 1, 60))
    )
    X.data.flags.writeable = X.indices.flags.writeable = False
    y, tidy = np.arange(12_000) % 2, X.copy()
    tidy.sum_duplicates()
    fits = [GDLogisticRegression().fit(each, y) for each in (X, tidy)]
    assert_allclose(fits[0].loss_curve_[-1], fits[1].loss_curve_[-1], rtol=1e-6)


def test_warm_start_after_a_stream():
    X, y = table(k=3)
    model = GDLogisticRegression(warm_start=True).partial_fit(X, y, range(3))
    assert_optimal(model.fit(X, y), X, y)


def test_real_images(cats):
    X, y = cats[0].images.reshape(209, -1) / 255, cats[0].target
    assert_optimal(GDLogisticRegression().fit(X, y), X, y)


def test_no_penalty_finds_the_optimum_when_there_is_one():
    X, y = table(300, 4, 3)
    X = AWKWARD["constant"](AWKWARD["repeated columns"](X))
    plain = GDLogisticRegression(alpha=0).fit(X, y)
    W, _ = plain_loop(X[:, :4], y, 1.0, 2000)
    assert_allclose(
        plain.predict_proba(X), softmax(X[:, :4] @ W[:, :-1].T + W[:, -1], 1), atol=1e-5
    )


def test_separable_classes_with_no_penalty_warn():
    X, y = table(10, 30)
    with pytest.warns(ConvergenceWarning, match="classes separate"):
        assert GDLogisticRegression(alpha=0).fit(X, y).score(X, y) == 1


def test_the_cap_warns():
    with pytest.warns(ConvergenceWarning, match="all 2 steps"):
        assert GDLogisticRegression("auto", 2).fit(*table()).n_iter_ == 2


@pytest.mark.parametrize("shape", [(200, 8), (20, 300)])
def test_warm_start_resumes_and_survives_a_bad_start(shape):
    X, y = table(*shape)
    model = GDLogisticRegression(warm_start=True).fit(X, y)
    assert model.fit(X, y).n_iter_ <= 2
    model.coef_ *= -1e6
    assert_optimal(model.fit(X, y), X, y)


def test_results_are_deterministic_and_the_loss_falls():
    X, y = table(20_000, 120, 4)
    first, second = (GDLogisticRegression().fit(X, y) for _ in range(2))
    assert_array_equal(first.coef_, second.coef_)
    assert first.loss_curve_[0] == pytest.approx(np.log(4))
    assert (np.diff(first.loss_curve_) <= 1e-12).all()


def test_rounding_in_float32_never_shows_as_a_rise_of_the_loss():
    X, y = table(900, 1500)
    curve = GDLogisticRegression(alpha=0.01).fit(X, y).loss_curve_
    assert (np.diff(curve) <= 0).all()


def test_damping_leaves_every_cluster_of_classes_some_curvature():
    X, y = table(50, 3, 30)
    clusters = (np.arange(30) < 25)[None].astype(float)
    curvature = Curvature(Softmax(30), np.full((30, 4), 1e-3), clusters, 0.1, float)
    by_row = curvature.of(Rows(Block(X), y[None], np.ones((1, 50))))
    assert_allclose(by_row[-1], 25 / 30 * 5 / 30)


def with_codes(n, d, k):
    X, y = table(n, d, k)
    X[np.random.default_rng(0).random(X.shape) < 0.01] = -999_999
    return X, y


def word_counts():
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    rates = rng.lognormal(0, 1.2, (300, 1)) * 30 / np.arange(1, 501)
    return rng.poisson(rates * rng.lognormal(0, 0.2, (3, 500))[y]).astype(float), y


def sparse_pixels():
    X, y = load_digits(return_X_y=True)
    return np.repeat(X[:400], 6, axis=1), y[:400] % 3


@pytest.mark.parametrize(
    ("problem", "form", "most_steps"),
    [
        (lambda: with_codes(300, 20, 5), np.asarray, 150),
        (lambda: with_codes(1500, 60, 5), np.asarray, 200),
        (lambda: table(600, 4, 120), np.asarray, 40),
        (word_counts, sparse.csr_array, 120),
        (sparse_pixels, sparse.csr_array, 120),
    ],
)
@pytest.mark.parametrize("may_be_dense", [True, False])
def test_hard_but_ordinary_problems(problem, form, most_steps, may_be_dense):
    X, y = problem()
    with patch.object(plan, "prefers_dense", lambda job: may_be_dense):
        model = GDLogisticRegression().fit(form(X), y)
    assert model.n_iter_ <= most_steps
    assert_optimal(model, X, y)


@pytest.mark.parametrize("k", [2, 3])
def test_unscaled_photos_with_copies_under_other_labels_take_few_steps(k):
    X, y = table(100, 12_000, k)
    X = (128 + X.cumsum(axis=1)).clip(0, 255).astype(np.uint8)
    X, y = np.vstack((X, X[:10])), np.append(y, (y[:10] + 1) % k)
    model = GDLogisticRegression(num_iterations=120).fit(X, y)
    assert_optimal(model, X.astype(float), y, np.ones(len(y)), 1)


def test_a_descent_that_rounding_keeps_from_settling_leaves_float32(monkeypatch):
    evaluate, rng, n_rough = Objective.evaluate, np.random.default_rng(0), []

    def roughly(objective, weights):
        cost, gradient = evaluate(objective, weights)
        if objective.dtype == np.float32:
            n_rough.append(1)
            gradient += rng.normal(0, 1e-6, gradient.shape)
        return cost, gradient

    monkeypatch.setattr(Objective, "evaluate", roughly)
    X, y = table(20_000, 30, 4)
    model = GDLogisticRegression(alpha=1e-3).fit(X, y)
    assert 0 < len(n_rough) < 19
    assert_optimal(model, X, y, alpha=1e-3)
