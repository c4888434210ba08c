"""Fits, searches and predictions on a device, against references."""

import warnings
from unittest.mock import patch

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from on_devices import NO_FLOAT64, SECOND, on_second, read
from reference import (
    hard_problems,
    lasso_optimum,
    objective,
    optimum,
    plain_loop,
    table,
)
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from test_fixed_rate import peak_memory

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV
from sklearn_catlr._engine import plan
from sklearn_catlr._support.devices import Device

pytestmark = pytest.mark.usefixtures("dispatching")


def weights_on(model, like=None):
    parts = read(model.coef_, like), read(model.intercept_, like)
    return np.column_stack(parts).astype(float)


def gap(model, X, y, weights):
    problem = weights_on(model), X.astype(float), y, weights, model._alpha()
    if model.l1_ratio:
        problem += (model.l1_ratio,)
    best = (lasso_optimum if model.l1_ratio else optimum)(*problem)
    return objective(*problem) - best, best


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_a_fixed_rate_gives_the_plain_loops_iterates(put, k, l1_ratio):
    (X, y), weights = table(901, 50, k), np.arange(901) % 3
    model = GDLogisticRegression(0.1, 15, alpha=30, l1_ratio=l1_ratio)
    model.fit(put(X), put(y), put(weights))
    expected, costs = plain_loop(X, y, 0.1, 15, weights, 30, l1_ratio=l1_ratio)
    assert_allclose(weights_on(model, put(X)), expected, atol=1e-12)
    assert_allclose(read(model.loss_curve_, put(X)), costs, rtol=1e-12)


@pytest.mark.parametrize(
    ("shape", "l1_ratio", "dtype"),
    [
        ((200, 6, 2), 0, "float64"),
        ((200, 6, 4), 1, "float64"),
        ((40, 700, 3), 0, "float64"),
        ((3000, 40, 2), 1, "float32"),
        ((3000, 30, 6), 0, "float32"),
        ((1500, 30, 4), 0.5, "float64"),
        ((600, 4, 60), 0, "uint8"),
    ],
)
def test_automatic_fits_reach_the_optimum(put, shape, l1_ratio, dtype):
    X, y = table(*shape)
    X, weights = (40 + 5 * X + 4 * X[:, :1]).astype(dtype), np.arange(len(y)) % 3 + 0.5
    model = GDLogisticRegression(alpha=20, l1_ratio=l1_ratio)
    excess, best = gap(model.fit(put(X), y, weights), X, y, weights)
    assert excess < 1e-6 * best
    with patch.object(plan, "LARGEST_BASIS", 0):
        in_numpy = clone(model).fit(X, y, weights)
    assert model.n_iter_ <= 1.5 * in_numpy.n_iter_ + 3
    assert read(model.coef_).dtype == in_numpy.coef_.dtype


@pytest.mark.parametrize(
    ("device", "dtype", "reach", "most_warned"),
    [(SECOND, "float64", 1e-15, 0.1), (NO_FLOAT64, "float32", 1e-8, 0.6)],
)
def test_hard_problems_reach_what_the_device_allows_or_warn(
    device, dtype, reach, most_warned
):
    warned = []

    @settings(max_examples=25)
    @given(hard_problems(), st.sampled_from([0, 0, 1]))
    def check(problem, l1_ratio):
        X, y, weights, alpha = problem
        X = X.astype(dtype)
        model = GDLogisticRegression("auto", 100, alpha=alpha, l1_ratio=l1_ratio)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            model.fit(strict.asarray(X, device=device), y, weights)
        warned.append(bool(caught))
        if caught:
            message = str(caught[0].message)
            is_to_blame = device == NO_FLOAT64 and "Rounding" in message
            assert ("no float64" in message) == is_to_blame
        else:
            excess, best = gap(model, X, y, weights)
            assert excess <= 2e-6 * best + 2 * reach

    check()
    assert np.mean(warned) < most_warned


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_float32_alone_is_enough_for_ordinary_problems(load):
    X, y = load(return_X_y=True)
    X = X.astype(np.float32)
    model = GDLogisticRegression().fit(strict.asarray(X, device=NO_FLOAT64), y)
    excess, best = gap(model, X, y, np.ones(len(y)))
    assert excess < 1e-6 * best


