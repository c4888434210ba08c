import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import plain_loop, seeds, table, tables, weights_of
from scipy import sparse
from sklearn.base import clone
from sklearn.callback import ProgressBar
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted
from stopping_callback import StopAtOnce

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV, ImageFlattener

MODELS = [GDLogisticRegression(tol=1e-12), GDLogisticRegression(0.01, 40, alpha=0.5)]
models = st.sampled_from(MODELS).map(clone)
X, y = table()


@given(models, tables, st.floats(0, 1e4))
def test_probabilities_are_finite_and_sum_to_one(model, data, stretch):
    X, y = data
    model.fit(X, y)
    P, logs = model.predict_proba(X * stretch), model.predict_log_proba(X * stretch)
    assert np.isfinite(logs).all()
    assert_allclose(P.sum(axis=1), 1)
    assert_allclose(np.exp(logs), P, atol=1e-12)


@given(models, tables, seeds)
def test_row_order_and_label_names_change_nothing(model, data, seed):
    X, y = data
    rng = np.random.default_rng(seed)
    rows, names = rng.permutation(len(y)), rng.permutation(list("abcde"))[: y.max() + 1]
    other = clone(model).fit(X[rows], names[y[rows]])
    expected = model.fit(X, y).predict_proba(X)[:, np.argsort(names)]
    assert_allclose(other.predict_proba(X), expected, atol=1e-5)


@given(models, tables, seeds, st.sampled_from([None, "balanced"]))
def test_weights_act_as_repeated_or_dropped_rows(model, data, seed, class_weight):
    X, y = data
    counts = np.random.default_rng(seed).integers(0, 4, len(y))
    counts[:2] += 1
    model.set_params(class_weight=class_weight)
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_array_equal(model.fit(X, y, counts).classes_, np.unique(y))
    expected = np.zeros((len(y), y.max() + 1))
    expected[:, repeated.classes_] = repeated.predict_proba(X)
    assert_allclose(model.predict_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.0}])
def test_class_weights_match_scikit_learn(class_weight):
    peer = LogisticRegression(class_weight=class_weight, tol=1e-10).fit(X, y)
    model = GDLogisticRegression(class_weight=class_weight).fit(X, y)
    assert_allclose(weights_of(model), weights_of(peer), atol=1e-5)


@pytest.mark.parametrize(
    "names", [[-1, 1], [1, 2], [False, True], ["a", "b"], [0.0, 3.0]]
)
def test_labels_come_back_as_given(names):
    labels = np.array(names)[y]
    predicted = GDLogisticRegression().fit(X, labels).predict(X)
    assert predicted.dtype == labels.dtype
    assert_array_equal(
        predicted, np.array(names)[GDLogisticRegression().fit(X, y).predict(X)]
    )


def test_a_tie_predicts_the_first_class():
    model = GDLogisticRegression().fit(np.zeros((2, 1)), ["b", "a"])
    assert model.predict([[0]]) == ["a"]


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16])
@pytest.mark.parametrize("shape", [(60, 5), (20, 400)])
def test_other_dtypes_act_as_float64(dtype, shape):
    X, y = table(*shape)
    X = np.rint(127 + 25 * X)
    model = GDLogisticRegression(1e-7, 100)
    assert_array_equal(
        clone(model).fit(X.astype(dtype), y).coef_, model.fit(X, y).coef_
    )


def test_float32_stays_float32():
    X32 = X.astype(np.float32)
    assert GDLogisticRegression().fit(X32, y).predict_proba(X32).dtype == np.float32


def test_dataframe_columns_are_remembered():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = GDLogisticRegression().fit(
        frame, pd.Series(y).astype(str).astype("category")
    )
    assert list(model.feature_names_in_) == list("abcde")
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("edcba")])


def spoiled(value):
    bad = X.copy()
    bad[3, 2] = value
    return bad


