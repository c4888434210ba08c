import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import objective, plain_loop, seeds, table, tables, weights_of
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_catlr import GDLogisticRegression
from sklearn_catlr._engine import objective as objectives
from sklearn_catlr._engine import plan
from sklearn_catlr._engine.rules.fixed_rate import safe_rate
from sklearn_catlr._engine.solve import make_objective

LAYOUTS = {
    "one block": np.asarray,
    "sample space": np.asarray,
    "threaded blocks": np.asarray,
    "threaded Fortran": np.asfortranarray,
    "sparse": sparse.csr_array,
    "threaded sparse": sparse.csc_matrix,
    "dask": lambda X: da.from_array(X, chunks=(30, 40)),
}


@given(tables, st.floats(0, 10), seeds)
def test_gradient_matches_finite_differences(data, alpha, seed):
    X, y = data
    rng = np.random.default_rng(seed)
    weights = rng.random(len(y)) + 0.1
    problem = make_objective(X, y, y.max() + 1, weights, alpha, True)
    W, direction = rng.normal(size=(2, *problem.zeros().shape))
    cost, gradient = problem.evaluate(W)
    up, down = (
        objective(W + h * direction, X, y, weights, alpha) for h in (1e-6, -1e-6)
    )
    assert_allclose(cost, objective(W, X, y, weights, alpha), rtol=1e-12)
    assert_allclose(np.vdot(gradient, direction), (up - down) / 2e-6, 1e-5, 1e-6)


@pytest.mark.parametrize("layout", LAYOUTS)
@given(
    tables,
    st.sampled_from([0, 0.7]),
    st.sampled_from([0, 0, 0.6, 1]),
    st.booleans(),
    seeds,
)
def test_every_design_gives_the_plain_loops_iterates(
    layout, data, alpha, l1_ratio, intercept, seed
):
    X, y = data
    weights = np.random.default_rng(seed).random(len(y)) + 0.5
    rate, steps = 1 / (np.square(X).sum(axis=1).max() + 2), 2 if layout == "dask" else 7
    model = GDLogisticRegression(
        rate,
        steps,
        alpha=alpha,
        l1_ratio=l1_ratio,
        fit_intercept=intercept,
        warm_start=True,
    )
    space = plan.Space.SAMPLES if "space" in layout else plan.Space.FEATURES
    with (
        patch.object(plan, "fixed_rate_space", lambda *_: space),
        patch.object(objectives, "TRACED_LOGITS", 200),
        patch.object(plan, "THREADED_WORK", 1 if "threaded" in layout else 1e9),
        patch.object(plan, "BLOCK_BYTES", 1),
    ):
        expected = None
        for _ in ("from zero", "from the last weights"):
            model.fit(LAYOUTS[layout](X), y, weights)
            expected, costs = plain_loop(
                X, y, rate, steps, weights, alpha, intercept, expected, l1_ratio
            )
            assert_allclose(weights_of(model), expected, atol=1e-12)
            assert_allclose(model.loss_curve_, costs, rtol=1e-11)


@pytest.mark.parametrize("shape", [(40, 20_000), (260, 2000), (9000, 500)])
@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-12), (np.float32, 1e-6)])
def test_the_paths_that_large_data_takes_by_itself(shape, dtype, error):
    X, y = table(*shape)
    steps = 200 if len(X) < 1000 else 3
    model = GDLogisticRegression(1e-3, steps).fit(X.astype(dtype), y)
    assert model.coef_.dtype == dtype
    assert_allclose(weights_of(model), plain_loop(X, y, 1e-3, steps)[0], atol=error)


@given(tables, st.floats(0, 5), st.floats(0, 100))
def test_loss_never_rises_at_the_safe_rate(data, alpha, offset):
    X, y = data[0] + offset, data[1]
    rate = safe_rate(make_objective(X, y, y.max() + 1, np.ones(len(y)), alpha, True))
    curve = GDLogisticRegression(rate, 50, alpha=alpha).fit(X, y).loss_curve_
    assert (np.diff(curve) <= 1e-13).all()


def test_a_wild_rate_warns_once_and_names_one_that_works():
    X, y = table()
    with pytest.warns(ConvergenceWarning, match="is safe") as caught:
        model = GDLogisticRegression(0.5, 50).fit(255 * X, y)
    (warning,) = caught
    assert warning.filename == __file__
    assert np.isfinite(model.loss_curve_).all()
    rate = float(str(warning.message).split("A rate of ")[1].split()[0])
    curve = GDLogisticRegression(rate, 50).fit(255 * X, y).loss_curve_
    assert (np.diff(curve) <= 1e-13).all()


def peak_memory(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("rate", [1e-4, "auto"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("shape", "order"), [((100, 200_000), "C"), ((200_000, 150), "F")]
)
def test_fit_does_not_copy_x(rate, dtype, shape, order):
    rng = np.random.default_rng(0)
    X = rng.random(dtype=dtype, out=np.empty(shape, dtype, order))
    X -= 0.5
    X.flags.writeable = False
    model, y = GDLogisticRegression(rate, 30), rng.integers(2, size=len(X))
    with threadpool_limits(2):
        assert peak_memory(lambda: model.fit(X, y)) < X.nbytes / 2


def test_memory_does_not_grow_with_steps_times_samples():
    X, y = table(200, 1000)
    few, many = (
        peak_memory(lambda n=n: GDLogisticRegression(0.01, n).fit(X, y))
        for n in (1000, 11_000)
    )
    assert many - few < 10_000 * 8 * 10


def test_simultaneous_fits_agree_and_leave_the_thread_limits_as_found():
    X, y = table(8000, 500)
    before = threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        fits = list(
            pool.map(lambda n: GDLogisticRegression(0.1, n).fit(X, y), [3, 9] * 4)
        )
    assert threadpool_info() == before
    assert_allclose(fits[1].coef_, fits[-1].coef_, atol=1e-14)


def test_a_thread_limit_is_respected():
    with threadpool_limits(1), patch("threading.Thread.start") as start:
        GDLogisticRegression(0.1, 2).fit(*table(8000, 500))
    start.assert_not_called()
