"""Warnings judge the model that is returned."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import seeds, table
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV


def warned(model, X, y):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(X, y)
    return [str(warning.message) for warning in caught]


def test_the_last_step_counts():
    X, y = load_digits(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="above its start"):
        model = GDLogisticRegression(0.1, 2).fit(X, y)
    assert model.loss_curve_[1] < np.log(10) < log_loss(y, model.predict_proba(X))


def has_optimum(X, y):
    """Tell whether no direction raises some margin and lowers none."""
    one_hot, rows = np.eye(y.max() + 1), np.column_stack((X, np.ones(len(y))))
    margins = np.array(
        [
            np.outer(one_hot[label] - other, row).ravel()
            for row, label in zip(rows, y, strict=True)
            for other in one_hot
        ]
    )
    best = linprog(
        -margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)
    )
    return best.fun > -1e-6


def test_classes_that_separate_in_part_have_no_optimum():
    with pytest.warns(ConvergenceWarning, match="no optimum"):
        GDLogisticRegression(alpha=0).fit([[0], [0], [0], [1], [1]], [0, 1, 0, 1, 1])


@given(
    st.sampled_from([15, 200]), st.integers(2, 3), st.booleans(), st.booleans(), seeds
)
def test_it_warns_just_when_there_is_no_optimum(n, k, marked, mixed, seed):
    X, y = table(n, 3, k, seed)
    rng = np.random.default_rng(seed)
    X[:, 0] = (rng.random(n) < 0.1) * ((y == 1) if marked else 1)
    if mixed:
        X = X @ rng.normal(size=(3, 3))
    messages = warned(GDLogisticRegression(alpha=0), X, y)
    assert ["no optimum" in each for each in messages] == [True] * (
        not has_optimum(X, y)
    )


def test_a_search_names_the_candidate_that_diverged():
    search = GDLogisticRegressionCV([1e-6, 1.0], [500])
    (message,) = warned(search, *load_breast_cancer(return_X_y=True))
    assert "learning_rate=1.0, num_iterations=500" in message
    assert "1e-06" not in message


@pytest.mark.parametrize("shape", [(1200, 4), (40, 300)])
def test_a_search_warns_of_what_its_lone_fits_would(shape):
    X, y = table(*shape)
    # At 0.1 and 0.3 the wide path is chaotic, so rounding would decide the verdict.
    X, rates, counts = X + 3, [0.001, 0.03, 3.0], [2, 250]
    folds = [train for train, _ in StratifiedKFold(2).split(X, y)]
    message = warned(GDLogisticRegressionCV(rates, counts, [1.0], cv=2), X, y)[0]
    for rate in rates:
        for count in counts:
            model = GDLogisticRegression(rate, count, alpha=1.0)
            alone = any(warned(model, X[rows], y[rows]) for rows in folds)
            name = f"learning_rate={rate}, alpha=1.0, num_iterations={count}"
            assert alone == (f"{name};" in message or f"{name}," in message)


def test_a_search_names_the_candidate_that_was_cut_short():
    search = GDLogisticRegressionCV(None, [100, 1], [1.0], scoring="neg_log_loss")
    assert "num_iterations=1," in warned(search, *table())[0]


@pytest.mark.parametrize("options", [("--learning-rate", 50), ("--iterations", 1)])
def test_a_commands_warning_names_its_own_options(catlr, photos, options):
    for photo in sorted(photos.glob("cat/*"))[:5]:
        (photos / "dog" / f"also {photo.name}").write_bytes(photo.read_bytes())
    with warnings.catch_warnings(action="always"):
        status, _, err = catlr("train", photos, "--size", 4, *options)
    assert (status, options[0] in err, "_" in err) == (0, True, False)
