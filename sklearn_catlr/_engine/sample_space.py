"""Working with one number per sample, when there are fewer samples than features.

Every gradient is a combination of rows of ``X``, so the weights never leave the span
of those rows and their start. Once the rows' inner products are known, a step costs
samples x samples whatever the number of features.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from .design import BLOCK_LOGITS, Design, RowBlocks, add_up
from .threads import blas_for, serial_blas, thread_map, threads_allowed

CAST_ENTRIES = 2**18  # float32 data is cast this many entries at a time


def _column_blocks(X: np.ndarray) -> Iterator[np.ndarray]:
    """Yield ``X`` as float64: whole if it is already, else a few columns at a time."""
    width = X.shape[1] if X.dtype == np.float64 else max(256, CAST_ENTRIES // len(X))
    for start in range(0, X.shape[1], width):
        yield X[:, start : start + width].astype(float, copy=False)


def gram(X: np.ndarray) -> np.ndarray:
    """Return ``X @ X.T``, computed in float64."""

    @np.errstate(all="ignore")
    def of_columns(part: np.ndarray) -> tuple[np.ndarray, ...]:
        return add_up((block @ block.T,) for block in _column_blocks(part))

    # BLAS shares a small result badly among its threads, so we split the columns.
    n_samples, n_features = X.shape
    n_threads = 1
    if n_samples * X.size > 2e7:
        n_threads = max(1, min(threads_allowed(), n_features // (4 * n_samples)))
    with thread_map(n_threads) as run:
        return add_up(run(of_columns, np.array_split(X, n_threads, axis=1)))[0]


def combine_rows(amounts: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return ``amounts @ X`` in float64, with no float64 copy of the whole of X."""
    return np.hstack([amounts @ block for block in _column_blocks(X)])