@pytest.mark.parametrize("model", [*MODELS, GDLogisticRegression(0.01, 5000)])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((spoiled(np.nan), y), "NaN"),
        ((spoiled(np.inf), y), "infinity"),
        ((sparse.csr_array(spoiled(np.nan)), y), "NaN"),
        ((np.tile(spoiled(np.nan), 50), y), "NaN"),
        ((X * 1e300, y), "overflow"),
        ((X[:0], y[:0]), "0 sample"),
        ((X, 0 * y), "one class"),
        ((X, X[:, 0]), "continuous"),
        ((X, np.where(y, "a", None)), "missing"),
        ((X, y, -np.ones(60)), "weights"),
        ((X, y, np.zeros(60)), "zero"),
        ((X.T, y[None]), r"y\.ravel\(\), and X\.T"),
        ((X.T, y), r"X\.T"),
        ((X, np.eye(2)[y]), "argmax"),
        ((X.reshape(60, 5, 1, 1), y), "ImageFlattener"),
        ((["a.jpg", "b.jpg"], [0, 1]), "ImageFlattener"),
    ],
)
def test_bad_data_is_refused_and_leaves_no_trace(model, arguments, message):
    fresh, fitted = clone(model), clone(model).fit(X[:, :2], y + 5)
    before = fitted.predict(X[:, :2])
    for each in (fresh, fitted):
        with pytest.raises(ValueError, match=message):
            each.fit(*arguments)
    with pytest.raises(NotFittedError):
        check_is_fitted(fresh)
    assert_array_equal(fitted.predict(X[:, :2]), before)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            ("learning_rate", rate)
            for rate in (0, -1, np.nan, np.inf, True, "fast", None)
        ),
        *(("num_iterations", count) for count in (0, 1.5, True)),
        ("alpha", -1),
        ("tol", np.nan),
        ("fit_intercept", "no"),
        ("class_weight", "even"),
        ("class_weight", pd.Series([1, 2])),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        GDLogisticRegression(**{name: value}).fit(X, y)


def test_warm_start_refuses_other_classes():
    with pytest.raises(ValueError, match="earlier classes"):
        GDLogisticRegression(warm_start=True).fit(X, y).fit(X, y + 1)


def test_verbose_prints_every_hundredth_cost(capsys):
    curve = GDLogisticRegression(0.1, 201, verbose=1).fit(X, y).loss_curve_
    expected = [f"Cost after iteration {i}: {curve[i]:.6f}" for i in (0, 100, 200)]
    assert capsys.readouterr().out.splitlines() == expected


@pytest.mark.parametrize("model", [*MODELS, GDLogisticRegressionCV(cv=2)])
def test_a_progress_bar_follows_a_pipeline(model, capsys):
    pipeline = make_pipeline(ImageFlattener(), clone(model))
    pipeline.set_callbacks(ProgressBar(max_propagation_depth=2)).fit(X, y)
    lines = [line for line in capsys.readouterr().out.splitlines() if "GDLog" in line]
    assert "100%" in lines[-1]


