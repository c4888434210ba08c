from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_catlr._engine.data import products

LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "some rows of Fortran": lambda X: np.asfortranarray(np.vstack((X, X)))[: len(X)],
    "every other column": lambda X: X.repeat(2, axis=1)[:, ::2],
    "backwards": lambda X: np.ascontiguousarray(X[::-1])[::-1],
}


@pytest.mark.parametrize("has_small_kernels", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_both_products_are_the_plain_ones(layout, has_small_kernels):
    rng = np.random.default_rng(0)
    shapes = (1003, 401), (30_001, 7), (9, 20_003), (960, 104), (70, 500)
    with patch.object(products, "blas_has_small_kernels", lambda: has_small_kernels):
        for shape in shapes:
            X = LAYOUTS[layout](rng.integers(-9, 10, shape).astype(np.float32))
            for matrix in X, X.T:
                for n_outputs in 1, 2, 10, 17:
                    a = rng.integers(-9, 10, (n_outputs, matrix.shape[1]))
                    found = products.with_rows(a.astype(np.float32), matrix)
                    assert found.flags.c_contiguous
                    assert_allclose(found, a.astype(float) @ matrix.T, rtol=0)
