"""The clones in a search share work, which never changes a result or outlives them."""

import gc
import pickle
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import plain_loop, table, weights_of
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from stopping_callback import StopAtOnce

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV
from sklearn_catlr._engine import memo
from sklearn_catlr._engine.data import gram
from sklearn_catlr._engine.rules.fixed_rate import FixedRate

RATE = 0.01
WIDE, TALL = table(30, 400), table(1100, 5, 3)


@pytest.fixture
def parent():
    """What a search makes of the user's estimator, and clones for each fit."""
    return clone(GDLogisticRegression(RATE, 150))


def candidate(parent, **params):
    return clone(parent).set_params(**(params or {"verbose": 0}))


@pytest.fixture
def steps_taken():
    with patch.object(
        FixedRate, "_steps", autospec=True, side_effect=FixedRate._steps
    ) as spy:
        yield lambda: sum(call.args[1] for call in spy.call_args_list)


@pytest.fixture
def grams():
    with patch.object(gram, "_gram", wraps=gram._gram) as spy:
        yield spy


def test_a_grid_takes_each_step_and_each_gram_once(steps_taken, grams):
    grid = {"learning_rate": [RATE, RATE / 2], "num_iterations": [100, 250, 400]}
    grid = {f"gdlogisticregression__{name}": values for name, values in grid.items()}
    pipeline = make_pipeline(GDLogisticRegression())
    GridSearchCV(pipeline, grid, cv=3, refit=False).fit(*WIDE)
    assert (steps_taken(), grams.call_count) == (2 * 3 * 400, 3)


def test_penalties_and_the_refit_share_a_gram(grams):
    X, y = table(30, 5000)
    GridSearchCV(GDLogisticRegression(), {"alpha": [1, 10]}, cv=3).fit(X, y)
    assert grams.call_count == 3 + 1
    GDLogisticRegressionCV([RATE / 10], [100], cv=3).fit(X, y)
    assert grams.call_count == 3 + 1 + 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: X[:, ::2]])
@pytest.mark.parametrize("data", [WIDE, TALL], ids=["wide", "tall"])
def test_any_order_of_step_counts_gives_the_lone_fits(parent, data, form):
    X, y = form(data[0]), data[1]
    for n_steps in (150, 330, 330, 120, 400):
        shared = candidate(parent, num_iterations=n_steps).fit(X, y)
        alone = GDLogisticRegression(RATE, n_steps).fit(X, y)
        assert_array_equal(weights_of(shared), weights_of(alone))
        assert_allclose(shared.loss_curve_, alone.loss_curve_, rtol=1e-14)


@pytest.mark.parametrize(
    "change",
    [
        {"learning_rate": RATE / 2},
        {"alpha": 2},
        {"l1_ratio": 0.5},
        {"fit_intercept": False},
        {"class_weight": {0: 2}},
        "a value",
        "a label",
        "a weight",
    ],
    ids=str,
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: X[:, ::2]])
@pytest.mark.parametrize("data", [WIDE, TALL], ids=["wide", "tall"])
def test_nothing_passes_between_fits_that_differ(parent, data, form, change):
    X, y, weights = form(data[0].copy()), data[1].copy(), np.ones(len(data[1]))
    first = candidate(parent.set_params(alpha=1)).fit(X, y, weights)
    params = change if isinstance(change, dict) else {}
    X[-1, -1] += change == "a value"  # in place, so that only its content tells
    y[-1] = not y[-1] if change == "a label" else y[-1]
    weights[-2:] += (0.5, -0.5) if change == "a weight" else 0  # with the same total
    shared = candidate(parent, **params).fit(X, y, weights)
    alone = GDLogisticRegression(**shared.get_params()).fit(X, y, weights)
    assert_array_equal(weights_of(shared), weights_of(alone))
    assert not np.array_equal(weights_of(shared), weights_of(first))


def test_a_callback_that_stops_among_known_steps_gets_their_weights(parent):
    candidate(parent).fit(*WIDE)
    stopped = candidate(parent).set_callbacks(StopAtOnce()).fit(*WIDE)
    assert_allclose(weights_of(stopped), plain_loop(*WIDE, RATE, 100)[0], atol=1e-13)


def memos():
    gc.collect()
    return sum(type(each) is memo.Memo for each in gc.get_objects())


def test_nothing_is_kept_after_a_search():
    before, model = memos(), GDLogisticRegression(RATE)
    grid = GridSearchCV(model, {"num_iterations": [100, 200]}).fit(*WIDE)
    search = GDLogisticRegressionCV([RATE], [100]).fit(*WIDE)
    assert memos() == before
    assert grid.best_estimator_.n_iter_ == search.n_iter_


@pytest.mark.parametrize("wrapper", [BaggingClassifier, CalibratedClassifierCV])
def test_a_wrapper_that_keeps_the_parent_leaves_its_memo_empty(wrapper):
    wrapped = wrapper(GDLogisticRegression(RATE, 100))
    with patch.object(memo.Memo, "put") as put:
        GridSearchCV(wrapped, {"estimator__alpha": [1]}, cv=2).fit(*WIDE)
    assert not put.called


def test_an_unfitted_sibling_does_not_keep_the_memo():
    before, parent = memos(), clone(GDLogisticRegression())
    sibling = candidate(parent)
    del parent
    assert memos() == before + 1  # that for its own clones
    assert sibling.fit(*WIDE).n_iter_


def test_a_memo_is_not_pickled(parent):
    candidate(parent).fit(*WIDE)
    for model in (parent, candidate(parent)):
        assert pickle.dumps(model) == pickle.dumps(GDLogisticRegression(RATE, 150))


def test_a_full_memo_keeps_what_it_has(grams):
    with patch.object(memo, "MEMO_BYTES", 8 * 20 * 20 * 2.5):
        GridSearchCV(
            GDLogisticRegression(RATE / 10),
            {"num_iterations": [80, 90]},
            cv=3,
            refit=False,
        ).fit(*table(30, 5000))
    assert grams.call_count == 3 + 1
