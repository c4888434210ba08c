"""A class with no weight stays in ``classes_``, and gets no probability."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import table
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV

X, y = load_iris(return_X_y=True)
MODELS = [
    GDLogisticRegression(),
    GDLogisticRegression(0.02, 300),
    GDLogisticRegression(fit_intercept=False),
]


def test_calibration_sees_every_class():
    model = CalibratedClassifierCV(GDLogisticRegression()).fit(
        X, y, sample_weight=y != 0
    )
    assert model.score(X[50:], y[50:]) >= 0.95


def test_bagging_survives_bags_of_one_class():
    X, _ = table(500, 3)
    y = np.quantile(X[:, 0], 0.99) < X[:, 0]
    bag = BaggingClassifier(GDLogisticRegression(), 30, max_samples=0.1, random_state=0)
    assert roc_auc_score(y, bag.fit(X, y).predict_proba(X)[:, 1]) > 0.95


@pytest.mark.parametrize("model", [*MODELS, GDLogisticRegressionCV(alphas=[1.0])])
@pytest.mark.parametrize("absent", [0, 1, 2])
def test_the_others_are_fitted_as_if_alone(model, absent):
    kept, far = y != absent, np.vstack((X, 1e6 * X, -1e6 * X))
    alone = clone(model).fit(X[kept], y[kept]).predict_proba(far)
    by_class = clone(model).set_params(class_weight={absent: 0}).fit(X, y)
    for each in (clone(model).fit(X, y, kept), by_class):
        assert each.classes_.tolist() == [0, 1, 2]
        assert not each.predict_proba(far)[:, absent].any()
        assert np.isfinite(each.predict_log_proba(far)).all()
        assert_allclose(
            np.delete(each.predict_proba(X), absent, 1), alone[:150], atol=1e-4
        )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("labels", [y, y % 2])
@pytest.mark.parametrize("only", [0, 1])
def test_one_weighted_class_is_certain(model, labels, only):
    model = clone(model).fit(X, labels, labels == only)
    assert (model.predict_proba(X)[:, only] == 1).all()
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X * np.nan, labels, labels == only)


@pytest.mark.parametrize("labels", [y, y > 0])
def test_a_class_that_gains_weight_later_is_learnt(labels):
    for resume in ("fit", "partial_fit"):
        model = GDLogisticRegression(0.02, 50, warm_start=True).fit(X, labels, y != 0)
        for _ in range(4 if resume == "fit" else 200):
            getattr(model, resume)(X, labels)
        assert not model.predict(X[:50]).any()


def test_a_warm_start_without_a_class_resumes():
    twice = GDLogisticRegression(0.02, 10, warm_start=True)
    twice.fit(X, y, y != 1).fit(X, y, y != 1)
    assert_allclose(twice.coef_, GDLogisticRegression(0.02, 20).fit(X, y, y != 1).coef_)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("n_rare", [1, 2])
def test_a_search_scores_each_fold_against_all_classes(n_rare):
    rows = np.r_[:30, 50:80, 100 : 100 + n_rare]
    search = GDLogisticRegressionCV(alphas=[1.0], scoring="neg_log_loss")
    search.fit(X[rows], y[rows])
    assert_array_equal(search.classes_, [0, 1, 2])
    for number, (train, test) in enumerate(StratifiedKFold().split(rows, y[rows])):
        model = GDLogisticRegression().fit(X[rows[train]], y[rows[train]])
        chances = np.zeros((len(test), 3))
        chances[:, model.classes_] = model.predict_proba(X[rows[test]])
        expected = -log_loss(y[rows[test]], chances, labels=range(3))
        assert_allclose(
            search.cv_results_[f"split{number}_test_score"], expected, atol=1e-3
        )
