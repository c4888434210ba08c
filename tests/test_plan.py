"""Which method a job gets, and that it needs no more work than it should."""

import sys
from collections import Counter
from functools import partial

import numpy as np
import pytest
from reference import table
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.preprocessing import scale

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV
from sklearn_catlr._engine import plan
from sklearn_catlr._engine.data.blocks import Block, Rows
from sklearn_catlr._engine.data.drawing import thinned
from sklearn_catlr._engine.hessian import estimate
from sklearn_catlr._engine.ladder import first_rung, ladder_for
from sklearn_catlr._engine.methods import Classes
from sklearn_catlr._engine.plan import Form, Job, Space


def dense(n, d, k=1, form=Form.DENSE):
    return Job(form, n, d, n * d, k)


CATS, SHIRTS = dense(209, 12288), dense(60_000, 784)
WORDS = Job(Form.SPARSE, 50_000, 100_000, 5_000_000, 1)


@pytest.mark.parametrize(
    ("job", "n_steps", "space"),
    [
        (CATS, 2000, Space.SAMPLES),
        (CATS, 1, Space.FEATURES),
        (dense(100, 4), 1000, Space.SAMPLES),
        (SHIRTS, 2000, Space.FEATURES),
        (WORDS, 2000, Space.FEATURES),
        (dense(209, 12288, form=Form.DASK), 2000, Space.FEATURES),
    ],
)
def test_the_space_of_a_fixed_rate(job, n_steps, space):
    assert plan.fixed_rate_space(job, n_steps) is space


def test_the_space_and_the_threads_of_an_automatic_fit():
    assert plan.automatic_space(CATS, 3000) is Space.ROW_BASIS
    assert plan.automatic_space(SHIRTS, 160) is Space.FEATURES
    assert plan.automatic_space(WORDS, 600) is Space.FEATURES
    assert plan.useful_threads(dense(1000, 100)) == 1 < plan.useful_threads(SHIRTS)


def test_a_basis_is_not_made_for_the_few_steps_of_a_strong_penalty():
    X, y = table(600, 3000)
    widths = [
        set(propagations(partial(GDLogisticRegression(alpha=alpha).fit, X, y)))
        for alpha in (1, 1e5)
    ]
    assert widths == [{601}, {3001}]


def first_method(job, redundancy):
    return ladder_for(job)[first_rung(ladder_for(job), redundancy)]


def test_the_hessian_of_an_automatic_fit():
    assert first_method(SHIRTS, redundancy=100).is_newton
    assert first_method(dense(5000, 12288), redundancy=100).rank > 0
    assert first_method(dense(900, 2100), redundancy=1).rank == 0
    assert first_method(dense(10_000, 384, 1000), 10).classes is Classes.SHARED
    assert [method.head for method in ladder_for(WORDS)] == [0, 400, 1200]
    diagonal, *blocks = ladder_for(WORDS._replace(n_outputs=20))
    assert not diagonal.head
    assert {method.classes for method in blocks} == {Classes.OWN}
    assert ladder_for(dense(300, 20, 5))[-1].classes is Classes.JOINT


def test_only_sparse_data_that_is_full_enough_becomes_dense():
    assert plan.prefers_dense(Job(Form.SPARSE, 1000, 784, 390_000, 10))
    assert not plan.prefers_dense(WORDS)
    assert not plan.prefers_dense(Job(Form.SPARSE, 600_000, 784, 234_000_000, 10))


def propagations(fit):
    """Count the calls of `propagate`, by the number of weights that they were given."""
    widths = Counter()

    def count(frame, event, _):
        if event == "call" and frame.f_code.co_name == "propagate":
            widths[frame.f_locals["weights"].shape[1]] += 1

    sys.setprofile(count)
    try:
        fit()
    finally:
        sys.setprofile(None)
    return widths


@pytest.mark.parametrize(("rate", "least"), [(1e-4, 500), ("auto", 2)])
def test_a_wide_fit_steps_through_propagate_in_the_span_of_its_rows(rate, least):
    model = GDLogisticRegression(rate, 500)
    ((width, count),) = propagations(lambda: model.fit(*table(50, 3000))).items()
    assert width < 60
    assert count >= least


