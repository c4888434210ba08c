import pickle
import warnings
from functools import partial
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import seeds, table
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import get_scorer, make_scorer
from sklearn.pipeline import Pipeline

from sklearn_catlr import (
    GDLogisticRegression,
    GDLogisticRegressionCV,
    ImageFlattener,
)
from sklearn_catlr._engine import plan
from sklearn_catlr._search import fits
from sklearn_catlr.io import load_model, save_model, save_onnx

KEYS = ("learning_rate", "num_iterations", "alpha")


def assert_same_search(values, X, y, fit_params=None, atol=1e-10, cv=3, **options):
    shared = {"cv": cv, "scoring": options.pop("scoring", None)}
    shared["refit"] = options.pop("refit", True)
    ours = GDLogisticRegressionCV(*values, **shared, **options)
    options.pop("n_jobs", None)
    l1_ratios = options.pop("l1_ratios", None)
    grid = {key: each for key, each in zip(KEYS, values, strict=True) if each}
    grid |= {"l1_ratio": l1_ratios} if l1_ratios else {}
    peer = ms.GridSearchCV(GDLogisticRegression(**options), grid, **shared)
    for search in (ours, peer):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The best alpha")
            search.fit(X, y, **(fit_params or {}))
    assert list(ours.cv_results_) == [
        key for key in peer.cv_results_ if "time" not in key
    ]
    for key, column in ours.cv_results_.items():
        if key.startswith(("param", "rank")):
            assert list(column) == list(peer.cv_results_[key])
        else:
            assert_allclose(column, peer.cv_results_[key], atol=atol)
    assert ours.best_params_ == peer.best_params_
    assert ours.best_score_ == pytest.approx(peer.best_score_, abs=atol)
    assert_array_equal(ours.coef_, peer.best_estimator_.coef_)
    assert ours.score(X, y) == peer.score(X, y)


def lists_of(*values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=2, unique=True)


@settings(max_examples=50)
@given(
    st.tuples(
        lists_of(0.001, 0.01, 0.03), lists_of(3, 20, 130), st.none() | lists_of(0, 2.0)
    ),
    st.sampled_from([(45, 4, 2), (45, 4, 3), (45, 90, 2), (45, 90, 4)]),
    st.fixed_dictionaries(
        {
            "scoring": st.sampled_from([None, "neg_log_loss"]),
            "class_weight": st.sampled_from([None, "balanced"]),
            "l1_ratios": st.sampled_from([None, None, [0, 0.5, 1]]),
            "fit_intercept": st.booleans(),
            "n_jobs": st.sampled_from([None, 2]),
        }
    ),
    st.sets(st.sampled_from(["weights", "sparse", "groups", "batches"])),
    seeds,
)
def test_it_equals_grid_search(values, shape, options, twists, seed):
    X, y = table(*shape, seed)
    y[: 3 * shape[2]] = np.repeat(range(shape[2]), 3)  # every class in every group
    fit_params, cv = {}, 3
    if "weights" in twists:
        fit_params["sample_weight"] = np.random.default_rng(seed).random(45) + 0.5
    if "groups" in twists:
        fit_params["groups"], cv = np.arange(45) % 3, ms.LeaveOneGroupOut()
    X = sparse.csr_array(X) if "sparse" in twists else X
    with patch.object(plan, "BATCH_OUTPUTS", 5 if "batches" in twists else 512):
        assert_same_search(values, X, y, fit_params, cv=cv, **options)


@pytest.mark.parametrize("shape", [(90, 5, 2), (45, 200, 3)])
@pytest.mark.parametrize("rates", [None, ["auto", 0.01]])
def test_automatic_paths_equal_grid_search(shape, rates):
    values = (rates, None, [0.1, 100.0, 1.0])
    assert_same_search(values, *table(*shape), atol=1e-3, scoring="neg_log_loss")