def times_rows(w: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return ``w @ X.T`` in float64, with no float64 copy of the whole of X."""
    step = max(1, CAST_ENTRIES // X.shape[1])
    return np.hstack([w @ X[i : i + step].T for i in range(0, len(X), step)])


def in_memory_and_dense(design: Design) -> bool:
    return isinstance(design.rows.X, np.ndarray)


class SampleSpace:
    """A design matrix for fixed-rate steps on coordinates in the span of the rows.

    The basis is the rows (each with a 1 for the intercept), then the starting weights,
    then a bare intercept. The additions behave as samples that carry no weight.
    """

    def __init__(self, design: Design, start: np.ndarray, keep_costs: bool) -> None:
        X, y, share = design.rows
        n = design.n_samples
        self._X, self._link, self._penalty = X, design.link, design.penalty
        self._penalised = bool(design.penalty.any())
        started = np.flatnonzero(start[:, :-1].any(axis=1))
        self._w0 = start[started, :-1]
        self._extra = extra = slice(n, n + len(started))
        size = -(-(extra.stop + 1) // 4) * 4  # whole SIMD registers

        self._intercepts = np.zeros(size)
        self._intercepts[:n], self._intercepts[-1] = design.fit_intercept, 1
        products = np.zeros((size, size))
        products[:n, :n] = gram(X)
        if len(started):
            products[extra, :n] = times_rows(self._w0, X)
            products[:n, extra] = products[extra, :n].T
            products[extra, extra] = self._w0 @ self._w0.T
        products += self._intercepts[:, None]
        self._to_logits = products

        self._y, self._share = (
            np.concatenate((a, np.zeros((len(a), size - n), a.dtype)), axis=1)
            for a in (y, share)
        )
        self.start = np.zeros((len(start), size))
        self.start[started, np.arange(extra.start, extra.stop)] = 1
        self.start[:, -1] = start[:, -1]
        self._keep_costs = keep_costs
        # Logits and probabilities wait here until enough of them are worth a loss call.
        length = max(1, BLOCK_LOGITS // self.start.size)
        self._Z, self._A = np.empty((2, length, *self.start.shape))
        self._penalties, self._waiting = np.zeros(length), 0
        self._costs: list[np.ndarray] = []

    @staticmethod
    def pays(design: Design, n_steps: int) -> bool:
        """Tell whether ``n_steps`` are cheaper here, the inner products included."""
        n, n_outputs = design.n_samples, len(design.penalty)
        if not in_memory_and_dense(design) or n > max(design.n_features, 1000):
            return False
        setup = 2e6 + n * n * (design.n_features / 7 + 20)
        step = n * n * (1 + n_outputs / 3) / 2 + 40 * n * n_outputs
        calls_saved = 7e4  # a step here makes far fewer calls into NumPy
        return setup + n_steps * step < n_steps * (design.pass_work + calls_saved)

    def running(self) -> Any:
        return blas_for(max(self._X.size, self.start.size * self._y.size))

    def gradient(self, coordinates: np.ndarray) -> np.ndarray:
        slot = self._waiting
        Z = coordinates.dot(self._to_logits, self._Z[slot])
        A = self._link.activate(Z, self._A[slot])
        gradient = self._link.error(A, self._y, self._share)
        if self._penalised:
            b = coordinates @ self._intercepts
            shrinkage = self._penalty * coordinates
            self._penalties[slot] = np.vdot(shrinkage, Z - b[:, None]) / 2
            shrinkage[:, -1] -= self._penalty[:, 0] * b  # the intercept is not shrunk
            gradient += shrinkage
        if self._keep_costs:
            self._waiting = slot + 1
            if self._waiting == len(self._Z):
                self._work_out_costs()
        return gradient

    def _work_out_costs(self) -> None:
        count, self._waiting = self._waiting, 0
        Z, A = (a[:count].reshape(-1, self._y.size) for a in (self._Z, self._A))
        losses = self._link.loss(Z, A, self._y, self._share)
        self._costs.append(losses + self._penalties[:count])

    def take_costs(self) -> np.ndarray:
        """Return the costs since the last call, (steps, 1), if they are kept."""
        self._work_out_costs()
        costs, self._costs = self._costs, []
        return np.concatenate(costs)[:, None]

    def to_weights(self, coordinates: np.ndarray) -> np.ndarray:
        w = combine_rows(coordinates[:, : len(self._X)], self._X)
        if len(self._w0):
            w += coordinates[:, self._extra] @ self._w0
        return np.column_stack((w, coordinates @ self._intercepts))


class RowBasis:
    """An orthonormal basis of the rows' span, in which ``X`` is a small square matrix.

    Lengths are kept, and so the penalty is: the square problem has the same optimum.
    """

    def __init__(self, X: np.ndarray, square: np.ndarray) -> None:
        self._X, self.square = X, square

    @classmethod
    def of(cls, design: Design, least_penalty: float) -> "RowBasis | None":
        """Return the basis, unless it saves no time or its rounding would matter."""
        n = design.n_samples
        if not in_memory_and_dense(design) or n > min(design.n_features / 2, 2500):
            return None
        products = gram(design.rows.X)
        rounding = 1e-15 * products.trace()
        products.flat[:: n + 1] += rounding
        with serial_blas():
            square, failed = lapack.dpotrf(products.T, lower=True, overwrite_a=True)
        if failed or not np.isfinite(rounding):
            return None
        least_eigenvalue, _ = lapack.dpocon(square, 1.0, uplo="L")
        scale = max(least_eigenvalue, least_penalty / design.rows.share.max())
        return cls(design.rows.X, square) if rounding < 1e-7 * scale else None

    def reduce(self, design: Design) -> Design:
        rows = design.rows._replace(X=self.square)
        return RowBlocks(rows, design.link, design.penalty, design.fit_intercept)

    def to_coordinates(self, weights: np.ndarray) -> np.ndarray:
        if not weights.any():
            return np.zeros((len(weights), len(self.square) + 1))
        logits = times_rows(weights[:, :-1], self._X)
        return np.column_stack((self._solve(logits, "N"), weights[:, -1]))

    def to_weights(self, coordinates: np.ndarray) -> np.ndarray:
        amounts = self._solve(coordinates[:, :-1], "T")
        return np.column_stack((combine_rows(amounts, self._X), coordinates[:, -1]))

    def _solve(self, rows: np.ndarray, trans: Any) -> np.ndarray:
        return solve_triangular(self.square, rows.T, trans, True, check_finite=False).T
