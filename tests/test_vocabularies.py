"""Several classes on many columns, most of which are rare or of no use."""

from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import table, weights_of
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import normalize
from test_fixed_rate import peak_memory
from test_l1_models import duality_gap

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV
from sklearn_catlr._engine import plan
from sklearn_catlr._engine.data import gram
from sklearn_catlr._engine.data.blocks import Block, Rows
from sklearn_catlr._engine.data.moments import Curvature
from sklearn_catlr._engine.data.some_columns import SomeColumns
from sklearn_catlr._engine.links import Sigmoid, Softmax
from sklearn_catlr._engine.rules.l1 import choice
from sklearn_catlr._engine.rules.line_search import Point, line_search
from sklearn_catlr._engine.solve import make_objective, reduced_for
from sklearn_catlr._search import paths


def counts(n, d, k, length=30):
    """Return documents of uneven length, in which each class favours some words."""
    rng, y = np.random.default_rng(0), np.arange(n) % k
    rows = np.arange(n).repeat(1 + rng.lognormal(np.log(length), 1, n).astype(int))
    words = (d ** rng.random(len(rows))).astype(int)
    words = (words + 7 * y[rows] * (rng.random(len(rows)) < 0.2)) % d
    return sparse.csr_array((rng.zipf(3, len(rows)) * 1.0, (rows, words)), (n, d)), y


def worst_slope(model, X, y, weights=1):
    """Return the worst failure of the optimality conditions, over ``alpha``."""
    w, alpha, ratio = model.coef_.astype(float), model._alpha(), model.l1_ratio
    errors = softmax(X @ w.T + model.intercept_, axis=1) - np.eye(len(w))[y]
    slopes = (errors.T * weights) @ X / alpha + (1 - ratio) * w
    return np.where(
        w, np.abs(slopes + ratio * np.sign(w)), np.abs(slopes) - ratio
    ).max()


@pytest.fixture
def lists(monkeypatch):
    """The lengths of the shortlists, which here begin at ten columns."""
    monkeypatch.setattr(plan, "first_shortlist", lambda job: 10)
    monkeypatch.setattr(plan, "prefers_dense", lambda job: False)
    spy = patch.object(
        SomeColumns, "__init__", autospec=True, side_effect=SomeColumns.__init__
    )
    with spy as made:
        yield lambda: [len(call.args[2]) for call in made.call_args_list]


FORMS = {
    "sparse": lambda X: X,
    "sparse32": lambda X: X.astype(np.float32),
    "fortran": lambda X: X.toarray("F") + 3,
    "uint8": lambda X: (X.toarray() + 3).clip(0, 255).astype(np.uint8),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("l1_ratio", "intercept"), [(1, True), (0.6, False)])
def test_a_shortlist_grows_until_no_other_column_is_pulled(
    lists, form, l1_ratio, intercept
):
    X, y = counts(150, 600, 4)
    X, weights = FORMS[form](X), np.arange(150) % 3
    model = GDLogisticRegression(alpha=2, l1_ratio=l1_ratio, fit_intercept=intercept)
    model.fit(X, y, weights)
    assert worst_slope(model, X, y, weights) < 0.01
    assert 20 < model.coef_.any(axis=0).sum() <= lists()[-1] < 300
    assert (np.diff(model.loss_curve_) <= 0).all()


def test_a_column_that_is_barely_pulled_joins_the_shortlist(lists):
    y = np.arange(90) % 3
    X = np.eye(90) * np.linspace(1, 1.01, 90)  # each slope begins near 2 / 3
    model = GDLogisticRegression(alpha=0.66, l1_ratio=1, fit_intercept=False).fit(X, y)
    assert lists()[1] == 10
    assert model.coef_.any(axis=0).all()


def test_slopes_outside_the_shortlist_ignore_offsets():
    (X, y), weights = table(40, 30, 3), np.array([[1.0, 2], [0, 0], [-1, -1]])
    offsets = np.r_[0, np.full(29, 100)]
    problems = (
        make_objective(each, y, 3, np.ones(40), 1, True) for each in (X, X + offsets)
    )
    assert_allclose(
        *(p.on_columns(np.arange(1)).steepest_slopes(weights) for p in problems)
    )


def test_a_shortlist_for_two_classes(lists):
    X, y = counts(150, 600, 2)
    assert duality_gap(GDLogisticRegression(l1_ratio=0.5).fit(X, y), X, y) < 1e-6
    assert len(lists()) > 2