@pytest.mark.parametrize("shape", [(90, 5, 2), (60, 30, 3)])
def test_automatic_paths_under_l1_equal_grid_search(shape):
    options = {"l1_ratios": [0, 0.5, 1], "scoring": "neg_log_loss"}
    assert_same_search(
        (None, None, [0.3, 3.0, 1.0]), *table(*shape), atol=1e-4, **options
    )


def test_folds_that_lack_a_class_or_repeat_rows():
    X, y = table(60, 4, 3)
    rows = np.arange(60)
    splits = [(rows[y != 1], rows[:30]), (np.r_[rows[:40], rows[:9]], rows[40:])]
    assert_same_search(([0.1, 0.3], [5, 50], None), X, y, cv=splits)


@pytest.mark.parametrize(("form", "d"), [(np.asarray, 150), (sparse.csr_array, 5)])
def test_folds_of_few_rows_read_only_those(form, d):
    X, y = table(1600, d, 3)
    splits = [*ms.ShuffleSplit(2, train_size=60, test_size=50, random_state=0).split(X)]
    splits += [
        (np.arange(90) // 2, np.arange(70, 99)),
        np.split(np.arange(1600), [1400]),
    ]
    weights = {"sample_weight": 1 + np.arange(1600) % 3}
    options = {"cv": splits, "scoring": "neg_log_loss", "tol": 1e-12}
    with patch.object(fits, "make_objective", wraps=fits.make_objective) as spy:
        values = [0.01, "auto"], [300], [1, 10, 100]
        assert_same_search(values, form(X), y, weights, 1e-5, **options)
    assert {call.args[0].shape[0] for call in spy.call_args_list} == {45, 60, 1600}


def test_splitters_and_scorers_see_a_tables_index():
    class ByYear(ms.KFold):
        def split(self, X, y, groups=None):
            for year in (0, 1):
                is_test = X.index % 2 == year
                yield np.flatnonzero(~is_test), np.flatnonzero(is_test)

    def gain(model, X, y):
        return np.average(model.predict(X) == y, weights=y.index)

    X, y = table()
    index = np.arange(len(y))[::-1] + 2000
    X, y = pd.DataFrame(X, index), pd.Series(y, index)
    assert_same_search(([0.01, 1], [9], None), X, y, cv=ByYear(2), scoring=gain)


@pytest.mark.parametrize(
    ("scoring", "cause"),
    [("f1", "Target is multiclass"), (lambda *_: [1, 2], "must return a number")],
)
def test_a_scorer_that_always_fails_is_quoted(scoring, cause):
    search = GDLogisticRegressionCV([0.1], [5], scoring=scoring)
    with pytest.warns(UserWarning, match=cause), pytest.raises(ValueError, match=cause):
        search.fit(*table(k=3))


@pytest.mark.parametrize(("to_fit", "to_score"), [(True, False), (False, True)])
def test_weights_that_a_method_declines_are_not_used(to_fit, to_score):
    X, y = table(k=3)
    weights = np.where(y == 2, 50.0, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        ours, lone = (
            model.set_fit_request(sample_weight=to_fit).set_score_request(
                sample_weight=to_score
            )
            for model in (
                GDLogisticRegressionCV([0.1], [30], cv=3),
                GDLogisticRegression(0.1, 30),
            )
        )
        score = partial(ms.cross_val_score, cv=3, params={"sample_weight": weights})
        assert_allclose(score(ours, X, y), expected := score(lone, X, y))
        assert ours.fit(X, y, weights).best_score_ == pytest.approx(expected.mean())


def test_a_count_of_alphas_is_not_taken_for_a_penalty():
    with pytest.raises(TypeError, match="Leave it out"):
        GDLogisticRegressionCV(alphas=100).fit(*table())


def test_the_score_is_that_of_weights_edited_by_hand(tmp_path):
    X, y = table()
    search = GDLogisticRegressionCV(scoring="accuracy").fit(X, y)
    search.coef_, search.intercept_ = np.zeros(5), 1.0
    assert search.score(X, y) == y.mean()
    save_model(tmp_path / "a.h5", search)
    assert load_model(tmp_path / "a.h5").predict(X).all()
    save_onnx(tmp_path / "a.onnx", search)


def test_weights_need_not_be_an_array():
    weights = {"sample_weight": range(1, 61)}
    assert_same_search(([0.1], [9], None), *table(), weights, scoring="roc_auc")


def test_a_fold_that_holds_out_nothing_is_named():
    splits = [(np.arange(40), np.arange(40, 60)), (np.arange(60), np.arange(0))]
    with pytest.raises(ValueError, match="Fold 1 cannot be scored"):
        GDLogisticRegressionCV(cv=splits).fit(*table())


@pytest.mark.parametrize("shape", [(60, 5), (40, 300)])
@pytest.mark.parametrize("rate", [0.001, "auto"])
def test_a_scorer_sees_the_loss_curve(shape, rate):
    def halfway(model, X, y):
        step = -1 if rate == "auto" else model.n_iter_ // 2
        return model.loss_curve_[step]

    grid = {"learning_rate": [rate], "num_iterations": [300, 400]}
    peer = ms.GridSearchCV(GDLogisticRegression(), grid, scoring=halfway)
    ours = GDLogisticRegressionCV([rate], [300, 400], ["auto"], scoring=halfway)
    means = [s.fit(*table(*shape)).cv_results_["mean_test_score"] for s in (ours, peer)]
    assert_allclose(*means, rtol=1e-4)


def test_a_scorer_sees_a_dataframes_columns():
    X, y = table()
    frame = pd.DataFrame(X).add_prefix("x")

    def scorer(model, X, y):
        return model.predict_proba(X)[:, 1] @ X["x0"]

    assert_same_search(([0.1, 0.3], [5], None), frame, y, scoring=scorer)


@pytest.mark.parametrize("shape", [(1500, 3), (40, 100)])
def test_a_candidate_that_diverges_spoils_only_itself(shape):
    X, y = table(*shape)
    with pytest.warns(FitFailedWarning, match="1 candidates"):
        search = GDLogisticRegressionCV([1e6, 0.01], [300], [10.0]).fit(X, y)
    alone = GDLogisticRegressionCV([0.01], [300], [10.0]).fit(X, y)
    assert_array_equal(
        search.cv_results_["mean_test_score"], [np.nan, alone.best_score_]
    )
    assert list(search.cv_results_["rank_test_score"]) == [2, 1]


def test_a_scorer_that_fails_spoils_only_that_candidate():
    def scorer(model, X, y):
        return 1 / (model.num_iterations - 5)

    with (
        pytest.warns(FitFailedWarning),
        pytest.warns(UserWarning, match="ZeroDivision"),
    ):
        search = GDLogisticRegressionCV([0.1], [5, 7], scoring=scorer).fit(*table())
    assert search.best_score_ == 0.5


def test_groups_are_routed_through_a_pipeline():
    (X, y), groups = table(), np.arange(60) % 4
    search = GDLogisticRegressionCV(cv=ms.LeaveOneGroupOut())
    with sklearn.config_context(enable_metadata_routing=True):
        Pipeline([("search", search)]).fit(X, y, groups=groups)
    assert search.n_splits_ == 4


DIGITS = load_digits(n_class=2)
IMAGES, LABELS = (
    (DIGITS.images[:120, ..., None] * 15).astype(np.uint8),
    DIGITS.target[:120],
)
PIPE = Pipeline([("flat", ImageFlattener()), ("model", GDLogisticRegression(0.1, 50))])
RATES = {"model__learning_rate": [0.01, 0.1]}


@pytest.mark.parametrize(
    "wrapper",
    [
        ms.GridSearchCV(PIPE, RATES),
        ms.RandomizedSearchCV(PIPE, RATES, n_iter=2, random_state=0),
        ms.HalvingGridSearchCV(
            PIPE, RATES, resource="model__num_iterations", max_resources=90
        ),
        CalibratedClassifierCV(PIPE),
        ms.TunedThresholdClassifierCV(PIPE),
        VotingClassifier([("a", PIPE), ("b", PIPE)], voting="soft"),
    ],
    ids=lambda wrapper: type(wrapper).__name__,
)
def test_scikit_learns_wrappers_take_the_pipeline_on_images(wrapper, tmp_path):
    fitted = sklearn.clone(wrapper).fit(IMAGES, LABELS)
    joblib.dump(fitted, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(fitted)), joblib.load(tmp_path / "model")):
        assert copy.score(IMAGES, LABELS) > 0.95


def test_scikit_learns_curves_take_the_pipeline_on_images():
    steps = {"param_name": "model__num_iterations", "param_range": [20, 50]}
    assert ms.cross_validate(PIPE, IMAGES, LABELS)["test_score"].min() > 0.9
    assert ms.validation_curve(PIPE, IMAGES, LABELS, **steps)[1].min() > 0.9
    assert (
        ms.learning_curve(PIPE, IMAGES, LABELS, train_sizes=[0.5, 1.0])[2].min() > 0.9
    )


def test_a_scorer_with_no_use_for_weights_is_told_from_one_that_fails():
    def plain(truth, predicted):
        return np.mean(truth == predicted)

    def broken(model, X, y, sample_weight):
        raise TypeError("bad sample_weight")

    weights = np.arange(60.0)
    for scorer in (make_scorer(plain), lambda model, X, y: model.score(X, y)):
        with pytest.warns(UserWarning, match="unweighted"):
            GDLogisticRegressionCV([0.1], [5], scoring=scorer).fit(*table(), weights)
    with (
        pytest.warns(match="bad sample_weight"),
        pytest.raises(ValueError, match="No cand"),
    ):
        GDLogisticRegressionCV([0.1], [5], scoring=broken).fit(*table(), weights)


def two_scores(model, X, y):
    return {"right": model.score(X, y), "sure": model.predict_proba(X).max()}


@pytest.mark.parametrize(
    ("scoring", "refit"),
    [
        (["accuracy", "neg_log_loss", "f1_macro"], "neg_log_loss"),
        ({"a": "accuracy", "b": get_scorer("neg_brier_score")}, "b"),
        (two_scores, "sure"),
    ],
)
def test_several_scorers_equal_grid_search(scoring, refit):
    values = ([0.01, 0.3], [5, 50], None)
    assert_same_search(values, *table(), scoring=scoring, refit=refit)


def test_of_several_scorers_the_first_chooses():
    (X, y), names = table(), ["neg_log_loss", "accuracy"]
    search = GDLogisticRegressionCV(scoring=names).fit(X, y)
    assert search.best_score_ == search.cv_results_["mean_test_neg_log_loss"].max()
    assert search.score(X, y) == get_scorer("neg_log_loss")(search, X, y)
    with pytest.raises(ValueError, match="refit must be"):
        search.set_params(refit="f1").fit(X, y)


def test_metadata_is_routed_to_the_scorers_that_ask_for_it():
    def profit(truth, predicted, price):
        return (truth == predicted) @ price

    (X, y), price = table(), np.arange(60.0)
    with sklearn.config_context(enable_metadata_routing=True):
        scoring = {
            "profit": make_scorer(profit).set_score_request(price=True),
            "f1": "f1",
        }
        options = {"scoring": scoring, "refit": "profit"}
        grid = {"learning_rate": [0.01, 0.3], "num_iterations": [5]}
        peer = ms.GridSearchCV(GDLogisticRegression(), grid, **options)
        search = GDLogisticRegressionCV(*grid.values(), **options)
        pipe = Pipeline([("search", search)]).fit(X, y, price=price)
        peer.fit(X, y, price=price)
        assert pipe.score(X, y, price=price) == profit(y, peer.predict(X), price)
    for key in ("mean_test_profit", "mean_test_f1"):
        assert_allclose(search.cv_results_[key], peer.cv_results_[key])
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        search.fit(X, y, price=price)
