"""Two ways to invert one group's block of the Hessian, ``curvature + ridge * I``."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, get_blas_funcs, get_lapack_funcs
from scipy.linalg.lapack import dpotrs

FEW_SOLVED = 3  # rows: solving more at once repays the repacking of the factor
JITTER_GROWTH, MOST_JITTER = 30, 1e30
SKETCH_ROUNDING = 3  # times the precision
LEAST_REST = 1e-6  # of the diagonal, which rounding could otherwise make negative


class DenseBlock:
    """The Cholesky factor of the whole block. Overwrites ``curvature``."""

    def __init__(self, curvature: np.ndarray, ridge: np.ndarray) -> None:
        d = len(curvature)
        # A unit diagonal makes the columns' units irrelevant, even in float32.
        self._scale = 1 / np.sqrt(curvature.diagonal().clip(0) + ridge)
        scale = self._scale.astype(curvature.dtype)
        curvature *= scale
        curvature *= scale[:, None]
        potrf, pocon = get_lapack_funcs(("potrf", "pocon"), (curvature,))
        self._trsv, self._trsm = get_blas_funcs(("trsv", "trsm"), (curvature,))
        jitter = 2 * np.sqrt(d) * float(np.finfo(curvature.dtype).eps)
        while True:
            curvature.flat[:: d + 1] = 1 + jitter
            self._factor, failed = potrf(
                curvature.T, lower=True, clean=False, overwrite_a=True
            )
            if not failed or jitter > MOST_JITTER:
                break
            for row in range(d):  # the other triangle is as it was
                curvature[row, row:] = curvature[row:, row]
            jitter *= JITTER_GROWTH
        least_eigenvalue, _ = pocon(self._factor, 1.0, uplo="L")
        # Directions flatter than the jitter are lost to rounding.
        self.blurred = not least_eigenvalue > 2 * jitter

    def solve(self, rows: np.ndarray) -> np.ndarray:
        factor, scaled = self._factor, rows * self._scale
        if len(rows) <= FEW_SOLVED:
            for row in scaled:
                half = self._trsv(factor, row, lower=1)
                row[:] = self._trsv(factor, half, lower=1, trans=1)
        else:
            half = self._trsm(1, factor, scaled, side=1, lower=1, trans_a=1)
            scaled[:] = self._trsm(1, factor, half, side=1, lower=1, overwrite_b=1)
        scaled *= self._scale
        return scaled

    def inverse_factor(self) -> tuple[np.ndarray, np.ndarray]:
        """Return ``R`` and ``scale``, such that ``R * scale`` whitens the block."""
        (trtri,) = get_lapack_funcs(["trtri"], [self._factor])
        return np.tril(trtri(self._factor, lower=1)[0]), self._scale


class Stack:
    """Narrow blocks, one for each row, whose own solves would be mostly calls.

    It keeps factors, as a whole inverse in float32 can round to an indefinite one.
    """

    def __init__(self, blocks: Sequence[DenseBlock]) -> None:
        inverses = (block.inverse_factor() for block in blocks)
        self._factors, self._scales = map(np.array, zip(*inverses, strict=True))
        self.blurred = any(block.blurred for block in blocks)

    def solve(self, rows: np.ndarray) -> np.ndarray:
        scaled = (rows * self._scales).astype(self._factors.dtype, copy=False)
        return np.vecmat(np.matvec(self._factors, scaled), self._factors) * self._scales


def _leading(sketch: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Return ``L`` such that ``L @ L.T`` is the block, as far as the probes saw it."""
    core = probes.T @ sketch
    (pstrf,), (trsm,) = (
        get_lapack_funcs(["pstrf"], [core]),
        get_blas_funcs(["trsm"], [core]),
    )
    noise = SKETCH_ROUNDING * np.finfo(core.dtype).eps * core.trace()
    if not noise > 0:
        return sketch[:, :0]
    factor, order, rank, _ = pstrf(core.T, tol=noise, lower=True)
    kept = sketch.take(order[:rank] - 1, axis=1)
    return trsm(1, factor[:rank, :rank], kept.T, lower=1, overwrite_b=1).T


class SketchedBlock:
    """The block's leading directions (a Nystrom sketch) plus the rest's diagonal.

    ``sketch`` is ``curvature @ probes``.
    """

    blurred = False

    def __init__(
        self,
        sketch: np.ndarray,
        probes: np.ndarray,
        diagonal: np.ndarray,
        ridge: np.ndarray,
    ) -> None:
        leading = _leading(sketch, probes)
        rest = diagonal - np.einsum("ij,ij->i", leading, leading)
        rest = np.maximum(rest, LEAST_REST * diagonal.clip(0))
        self._scale = 1 / np.sqrt(rest + ridge)
        # Woodbury's identity subtracts near numbers, so it needs float64.
        self._leading = leading * self._scale[:, None]
        inner = self._leading.T @ self._leading + np.eye(leading.shape[1])
        self._inner, _ = cho_factor(
            inner.T, lower=True, overwrite_a=True, check_finite=False
        )

    def solve(self, rows: np.ndarray) -> np.ndarray:
        scaled, leading = rows * self._scale, self._leading
        if leading.size:
            amounts, _ = dpotrs(self._inner, (scaled @ leading).T, lower=1)
            scaled -= amounts.T @ leading.T
        scaled *= self._scale
        return scaled


def invert(
    second: np.ndarray,
    probes: np.ndarray | None,
    diagonal: np.ndarray,
    ridge: np.ndarray,
) -> DenseBlock | SketchedBlock:
    """Factor a block, given whole or times ``probes``."""
    if probes is None:
        return DenseBlock(second, ridge)
    return SketchedBlock(second, probes, diagonal, ridge)