def clusters():
    """Three families of three classes, alike within a family and far from the rest."""
    rng, y = np.random.default_rng(0), np.arange(3000) % 9
    centres = rng.normal(size=(3, 30))[y // 3] + 0.1 * rng.normal(size=(9, 30))[y]
    return 10 * (centres + rng.normal(size=(3000, 30))), y


def standardised_digits():
    """A pixel that is seldom set becomes huge, and so do the few rows that have it."""
    X, y = load_digits(return_X_y=True)
    return scale(X), y


def uneven_rows():
    """Correlated columns, in rows of which a few are tens of times the rest."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 100)) / np.arange(1, 101)
    X = X @ np.linalg.qr(rng.normal(size=(100, 100)))[0]
    X *= rng.lognormal(0, 1, (12_000, 1))
    return X, (X @ rng.normal(size=100) + 5 * rng.logistic(size=12_000) > 0)


def word_counts():
    """Zipfian words, a few of them topical, in documents of very uneven length."""
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    rates = np.outer(rng.lognormal(2, 1.2, 2000), 1 / np.arange(1, 2501))
    rates[y == 1, 20:60] *= 2
    return sparse.csr_array(rng.poisson(rates).astype(float)), y


def far_apart():
    """Large units and few rows, so that the model is soon sure of nearly all."""
    rng, y = np.random.default_rng(0), np.arange(500) % 50
    X = rng.normal(size=(500, 600)) + 0.3 * rng.normal(size=(50, 600))[y]
    rotation = np.linalg.qr(rng.normal(size=(600, 600)))[0]
    return 100 * X / np.arange(1, 601) ** 0.4 @ rotation, y


@pytest.mark.parametrize(
    ("problem", "most"),
    [
        (lambda: load_breast_cancer(return_X_y=True), 12),
        (lambda: load_digits(return_X_y=True), 60),
        (standardised_digits, 48),
        (uneven_rows, 14),
        (word_counts, 38),
        (far_apart, 90),
        (lambda: table(5000, 40), 12),
        (lambda: table(50, 3000), 15),
        (clusters, 60),
    ],
)
def test_the_steps_of_an_automatic_fit_are_few(problem, most):
    assert GDLogisticRegression().fit(*problem()).n_iter_ <= most


def test_tall_rows_couple_their_classes_from_a_sample():
    X = np.random.default_rng(0).normal(size=(60_000, 12))
    model = GDLogisticRegression().fit(X, X[:, :5].argmax(axis=1))
    assert model.n_iter_ <= 14  # with a block for each class, it takes 25
    ladder = ladder_for(dense(*X.shape, 5))
    rows = [each.n_rows for each in ladder if each.classes is Classes.JOINT]
    assert rows[0] < len(X) / 3
    assert rows[-1] == len(X)


@pytest.mark.parametrize("kind", ["weights", "sizes"])
def test_heavy_and_large_rows_are_always_candidates(kind):
    n, special = 10_000, [17, 4242, 9998]
    X, share = np.ones((n, 2)), np.ones((1, n))
    (share.T if kind == "weights" else X)[special] *= 300
    rows = Rows(Block(X), np.arange(n)[None], share)
    candidates, stride = thinned(rows, 10)
    assert set(special) < set(candidates.y[0])
    assert stride > 5
    sizes = candidates.X.squared_norms
    assert candidates.share @ sizes == pytest.approx(share @ (X**2).sum(1), rel=0.01)


@pytest.mark.parametrize("stride", [3, 9])
def test_classes_that_take_turns_are_all_seen_by_a_sample(stride, monkeypatch):
    monkeypatch.setattr(estimate, "stride_for", lambda n, fraction: stride)
    rng, y = np.random.default_rng(0), np.arange(27_000) % 9
    X = rng.normal(size=(9, 20))[y] + rng.normal(size=(len(y), 20))
    shuffled = rng.permutation(len(y))
    in_turns = GDLogisticRegression().fit(X, y)
    mixed = GDLogisticRegression().fit(X[shuffled], y[shuffled])
    assert in_turns.n_iter_ <= mixed.n_iter_ + 3
    assert in_turns.loss_curve_[-1] == pytest.approx(mixed.loss_curve_[-1], rel=1e-5)


@pytest.mark.filterwarnings("ignore:The best alpha")
def test_a_search_starts_each_alpha_at_the_last_optimum():
    (X, y), alphas = table(300, 40), np.geomspace(1, 0.5, 12)
    search = GDLogisticRegressionCV(alphas=alphas, cv=[(np.arange(300),) * 2])
    warm = propagations(lambda: search.fit(X, y)).total()
    cold = propagations(
        lambda: [GDLogisticRegression(alpha=a).fit(X, y) for a in alphas]
    )
    assert warm < 0.7 * cold.total()


@pytest.mark.parametrize(
    ("n", "d", "k"), [(5000, 32, 1000), (4000, 24, 500), (8000, 40, 400)]
)
def test_hundreds_of_classes_start_on_a_shared_block(n, d, k):
    ladder = ladder_for(dense(n, d, k))
    assert ladder[first_rung(ladder, redundancy=10)].classes is Classes.SHARED