def test_a_shortlist_gives_way_to_all_the_columns(lists):
    X, y = table(40, 100, 3)
    model = GDLogisticRegression(l1_ratio=0.01).fit(X, y)
    assert duality_gap(model, X, y) < 1e-6
    assert max(lists()) < model.coef_.any(axis=0).sum()


def test_a_shortlist_with_no_column_worth_a_weight(lists):
    X, y = counts(100, 600, 3)
    model = GDLogisticRegression(alpha=1e6, l1_ratio=1).fit(X, y)
    assert not model.coef_.any()
    assert_allclose(model.predict_proba(X[:1])[0], np.bincount(y) / 100)


def test_nan_is_found_outside_the_shortlist(lists):
    X, y = table(40, 100, 3)
    X[5, 77] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        GDLogisticRegression(alpha=9, l1_ratio=1).fit(X, y)


def test_a_path_on_shortlists_scores_as_lone_fits_do(lists):
    (X, y), alphas = counts(150, 600, 3), [1e4, 5, 0.5]
    options = {"scoring": "neg_log_loss", "cv": 2}
    alone = GridSearchCV(
        GDLogisticRegression(l1_ratio=0.7), {"alpha": alphas}, **options
    )
    search = GDLogisticRegressionCV(alphas=alphas, l1_ratios=[0.7], **options)
    scores = [each.fit(X, y).cv_results_["mean_test_score"] for each in (search, alone)]
    assert_allclose(*scores, rtol=1e-3)


@pytest.mark.filterwarnings("ignore:The best alpha")
@pytest.mark.parametrize(("room", "most_folds"), [(10**7, 4), (2 * 2 * 3 * 600, 2)])
def test_a_lane_holds_only_the_folds_whose_weights_fit(room, most_folds):
    with (
        patch.object(paths, "WEIGHTS_A_LANE", room),
        patch.object(paths, "Lane", wraps=paths.Lane) as lane,
    ):
        GDLogisticRegressionCV(alphas=[9, 1], cv=4).fit(*counts(150, 600, 3))
    assert max(len(call.args[1]) for call in lane.call_args_list) == most_folds


def test_the_lasso_on_a_large_vocabulary_holds_few_copies_of_its_weights():
    X, y = counts(3000, 40_000, 40)
    X = normalize(X + sparse.random_array(X.shape, density=1e-3, rng=0))
    model = GDLogisticRegression(alpha=0.5, l1_ratio=1)
    GDLogisticRegression(l1_ratio=1).fit(*table())  # which loads Numba
    assert peak_memory(lambda: model.fit(X, y)) < 5 * model.coef_.nbytes
    assert worst_slope(model, X, y) < 0.01
    assert model.coef_.any()


@pytest.mark.parametrize("intercept", [True, False])
def test_sweeps_over_several_classes_reach_the_optimum_by_themselves(intercept):
    X, y = counts(300, 2000, 4)
    model = GDLogisticRegression(l1_ratio=0.9, fit_intercept=intercept)
    with (
        patch.object(plan, "prefers_dense", lambda job: False),
        patch.object(choice, "takes_sparse_columns", lambda *_: True),
        patch.object(choice, "takes_all_weights", lambda *_: False),
        patch.object(choice, "leaves_sweeps", lambda *_: False),
    ):
        model.fit(X, y)
    assert duality_gap(model, X, y) < 1e-5
    assert model.n_iter_ < 20


@pytest.mark.parametrize(
    ("shape", "most_steps"),
    [((1500, 20_000), 20), ((3000, 10_000), 70)],  # with no sweeps, 93 and 173
)
def test_a_weak_elastic_net_on_raw_counts_turns_to_sweeps(shape, most_steps):
    X, y = counts(*shape, 2)
    model = GDLogisticRegression(alpha=0.1, l1_ratio=0.5).fit(X, y)
    assert duality_gap(model, X, y) < 1e-5
    assert model.n_iter_ < most_steps


def test_a_weak_lasso_on_raw_counts_takes_few_steps():
    X, y = counts(400, 3000, 8, length=100)
    model = GDLogisticRegression(alpha=0.1, l1_ratio=1).fit(X, y)
    assert worst_slope(model, X, y) < 0.01
    assert model.n_iter_ < 50  # 64 on the working set alone


def test_a_row_that_is_surely_wrong_calls_for_a_step_of_about_its_lag():
    weights = np.array([[30.0, 0], [0, 0], [0, 0]])
    curvature = Curvature(Softmax(3), weights, None, 0.1, float, damps_errors=True)
    by_row = curvature.of(
        Rows(Block(np.ones((1, 1))), np.array([[1]]), np.ones((1, 1)))
    )
    true, other = 1 / by_row[1:, 0]
    assert 30 < true < 40 < 1000 < other