def test_sample_weight_is_routed():
    weights = np.arange(60.0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = GDLogisticRegression().set_fit_request(sample_weight=True)
        make_pipeline(ImageFlattener(), model).fit(X, y, sample_weight=weights)
    assert_allclose(model.coef_, GDLogisticRegression().fit(X, y, weights).coef_)


def test_weights_may_be_set_by_hand():
    model = GDLogisticRegression(0.1, 5, warm_start=True)
    model.coef_, model.intercept_, model.classes_ = np.ones((1, 5)), 0.5, np.arange(2)
    assert_allclose(model.decision_function(X), X.sum(axis=1) + 0.5)
    expected, _ = plain_loop(X, y, 0.1, 5, start=np.array([[1, 1, 1, 1, 1, 0.5]]))
    assert_allclose(weights_of(model.fit(X, y)), expected)


def test_partial_fit_at_a_fixed_rate_takes_textbook_steps():
    model = GDLogisticRegression(0.3)
    for _ in range(4):
        model.partial_fit(X, y, classes=[0, 1])
    expected, costs = plain_loop(X, y, 0.3, 4)
    assert_allclose(weights_of(model), expected)
    assert_allclose(model.loss_curve_, costs)


def streamed(model, X, y, convert=np.asarray):
    rng = np.random.default_rng(0)
    for _ in range(5):
        for batch in np.array_split(rng.permutation(1400), 22):
            model.partial_fit(convert(X[batch]), y[batch], classes=np.unique(y))
    return model.score(X[1400:], y[1400:])


def test_partial_fit_matches_sgd_whatever_the_scale():
    X, y = load_digits(return_X_y=True)
    score = streamed(GDLogisticRegression(alpha=0), X / 16, y)
    assert score >= streamed(SGDClassifier("log_loss", random_state=0), X / 16, y)
    assert streamed(GDLogisticRegression(alpha=0), X * 1000 + 1e4, y) == score
    assert streamed(GDLogisticRegression(alpha=0), X, y, sparse.csr_array) == score


def test_empty_columns_do_not_slow_a_stream():
    X, y = load_digits(return_X_y=True)
    models = GDLogisticRegression(), GDLogisticRegression()
    for model, n_empty in zip(models, (500, 5000), strict=True):
        streamed(model, np.pad(X, ((0, 0), (0, n_empty))), y, sparse.csr_array)
    assert_allclose(models[1].loss_curve_, models[0].loss_curve_)


@pytest.mark.parametrize("seed", range(3))
def test_a_clock_does_not_run_away_with_a_stream(seed):
    X, y = table(500, 10, 2, seed)
    clock = 1.7e9 + np.random.default_rng(seed).exponential(60, 500).cumsum()
    X, model = np.column_stack((X, clock)), GDLogisticRegression()
    for row in range(500):
        model.partial_fit(X[[row]], y[[row]], classes=[0, 1])
    assert model.loss_curve_[-200:].mean() < np.log(2)


def test_partial_fit_is_stable_where_the_penalty_dominates():
    model = GDLogisticRegression()
    for row in np.arange(300) % 60:
        model.partial_fit(X[[row]] / 1e4, y[[row]], classes=[0, 1])
    assert np.abs(model.coef_).max() < 0.1


@pytest.mark.parametrize("load", [load_digits, load_breast_cancer])
@pytest.mark.parametrize("size", [2, 32])
def test_partial_fit_after_fit_keeps_what_was_learnt(load, size):
    X, y = load(return_X_y=True)
    model = GDLogisticRegression().fit(X, y)
    before = model.score(X, y)
    assert model.partial_fit(X[:size], y[:size]).score(X, y) > before - 0.01


def test_a_wrong_label_after_fit_takes_only_a_small_step():
    X, y = table(2000, 1)
    model = GDLogisticRegression().fit(X, X[:, 0] > 0.3 - 0.6 * y)
    before = model.coef_.item()
    model.partial_fit([[0.1]], [True]).partial_fit([[2.0]], [False])
    assert model.coef_.item() > 0.95 * before


def test_partial_fit_guards_its_classes_and_its_state():
    model, twin = GDLogisticRegression(), GDLogisticRegression()
    with pytest.raises(ValueError, match="needs classes"):
        model.partial_fit(X, y)
    for each in (model, twin):
        each.partial_fit(X[:1], y[:1], classes=[0, 1])
    with pytest.raises(ValueError, match=r"not in classes: \[2\]"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(spoiled(np.nan), y)
    assert_array_equal(model.partial_fit(X, y).coef_, twin.partial_fit(X, y).coef_)


def test_a_balanced_stream_goes_by_the_labels_so_far():
    rare = np.arange(60) < 6
    model = GDLogisticRegression(0.3, class_weight="balanced")
    model.partial_fit(X, rare, classes=[False, True])
    first, _ = plain_loop(X, 1 * rare, 0.3, 1, np.where(rare, 1 / 6, 1 / 54))
    assert_allclose(weights_of(model), first, atol=1e-15)
    second, _ = plain_loop(
        X, y, 0.3, 1, 1 / (np.bincount(y) + np.array([54, 6]))[y], start=first
    )
    assert_allclose(weights_of(model.partial_fit(X, y)), second)


def test_a_streams_penalty_is_spread_over_all_its_rows():
    model, expected = GDLogisticRegression(0.3, alpha=40), None
    for seen in (1, 2, 3):
        expected, _ = plain_loop(X, y, 0.3, 1, alpha=40 / seen, start=expected)
        assert_allclose(weights_of(model.partial_fit(X, y, [0, 1])), expected)


@pytest.mark.parametrize(("rate", "n_steps"), [(0.1, 100), ("auto", 1)])
def test_a_callback_can_stop_a_fit(rate, n_steps):
    model = GDLogisticRegression(rate).set_callbacks(StopAtOnce())
    assert model.fit(X, y).n_iter_ == n_steps
