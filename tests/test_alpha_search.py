"""The search when it is given no alphas, and its warning when it is given too few."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import table
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    PredefinedSplit,
    TimeSeriesSplit,
    cross_val_score,
    train_test_split,
)
from sklearn.preprocessing import normalize

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV


def normalised_wine():
    X, y = load_wine(return_X_y=True)
    return normalize(X), y


def imbalanced():
    X, y = table(1000, 20)
    keep = (y == 0) | (np.arange(1000) % 20 == 1)
    return X[keep], y[keep]


def held_out_losses(X, y, alphas):
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-8)
    grid = GridSearchCV(peer, {"C": 1 / np.array(alphas)}, scoring="neg_log_loss")
    return -grid.fit(X, y).cv_results_["mean_test_score"]


# scikit-learn 1.10 renames it, and 1.9 has no other name.
@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize(
    "problem",
    [normalised_wine, imbalanced, lambda: load_breast_cancer(return_X_y=True)],
)
def test_it_brackets_the_least_log_loss(problem):
    X, y = problem()
    search = GDLogisticRegressionCV().fit(X, y)
    alphas, best = search.cv_results_["param_alpha"].data, search.best_params_["alpha"]
    assert alphas.max() > best > alphas.min() > best / 100
    assert_allclose(
        -search.cv_results_["mean_test_score"], held_out_losses(X, y, alphas), rtol=5e-3
    )
    wider = held_out_losses(X, y, best * np.logspace(-3, 3, 7))
    assert -search.best_score_ < 1.01 * wider.min()
    assert search.score(X, y) == np.mean(search.predict(X) == y) > 0.9


def test_no_fold_is_flattered_by_anothers_hessian():
    X, y = load_digits(return_X_y=True)
    search = GDLogisticRegressionCV().fit(X, y)
    exact = cross_val_score(search.best_estimator_, X, y, scoring="neg_log_loss")
    assert search.best_score_ == pytest.approx(exact.mean(), rel=3e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("factor", [0.001, 255])
def test_the_units_do_not_matter(form, factor):
    X, y = table(400, 60, 3)
    losses = [
        log_loss(y[200:], search.predict_proba(scaled[200:]))
        for scaled in (X, form(factor * X))
        for search in [GDLogisticRegressionCV().fit(scaled[:200], y[:200])]
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.01)


def beside_large_noise(n_small):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    units = np.repeat([1, 0.01, 1000], [2, n_small, 30])
    X = units * rng.normal(size=(200, len(units)))
    X[:, :2] += 2 * y[:, None]
    return X, y


def between_large_columns():
    """Only the differences between the columns tell anything."""
    X, y = table(200, 2)
    return np.pad(X, ((0, 0), (0, 1))) + np.linspace(0, 1e5, 200)[:, None], y


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize(
    "problem",
    [beside_large_noise(0), beside_large_noise(600), between_large_columns()],
)
def test_large_useless_columns_do_not_hide_small_useful_ones(problem, l1_ratio):
    search = GDLogisticRegressionCV(l1_ratios=[l1_ratio]).fit(*problem)
    untuned = GDLogisticRegression(alpha=5, l1_ratio=l1_ratio)
    scores = cross_val_score(untuned, *problem, scoring="neg_log_loss")
    assert -search.best_score_ < -1.02 * scores.mean() < 0.6


@pytest.mark.parametrize(("n_codes", "seed"), [(1, 2), (2, 10), (4, 16), (4, 27)])
def test_a_few_codes_for_missing_values_do_not_leave_it_at_chance(n_codes, seed):
    X, y = load_iris(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, random_state=seed, stratify=y)
    rng = np.random.default_rng(seed)
    X[rng.integers(len(X), size=n_codes), rng.integers(4, size=n_codes)] = -999
    assert GDLogisticRegressionCV().fit(X, y).score(X_test, y_test) > 0.8


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("weight", [1e-4, 1e4])
def test_alpha_follows_the_units_of_the_sample_weights(weight, l1_ratio):
    X, y = table(200, 40)
    search = GDLogisticRegressionCV(l1_ratios=[l1_ratio])
    expected = weight * search.fit(X, y).cv_results_["param_alpha"]
    search.fit(X, y, np.full(200, weight))
    assert_allclose(search.cv_results_["param_alpha"], expected)


def test_many_copies_of_each_row_give_the_model_of_one():
    X, y, rows = table(40, 4)[0], np.arange(40) % 2, np.arange(40).repeat(3000)
    folds = np.arange(40) % 5
    once = GDLogisticRegressionCV(cv=PredefinedSplit(folds)).fit(X, y)
    often = GDLogisticRegressionCV(cv=PredefinedSplit(folds[rows]))
    often.fit(X[rows], y[rows])
    assert often.best_score_ == pytest.approx(once.best_score_, rel=0.02)


def test_labels_that_are_noise_get_a_strong_penalty():
    X, y = table(100, 200)[0], np.arange(100) % 2
    chances = GDLogisticRegressionCV().fit(X, y).predict_proba(X)
    assert np.abs(chances - 0.5).max() < 0.1


def test_it_ends_on_classes_that_separate_and_on_constant_columns():
    X, y = table(100, 3)
    for rows, accuracy in (
        (X + 50 * y[:, None], 1),
        (0 * X, np.bincount(y).max() / 100),
    ):
        search = GDLogisticRegressionCV().fit(rows, y)
        assert len(search.cv_results_["params"]) < 15
        assert search.score(rows, y) == accuracy


def test_it_ends_though_one_narrow_win_would_gain_for_ever():
    X = np.repeat([-1, 1, 0.05], [10, 9, 1])[:, None]
    search = GDLogisticRegressionCV().fit(X, X[:, 0] > 0)
    assert search.best_params_["alpha"] > 1e-7


def test_a_given_scorer_chooses_among_the_alphas_found():
    search = GDLogisticRegressionCV(scoring="accuracy").fit(*normalised_wine())
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    ("alphas", "beyond"), [([1, 0.1, 0.01], "smaller"), ([1e-7, 1e-8], "larger")]
)
def test_a_winner_on_the_edge_of_a_grid_warns(alphas, beyond):
    search = GDLogisticRegressionCV(alphas=alphas, scoring="neg_log_loss")
    with pytest.warns(UserWarning, match=f"a {beyond} one may be better"):
        search.fit(*normalised_wine())
    search.set_params(alphas=[1e-2, 1e-6, 1e-8]).fit(*normalised_wine())
    assert search.best_params_ == {"alpha": 1e-6}


@pytest.mark.filterwarnings("ignore:Scoring failed", "ignore:Only one|No positive")
@pytest.mark.parametrize(
    ("scoring", "k"),
    [("roc_auc", 2), ("d2_log_loss_score", 2), ("roc_auc_ovr", 3), ("roc_auc_ovo", 3)],
)
def test_a_score_that_needs_an_absent_class_names_it_and_the_fold(scoring, k):
    X, y = table(120, 4, k)
    y[80:] %= k - 1
    search = GDLogisticRegressionCV(alphas=[1], cv=TimeSeriesSplit(2), scoring=scoring)
    with pytest.raises(ValueError, match=f"Fold 1 .* class {k - 1},"):
        search.fit(X, y)


def test_few_rows_a_class_get_advice_on_their_folds():
    X, y = table(30, 4)[0], np.arange(10).repeat(3)
    with pytest.raises(ValueError, match="Set cv=3"):
        GDLogisticRegressionCV().fit(X, y)
    with pytest.warns(UserWarning, match="100% of the held-out rows") as caught:
        GDLogisticRegressionCV(cv=KFold(5)).fit(X, y)
    assert caught[0].filename == __file__


def test_a_large_class_with_no_weight_is_no_fault_of_the_folds():
    X, y = table(100, 4)
    y[:60] = 2
    search = GDLogisticRegressionCV(alphas=[1]).fit(X, y, sample_weight=y < 2)
    alone = GDLogisticRegression().fit(X[60:], y[60:])
    assert (search.predict(X) == alone.predict(X)).all()
