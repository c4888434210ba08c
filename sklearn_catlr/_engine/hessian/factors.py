"""Two ways to invert one group's block of the Hessian, ``curvature + ridge * I``."""

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

JITTER_GROWTH, MOST_JITTER = 30, 1e30
SKETCH_ROUNDING = 10  # times the precision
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
            self._factor, failed = potrf(curvature.T, lower=True, clean=False)
            if not failed or jitter > MOST_JITTER:
                break
            jitter *= JITTER_GROWTH
        least_eigenvalue, _ = pocon(self._factor, 1.0, uplo="L")
        # Directions flatter than the jitter are lost to rounding.
        self.blurred = not least_eigenvalue > 2 * jitter

    def solve(self, rows: np.ndarray) -> np.ndarray:
        v, factor = (rows * self._scale).T, self._factor
        if len(rows) == 1:
            v = self._trsv(
                factor, self._trsv(factor, v[:, 0], lower=1), lower=1, trans=1
            )
            return v[None] * self._scale
        v = self._trsm(1, factor, v, lower=1, overwrite_b=1)
        return (
            self._trsm(1, factor, v, lower=1, trans_a=1, overwrite_b=1).T * self._scale
        )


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
        values, vectors = np.linalg.eigh(probes.T @ sketch)
        noise = SKETCH_ROUNDING * np.finfo(probes.dtype).eps
        kept = values > noise * values.max(initial=0)
        leading = sketch @ (vectors[:, kept] / np.sqrt(values[kept]))
        rest = diagonal - np.vecdot(leading, leading)
        self._diagonal = np.maximum(rest, LEAST_REST * diagonal.clip(0)) + ridge
        scaled = leading / self._diagonal[:, None]
        inner = np.linalg.cholesky(np.eye(kept.sum()) + leading.T @ scaled)
        self._correction = np.linalg.inv(inner) @ scaled.T  # by Woodbury's identity

    def solve(self, rows: np.ndarray) -> np.ndarray:
        return rows / self._diagonal - (rows @ self._correction.T) @ self._correction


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
