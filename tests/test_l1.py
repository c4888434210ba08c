"""L1 and elastic net."""

import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import (
    TROUBLES,
    hard_problems,
    lasso_optimum,
    objective,
    seeds,
    steepest_slope,
    table,
    weights_of,
)
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import sklearn_catlr
from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV
from sklearn_catlr._engine import ladder, plan
from sklearn_catlr._engine.data import packed
from sklearn_catlr._engine.hessian import working_set
from sklearn_catlr._engine.hessian.working_set import WorkingSet
from sklearn_catlr._engine.penalty import ElasticNet
from sklearn_catlr.io import load_model, save_model


def assert_optimal(model, X, y, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    problem = (
        weights_of(model),
        X.astype(float),
        y,
        weights,
        model._alpha(),
        model.l1_ratio,
    )
    assert objective(*problem) <= lasso_optimum(*problem) * (1 + 1e-6) + 2e-15
    return steepest_slope(*problem)


@pytest.mark.parametrize(
    ("troubles", "most_warned"),
    [([each for each in TROUBLES if each != "outlier"], 0.01), (["outlier"], 0.05)],
)
def test_it_reaches_the_optimum_or_warns_and_seldom_warns(troubles, most_warned):
    warned = []

    @settings(max_examples=25 * len(troubles) + 25)
    @given(hard_problems(troubles), st.sampled_from([1, 1, 0.5, 0.05]))
    def check(problem, l1_ratio):
        X, y, weights, alpha = problem
        model = GDLogisticRegression("auto", 300, alpha=alpha, l1_ratio=l1_ratio)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            model.fit(X, y, weights)
        warned.append(bool(caught))
        if not caught:
            slope = assert_optimal(model, X, y, weights)
            assert l1_ratio < 1 or slope < 0.01

    check()
    assert np.mean(warned) < most_warned


# scikit-learn 1.10 renames it, and 1.9 has no other name.
@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize("intercept", [True, False])
def test_it_has_scikit_learns_weights_and_zeros(k, l1_ratio, intercept):
    X, y = table(150, 20, k)
    options = {
        "l1_ratio": l1_ratio,
        "fit_intercept": intercept,
        "class_weight": "balanced",
    }
    peer = LogisticRegression(
        C=1 / 8, solver="saga", tol=1e-10, max_iter=9999, **options
    )
    model = GDLogisticRegression(alpha=8, **options).fit(X, y)
    assert_allclose(weights_of(model), weights_of(peer.fit(X, y)), atol=1e-5)
    assert_array_equal(model.coef_ == 0, peer.coef_ == 0)
    assert 0 < np.mean(model.coef_ == 0) < 1


FORMS = {
    "dense": np.asarray,
    "float32": lambda X: X.astype(np.float32),
    "sparse": sparse.csr_array,
    "dask": lambda X: da.from_array(X, chunks=(len(X) // 2, -1)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(3000, 120, 2), (1500, 50, 4), (80, 400, 2)])
def test_every_form_of_larger_data(form, shape):
    X, y = table(*shape)
    X = np.round(8 * X + 4 * X[:, :1]).clip(0) / 8  # correlated, and half zeros
    with patch.object(plan, "prefers_dense", lambda job: False):
        model = GDLogisticRegression(alpha=3, l1_ratio=0.9).fit(FORMS[form](X), y)
    assert assert_optimal(model, X, y) < 0.01
    assert (model.coef_ == 0).any()
    assert model.n_iter_ < 40


@pytest.mark.parametrize("k", [2, 4])
def test_weights_beyond_the_hessians_memory_get_a_diagonal(k):
    X, y = table(500, 60, k)
    with patch.object(ladder, "HESSIAN_BYTES", 8 * 20**2 * k):
        assert_optimal(GDLogisticRegression(l1_ratio=1).fit(X, y), X, y)


def test_collinear_columns_keep_a_joint_hessian_that_fits_only_in_float32():
    X, y = make_classification(600, 200, n_informative=30, n_classes=5, random_state=0)
    with patch.object(ladder, "HESSIAN_BYTES", 4 * 900**2):
        model = GDLogisticRegression(l1_ratio=1).fit(X, y)
    assert model.n_iter_ < 50
    assert steepest_slope(weights_of(model), X, y, np.ones(len(y)), 1, 1) < 1e-3


def test_many_correlated_classes_take_few_steps():
    model = GDLogisticRegression(l1_ratio=1).fit(*load_digits(return_X_y=True))
    assert model.n_iter_ < 50


def test_families_of_classes_on_tall_rows_take_few_steps():
    rng, y = np.random.default_rng(0), np.arange(12_000) % 9
    centres = rng.normal(size=(3, 20))[y // 3] + 0.6 * rng.normal(size=(9, 20))[y]
    X = centres + rng.normal(size=centres.shape)
    model = GDLogisticRegression(l1_ratio=1).fit(X, y)
    assert model.n_iter_ < 45  # 105 if the Hessian never draws more rows
    assert steepest_slope(weights_of(model), X, y, np.ones(len(y)), 1, 1) < 1e-3


def test_classes_are_coupled_before_their_own_blocks_have_crawled_for_long():
    X, y = load_digits(return_X_y=True)
    model = GDLogisticRegression(alpha=10, l1_ratio=1).fit(X, y)
    assert model.n_iter_ < 30
    assert steepest_slope(weights_of(model), X, y, np.ones(len(y)), 10, 1) < 1e-3


def test_the_working_set_closes_in_on_the_weights_that_are_not_zero():
    X, y = load_digits(return_X_y=True)
    model = GDLogisticRegression(alpha=10, l1_ratio=1, warm_start=True).fit(X, y)
    with patch.object(working_set, "Quadratic", wraps=working_set.Quadratic) as made:
        model.fit(X, y)  # which makes a set at the optimum
    _, last_diagonal = made.call_args.args
    assert last_diagonal.size < 1.15 * np.count_nonzero(weights_of(model))


@given(seeds, st.integers(3, 8), st.sampled_from([1, 0.9, 0.1]))
def test_the_shift_of_all_classes_is_the_cheapest(seed, k, l1_ratio):
    rng = np.random.default_rng(seed)
    w = (rng.normal(size=(k, 20)) + 1) * (rng.random((k, 20)) < 0.7)
    shift = ElasticNet(np.ones(1), l1_ratio, k).common_shift(w)

    def paid(shift):
        moved = w - shift
        return (l1_ratio * np.abs(moved) + (1 - l1_ratio) * moved**2 / 2).sum(axis=-2)

    tried = paid(np.linspace(-4, 5, 901)[:, None, None])
    assert (paid(shift) <= tried.min(axis=0) + 1e-12).all()


def test_a_few_classes_on_tall_sparse_rows_take_few_steps():
    rng = np.random.default_rng(0)
    words = (3000 * rng.random(200_000) ** 3).astype(int)
    X = sparse.csr_array((np.ones(len(words)), words, range(0, len(words) + 1, 10)))
    Z = X @ rng.normal(size=(X.shape[1], 3))
    y = (Z + rng.gumbel(size=Z.shape)).argmax(axis=1)
    assert GDLogisticRegression(l1_ratio=1).fit(X, y).n_iter_ < 60  # 101 with no shift


def test_a_small_weight_that_an_outlier_has_left_behind_is_still_shrunk():
    rng, y = np.random.default_rng(276), np.array([0, 1, 2, *[0] * 1998, 2])
    X, weights = rng.normal(size=(2002, 2)), 10 ** rng.uniform(-2, 2, 2002)
    X[-1, 0] = 1e7
    with patch.object(plan, "SMALL_STEP_WORK", 0):
        model = GDLogisticRegression(l1_ratio=1).fit(X, y, weights)
    assert_optimal(model, X, y, weights)


@pytest.mark.parametrize("gain", [0, np.inf], ids=["floats", "bytes"])
def test_wide_rows_with_few_weights(gain):
    X, y = table(60, 3000)
    X = (128 + 40 * X).clip(0, 255).round() / 255
    with (
        patch.object(plan, "packing_gain", lambda *_: gain),
        patch.object(packed._Loading, "lost_work", 0),
    ):
        model = GDLogisticRegression(alpha=0.5, l1_ratio=1).fit(X, y)
    assert 0 < np.count_nonzero(model.coef_) < 100
    assert steepest_slope(weights_of(model), X, y, np.ones(60), 0.5, 1) < 1e-3


@pytest.mark.parametrize("trouble", ["tiny", "offset"])
def test_sparse_columns_whose_variance_float32_would_lose(trouble):
    rng = np.random.default_rng(0)
    X = sparse.random_array((6000, 4000), density=0.01, rng=rng).tocsr()
    y, unit = X @ rng.normal(size=4000) + rng.normal(size=6000) > 0, 1e-24
    if trouble == "offset":
        X, unit = sparse.hstack((X, 1e5 + rng.normal(size=(6000, 1)))).tocsr(), 1
    model = GDLogisticRegression(alpha=unit, l1_ratio=1, num_iterations=45)
    assert model.fit(X * unit, y).n_iter_ < 45


def test_a_class_with_no_weight_leaves_the_others_zeros():
    X, y = table(300, 20, 4)
    model = GDLogisticRegression(alpha=5, l1_ratio=1).fit(X + 1e4, y, y != 3)
    dropped = GDLogisticRegression(alpha=5, l1_ratio=1).fit(X[y != 3] + 1e4, y[y != 3])
    assert_allclose(model.coef_[:3], dropped.coef_, rtol=1e-3)  # zeros must be exact
    assert not model.predict_proba(np.vstack((X + 1e4, X - 1e6)))[:, 3].any()


def test_nearly_equal_columns_in_the_millions_do_not_make_it_crawl():
    X, y = table(200, 12, 4)
    X = 100 * X + 1e7 * np.random.default_rng(0).random((200, 1))
    assert GDLogisticRegression(alpha=1000, l1_ratio=1).fit(X, y).n_iter_ < 30


@pytest.mark.parametrize(
    "lasso",
    [GDLogisticRegression(alpha=3, l1_ratio=1), GDLogisticRegressionCV(l1_ratios=[1])],
)
def test_select_from_model_keeps_the_columns_that_the_lasso_uses(lasso):
    selector = SelectFromModel(lasso).fit(*table(300, 40))
    assert_array_equal(selector.get_support(), selector.estimator_.coef_[0] != 0)


def test_a_start_at_the_optimum_ends_at_once():
    model = GDLogisticRegression(alpha=1000, l1_ratio=1)
    assert model.fit(*load_iris(return_X_y=True)).n_iter_ == 1


def test_warm_starts_pass_between_penalties():
    X, y = table(200, 30, 3)
    model = GDLogisticRegression(warm_start=True).fit(X, y)
    assert_optimal(model.set_params(l1_ratio=1, alpha=5).fit(X, y), X, y)
    assert model.fit(X, y).n_iter_ <= 2
    assert not model.set_params(alpha=1e4).fit(X, y).coef_.any()


def test_a_stream_nears_the_optimum_with_exact_zeros():
    X, y = table(2000, 4)
    X = np.hstack((X, np.random.default_rng(1).normal(size=(2000, 30)))) + 5
    best, stream = (GDLogisticRegression(alpha=60, l1_ratio=1) for _ in range(2))
    for _ in range(300):
        stream.alpha = 60 * (
            getattr(stream, "n_iter_", 0) + 1
        )  # each batch is all of X
        stream.partial_fit(X, y, [0, 1])
    assert_allclose(stream.coef_, best.fit(X, y).coef_, atol=0.01)
    assert_array_equal(stream.coef_ == 0, best.coef_ == 0)


def test_a_model_file_keeps_it(tmp_path):
    model = GDLogisticRegression(alpha=5, l1_ratio=0.7).fit(*table())
    save_model(tmp_path / "model.h5", model)
    loaded = load_model(tmp_path / "model.h5")[-1]
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.coef_, model.coef_)


@pytest.mark.parametrize("l1_ratio", [-0.1, 1.1, None, "l1"])
def test_a_bad_ratio_is_refused(l1_ratio):
    with pytest.raises((ValueError, TypeError), match="l1_ratio must be"):
        GDLogisticRegression(l1_ratio=l1_ratio).fit(*table())


@pytest.mark.parametrize("k", [2, 3])
def test_the_search_goes_down_from_where_every_weight_is_zero(k):
    X, y = table(200, 3, k)
    X = np.hstack((X, np.random.default_rng(1).normal(size=(200, 60)))) + 3
    search = GDLogisticRegressionCV(l1_ratios=[0, 1]).fit(X, y)
    results = search.cv_results_
    alphas = results["param_alpha"][results["param_l1_ratio"] == 1]
    first, second = (GDLogisticRegression(alpha=a, l1_ratio=1) for a in alphas[:2])
    assert not first.fit(X, y).coef_.any()
    assert second.fit(X, y).coef_.any()
    assert search.best_params_["l1_ratio"] == 1
    assert alphas.min() < search.best_params_["alpha"] < alphas.max()


@pytest.mark.parametrize("shape", [(4000, 150), (120, 3000)])
def test_folds_that_share_a_working_set_reach_their_own_optima(shape):
    (X, y), alphas = table(*shape), [8, 4, 2]
    options = {"scoring": "neg_log_loss", "cv": 3}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The best alpha")
        search = GDLogisticRegressionCV(alphas=alphas, l1_ratios=[1], **options)
        search.fit(X, y)
    alone = GridSearchCV(GDLogisticRegression(l1_ratio=1), {"alpha": alphas}, **options)
    scores = [each.cv_results_["mean_test_score"] for each in (search, alone.fit(X, y))]
    assert_allclose(*scores, rtol=1e-4)


def test_a_path_estimates_fewer_hessians_than_it_makes_fits():
    with patch.object(
        WorkingSet, "refresh", autospec=True, side_effect=WorkingSet.refresh
    ) as refresh:
        search = GDLogisticRegressionCV(l1_ratios=[1]).fit(*table(4000, 150))
    assert refresh.call_count < search.n_splits_ * len(search.cv_results_["params"])


def test_a_weight_outside_the_working_set_is_soon_let_in():
    """The last column pulls only once the first, which is mostly it, has a weight."""
    rng = np.random.default_rng(0)
    signal, X = rng.normal(size=3000), rng.normal(size=(3000, 400))
    X[:, 0] = signal + X[:, -1]
    y = (signal + rng.logistic(size=3000) > 0).astype(int)
    model = GDLogisticRegression(alpha=120, l1_ratio=1).fit(X, y)
    assert np.flatnonzero(model.coef_).tolist() == [0, 399]
    assert model.n_iter_ <= 6


SCRIPT = """
import pickle, sys
from sklearn.datasets import load_iris
from sklearn_catlr import *
X, y = load_iris(return_X_y=True)
GDLogisticRegression().fit(X, y).predict(X)
GDLogisticRegression(0.01, 50, alpha=1, l1_ratio=1).fit(X, y).predict(X)
assert "numba" not in sys.modules
print(GDLogisticRegression(l1_ratio=1).fit(X, y).score(X, y))
"""


def test_numba_is_loaded_late_and_needs_nowhere_to_write(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = Path(sklearn_catlr.__file__).parent
    shutil.copytree(package, tmp_path / "sklearn_catlr", ignore=ignored)
    # A file in a folder's place stops even root from writing there.
    blocked = tmp_path / "sklearn_catlr" / "_engine" / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    command = [sys.executable, "-W", "error", "-c", SCRIPT]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | homes)
    assert float(printed) > 0.95


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("k", [2, 3, 5])
def test_classes_with_next_to_no_weight(k, l1_ratio):
    for seed in range(5):
        X, y = table(50, 2, k, seed)
        model = GDLogisticRegression(l1_ratio=l1_ratio).fit(
            20 * X, y, np.where(y, 1e-4, 1e3)
        )
        assert not model.predict(20 * X).any()