def test_so_does_one_of_two_classes():
    curvature = Curvature(Sigmoid(), np.array([[30.0, 0]]), None, 0.1, float, True)
    rows = Rows(Block(np.ones((2, 1))), np.array([[0.0, 1]]), np.ones((1, 2)))
    wrong, right = 1 / curvature.of(rows)[0]
    assert 30 < wrong < 40 < 1000 < right


def test_two_classes_take_to_sweeps_once_a_step_is_cut():
    X, y = counts(2000, 8000, 2, length=60)
    model = GDLogisticRegression(l1_ratio=1).fit(X, y)
    errors = model.predict_proba(X)[:, 1] - y
    assert np.abs(errors @ X).max() < 1.001
    assert model.n_iter_ < 30  # 107 on the working set alone


def test_a_dear_step_goes_nearly_to_the_row_that_bars_it():
    X, y = np.array([[1.0], [-1], [-1e4]]), np.array([1, 0, 1])
    problem = make_objective(X, y, 2, np.ones(3), 1e-3, False, l1_ratio=1)
    start, direction = Point.at(problem, np.array([[-1.0, 0]])), np.array([[2.0, 0]])
    assert line_search(problem, start, direction).length < 0.2
    assert 0.4 < line_search(problem, start, direction, is_dear=True).length <= 0.5


# scikit-learn 1.10 renames it, and 1.9 has no other name.
@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize(("k", "dtype"), [(2, np.float64), (4, np.float32)])
def test_words_of_one_document_share_a_column_and_keep_their_weights(k, dtype):
    X, y = counts(1200, 60_000, k, length=10)
    X.data[::3] *= -1
    X.data[::7] = 0  # stored zeros, some of which are a row's only lone entries
    problem = make_objective(X, y, k, np.ones(len(y)), 1.0, True)
    assert reduced_for(problem, 1e-6).job.n_features < 0.6 * len(np.unique(X.indices))
    model = GDLogisticRegression(tol=1e-10, warm_start=True).fit(X.astype(dtype), y)
    peer = LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, y)
    assert_allclose(weights_of(model), weights_of(peer), atol=1e-4)
    assert_allclose(model.loss_curve_[-1], model.fit(X, y).loss_curve_[0], rtol=1e-6)


def test_a_lone_value_whose_square_overflows_is_not_dropped():
    X, y = counts(1200, 60_000, 3, length=10)
    X.data[np.argmax(np.bincount(X.indices)[X.indices] == 1)] = 1e160
    with pytest.raises(ValueError, match="overflowed"):
        GDLogisticRegression().fit(X, y)


def test_an_estimate_is_renewed_when_large_rows_have_aged_it():
    rng = np.random.default_rng(2)
    sizes = rng.uniform(0, 30, (240, 5))
    X = np.column_stack([sizes[:, rng.integers(5, size=3)].prod(1) for _ in range(10)])
    logits = (X - X.mean(axis=0)) / X.std(axis=0) @ rng.normal(size=(10, 12))
    y = np.unique(
        (3 * logits + rng.gumbel(size=(240, 12))).argmax(1), return_inverse=True
    )[1]
    model = GDLogisticRegression(alpha=0.1).fit(X, y)
    assert model.n_iter_ < 200


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_products_of_documents_count_common_and_rare_words(dtype):
    X = counts(100, 3000, 2, length=300)[0].astype(dtype)
    with patch.object(gram, "CAST_ENTRIES", 1):  # the common ones take several blocks
        products = gram.gram(X, None)
    assert_allclose(products, X.toarray().astype(float) @ X.toarray().T, rtol=1e-14)


@pytest.mark.parametrize("tol", [1e-3, 1e-6])
def test_very_many_weights_descend_in_float32_and_come_back_whole(tol):
    X, y = counts(1500, 20_000, 5)
    with patch.object(Point, "at", wraps=Point.at) as at:
        model = GDLogisticRegression(tol=tol).fit(X, y)
    types = [call.args[1].dtype for call in at.call_args_list]
    assert types.count(np.float32) > len(types) / 2
    assert (types[-1] == np.float64) == (tol == 1e-6)
    assert duality_gap(model, X, y) < tol
    assert_allclose(weights_of(model).sum(axis=0), 0, atol=1e-14)
