import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_fixed_rate import peak_memory

from sklearn_catlr._engine.hessian.factors import DenseBlock, Stack
from sklearn_catlr._engine.hessian.quadratic import Face, Quadratic


def correlations(size, n_rows):
    return np.corrcoef(np.random.default_rng(0).normal(size=(size, n_rows)))


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_block_that_is_not_quite_positive_changes_only_on_its_diagonal(order):
    block = 1.001 * correlations(40, 10) - 0.001 * np.eye(40)
    slope = np.linspace(1, 2, 40)
    factor = DenseBlock(block.copy(order), np.zeros(40))
    (step,) = factor.solve(slope[None])
    added = (slope - block @ step) / step
    assert_allclose(added, added[0], rtol=1e-6)
    assert 0.001 < added[0] < 0.1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_stack_solves_each_row_by_its_own_block(dtype):
    units, ridge = np.logspace(-6, 6, 20), np.full(20, 1e-13)
    blocks = [correlations(20, n) * np.outer(units, units) for n in (40, 60, 80)]
    slopes = np.random.default_rng(1).normal(size=(3, 20)) * units
    stack = Stack([DenseBlock(block.astype(dtype), ridge) for block in blocks])
    met = np.matvec(blocks + np.diag(ridge), stack.solve(slopes))
    assert_allclose(met / units, slopes / units, atol=1e3 * np.finfo(dtype).eps)


def test_the_free_weights_are_factored_in_one_copy_of_their_block():
    block, free = correlations(600, 900), np.arange(600) >= 20
    quadratic = Quadratic(block[None], np.ones((1, 600)))
    assert peak_memory(lambda: Face(quadratic, free[None])) < 1.2 * block.nbytes