def test_a_device_with_no_float64_says_when_that_is_too_little():
    X, y = table(300, 5)
    X = strict.asarray((X + 1e5).astype(np.float32), device=NO_FLOAT64)
    with pytest.warns(ConvergenceWarning, match="no float64"):
        GDLogisticRegression(num_iterations=200).fit(X, y)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    "names", [np.array([7, 8, 9]), np.array(["ant", "bee", "cat"])]
)
def test_answers_are_where_x_is_and_text_stays_in_numpy(put, k, names):
    X, y = table(80, 4, k)
    model = GDLogisticRegression(class_weight="balanced")
    in_numpy, rows = clone(model).fit(X, names[y]), put(X)
    model.fit(rows, names[y])
    for method in ("decision_function", "predict_proba", "predict_log_proba"):
        expected = getattr(in_numpy, method)(X)
        assert_allclose(read(getattr(model, method)(rows), rows), expected, atol=1e-5)
    labels = model.predict(rows)
    labels = labels if names.dtype.kind == "U" else read(labels, rows)
    assert_array_equal(labels, in_numpy.predict(X), strict=True)
    weights = np.arange(80.0)
    assert model.score(rows, names[y], put(weights)) == pytest.approx(
        in_numpy.score(X, names[y], weights)
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1_ratios": [1]},
        {"learning_rates": [0.01, 0.1], "num_iterations": [5, 20]},
        {"scoring": ["roc_auc_ovr", "f1_macro"]},
    ],
)
def test_the_search_scores_as_in_numpy(put, options):
    (X, y), search = table(90, 3, 3), GDLogisticRegressionCV(cv=2, **options)
    expected = clone(search).fit(X, y, 1.0 + y)
    search.fit(put(X), put(y), put(1.0 + y))
    assert search.best_params_ == expected.best_params_
    assert search.best_score_ == pytest.approx(expected.best_score_, rel=1e-3)
    assert_allclose(read(search.coef_, put(X)), expected.coef_, atol=1e-4)


def test_streams_and_warm_starts_go_on_from_the_devices_weights(put):
    (X, y), weights = table(100, 4, 3), np.arange(100) % 3
    model, in_numpy = (GDLogisticRegression(warm_start=True) for _ in range(2))
    for _ in range(3):
        model.partial_fit(put(X), put(y), put(np.arange(3)), weights)
        in_numpy.partial_fit(X, y, range(3), weights)
    assert_allclose(read(model.coef_, put(X)), in_numpy.coef_)
    assert model.fit(put(X), y).fit(put(X), y).n_iter_ <= 2


def test_warnings_and_errors_are_those_of_numpy(put):
    X, y = table(10, 30)
    with pytest.warns(ConvergenceWarning, match="classes separate"):
        GDLogisticRegression(alpha=0).fit(put(X), y)
    partly = put(np.array([[0.0], [0], [0], [1], [1]]))
    with pytest.warns(ConvergenceWarning, match="classes separate"):
        GDLogisticRegression(alpha=0).fit(partly, [0, 1, 0, 1, 1])
    with pytest.warns(ConvergenceWarning, match="is safe"):
        GDLogisticRegression(50.0, 20).fit(put(table()[0]), table()[1])
    fitted = GDLogisticRegression().fit(put(X), y)
    X[3, 3] = np.nan
    for model in (GDLogisticRegression(), GDLogisticRegressionCV()):
        with pytest.raises(ValueError, match="contains NaN"):
            model.fit(put(X.copy()), y)
    with pytest.raises(ValueError, match="contains NaN"):
        fitted.predict(put(X))
    with pytest.raises(ValueError, match="expecting 30 features"):
        fitted.predict(put(X[:, :5].copy()))
    with pytest.raises(ValueError, match="2-D array of numbers"):
        fitted.predict(put(X[0]))


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_x_neither_leaves_its_device_nor_is_copied_whole(l1_ratio):
    X, y = table(60_000, 100)
    rows, sizes, fetch = on_second(X.astype(np.float32)), [], Device.fetch

    def counted(device, array):
        sizes.append(array.size)
        return fetch(device, array)

    model = GDLogisticRegression(l1_ratio=l1_ratio)
    model.fit(X[:10_000], y[:10_000])  # or loading Numba might be counted
    with (
        patch.object(Device, "fetch", counted),
        patch.object(plan, "DEVICE_ENTRIES", 1),
    ):
        peak = peak_memory(lambda: model.fit(rows, y).predict_proba(rows))
    assert peak < 0.75 * 4 * X.size
    assert max(sizes) <= 100**2
