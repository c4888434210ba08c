"""Pixels as bytes: the same results as floats, and only when they are exactly bytes."""

import subprocess
import sys
from unittest.mock import patch

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import objective, optimum, plain_loop, table, weights_of
from test_fixed_rate import peak_memory

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV
from sklearn_catlr._engine import compiled, plan
from sklearn_catlr._engine.data import gram, packed
from sklearn_catlr._engine.plan import Form, Job


def pixels(n=1203, d=61, k=2):
    X, y = table(n, d, k)
    return (128 + 60 * X).clip(0, 255).astype(np.uint8), y


@pytest.fixture
def passes_on_bytes():
    """Make bytes pay at any size, and count the products that read them."""
    calls, gradient = [], packed.PackedBlock.gradient

    def counted(block, dZ):
        calls.append(len(dZ))
        return gradient(block, dZ)

    with (
        patch.object(plan, "packing_gain", lambda *_: np.inf),
        patch.object(plan, "BYTE_BLOCK_BYTES", 1),
        patch.object(plan, "THREADED_WORK", 1e4),
        patch.object(packed._Loading, "lost_work", 0),
        patch.object(packed.PackedBlock, "gradient", counted),
    ):
        yield calls


FORMS = {
    "uint8": lambda Q: Q,
    "whole floats": lambda Q: Q.astype(float),
    "over 255": lambda Q: Q / 255,
    "Fortran": lambda Q: np.asfortranarray(Q / 255),
    "strided uint8": lambda Q: Q[:, ::2],
    "float32": lambda Q: Q / np.float32(255),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("k", [2, 3])
def test_bytes_give_the_plain_loops_iterates(passes_on_bytes, form, k):
    Q, y = pixels(k=k)
    X, weights = FORMS[form](Q), np.arange(len(y)) % 3
    rate = 0.1 / float(X.max()) ** 2
    model = GDLogisticRegression(rate, 12, alpha=0.5).fit(X, y, weights)
    expected, costs = plain_loop(X.astype(float), y, rate, 12, weights, 0.5)
    error = 1e-6 if form == "float32" else 1e-12
    assert passes_on_bytes
    assert_allclose(weights_of(model), expected, atol=error * np.abs(expected).max())
    assert_allclose(model.loss_curve_, costs, rtol=error)


@pytest.mark.parametrize("value", [np.nextafter(7 / 255, 1), 256 / 255, -1 / 255, 2.0])
def test_one_value_off_is_left_as_floats(passes_on_bytes, value):
    Q, y = pixels()
    X = Q / 255
    X[-2, -1] = value
    model = GDLogisticRegression(0.1, 3).fit(X, y)
    assert not passes_on_bytes
    assert_allclose(weights_of(model), plain_loop(X, y, 0.1, 3)[0], atol=1e-14)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_one_off", [False, True])
def test_the_inner_products_of_wide_pixels_are_exact(form, is_one_off):
    Q = np.random.default_rng(0).integers(0, 256, (gram.BYTE_ROWS, 2500), np.uint8)
    Q[:20], Q[20:40] = Q[:20] % 2, 255 - Q[20:40] % 2  # the largest sums
    X = FORMS[form](Q)
    X[-2, -2] *= 1 + 1e-5 if is_one_off and X.dtype != np.uint8 else 1
    with patch.object(gram, "_float_gram", wraps=gram._float_gram) as in_floats:
        products = gram.gram(X, None)
    assert_allclose(products, X.astype(float) @ X.astype(float).T, rtol=1e-13)
    assert in_floats.called == (
        form == "float32" or (is_one_off and "int8" not in form)
    )


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_no_number_is_still_found(passes_on_bytes, value):
    Q, y = pixels()
    X = Q / 255
    X[-2, -1] = value
    with pytest.raises(ValueError, match="Input X contains"):
        GDLogisticRegression(0.1, 3).fit(X, y)


@pytest.mark.parametrize("form", ["uint8", "over 255"])
def test_the_automatic_rule_reads_bytes_too(passes_on_bytes, form):
    Q, y = pixels()
    X = FORMS[form](Q)
    model = GDLogisticRegression().fit(X, y)
    problem = weights_of(model), X.astype(float), y, np.ones(len(y)), 1.0
    assert passes_on_bytes
    assert objective(*problem) <= optimum(*problem) * (1 + 1e-6)


@pytest.mark.parametrize("shape", [(300, 20, 2), (300, 20, 4), (30, 3000, 3)])
@pytest.mark.parametrize(
    "model",
    [
        GDLogisticRegression(),
        GDLogisticRegression(1e-8, 200),
        GDLogisticRegression(alpha=500, l1_ratio=0.5),
        GDLogisticRegressionCV(cv=3),
        GDLogisticRegressionCV([1e-8, 1e-9], [50], scoring="f1_macro", cv=3),
    ],
    ids=repr,
)
def test_uint8_gives_what_its_floats_give(shape, model):
    Q, y = pixels(*shape)
    expected = model.fit(Q.astype(float), y).predict_proba(Q.astype(float))
    assert_allclose(model.fit(Q, y).predict_proba(Q), expected, atol=1e-4)


@pytest.mark.parametrize(("rate", "k"), [(1e-9, 2), (1e-9, 6), ("auto", 2)])
def test_uint8_is_never_expanded_whole(rate, k):
    Q = np.random.default_rng(0).integers(0, 256, (60_000, 200), np.uint8)
    model, y = (
        GDLogisticRegression(rate, 30 if rate == "auto" else 2),
        np.arange(len(Q)) % k,
    )
    model.fit(Q, y)  # loads what it needs
    assert peak_memory(lambda: model.fit(Q, y).predict(Q)) < 4 * Q.nbytes


def test_the_loops_on_bytes_ask_for_the_widest_vectors():
    Q, by_row, by_column = np.ones((5, 3), np.uint8), np.ones(5), np.ones(3)
    for loop, arguments in (
        (compiled.bytes_times, (Q, by_column, by_row)),
        (compiled.times_bytes, (by_row, Q, by_column)),
    ):
        fresh = numba.njit(loop.py_func)  # as cached code cannot be inspected
        fresh(*arguments)
        assert '"prefer-vector-width"="512"' in fresh.inspect_llvm(fresh.signatures[0])


def test_bytes_pay_for_many_passes_with_few_outputs():
    shirts = Job(Form.DENSE, 60_000, 784, 60_000 * 784, 1)
    assert plan.packing_gain(shirts, 300) > plan.NUMBA_LOADING_WORK
    assert plan.packing_gain(shirts, 2) < 0
    assert plan.packing_gain(shirts._replace(n_outputs=10), 300) < 0
    assert plan.packing_gain(Job(Form.DENSE, 1797, 64, 1797 * 64, 1), 9999) <= 0


def test_short_fits_load_numba_only_once_they_have_lost_as_much_time():
    script = """
import sys, numpy as np
from sklearn_catlr import GDLogisticRegression
from sklearn_catlr._engine import plan
plan.NUMBA_LOADING_WORK = 1e8
X, y = np.eye(4000, 800), np.arange(4000) % 2
for _ in range(6):
    GDLogisticRegression(0.1, 50).fit(X, y)
    print("numba" in sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (loaded[0], loaded[-1]) == ("False", "True")
