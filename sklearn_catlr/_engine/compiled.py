"""The innermost loops, which NumPy cannot say. Importing this module loads Numba."""

from collections.abc import Callable
from functools import partial
from typing import cast

import numba
import numpy as np
from llvmlite.ir import IRBuilder
from numba.core.typing import Signature
from numba.extending import intrinsic

TIE_ROUNDING = 1e-12  # or the twin of a used column would get a weight of 1e-16


def _compiled[Function: Callable[..., object]](
    function: Function, in_order: bool = False
) -> Function:
    """Sums use vector instructions, unless they are to be taken ``in_order``."""
    liberties = {"contract"} if in_order else {"reassoc", "contract"}
    jit = partial(numba.jit, nogil=True, fastmath=liberties, error_model="numpy")
    try:
        return cast(Function, jit(cache=True)(function))
    except RuntimeError:  # neither the package's folder nor the user's can be written
        return cast(Function, jit()(function))


def _widen(typing_context: object) -> tuple[Signature, Callable[..., None]]:
    """Lift LLVM's limit of 256 bits on Intel's AVX-512, for the calling function.

    Numba's own setting for that would change all other code in the process.
    """

    def mark(context: object, builder: IRBuilder, *_: object) -> None:
        builder.function.attributes.update(['"prefer-vector-width"="512"'])

    return numba.void(), mark


_use_widest_vectors = cast(Callable[[], None], intrinsic(_widen))


@_compiled
def _shrunk(target: float, reach: float) -> float:
    if abs(target) <= reach * (1 + TIE_ROUNDING):
        return 0.0
    return target - reach if target > 0 else target + reach


@_compiled
def sweep(
    x: np.ndarray,
    slope: np.ndarray,
    thresholds: np.ndarray,
    curvatures: np.ndarray,
    blocks: np.ndarray,
    diagonal: np.ndarray,
    vectors: np.ndarray,
    signs: np.ndarray,
    amounts: np.ndarray,
    order: np.ndarray,
) -> float:
    """Minimise a `Quadratic` along each coordinate in turn; return the least gain.

    Its slope at ``x`` is ``slope + vectors @ amounts``. All three are updated.
    """
    head, gain = blocks.shape[1], 0.0
    for b in range(len(x)):
        slopes = slope[b]
        for j in order:
            pull, vector = slopes[j], vectors[b, j]
            for r in range(len(amounts)):
                pull += vector[r] * amounts[r]
            target = x[b, j] - pull / curvatures[b, j]
            new = _shrunk(target, thresholds[b, j] / curvatures[b, j])
            change = new - x[b, j]
            if change == 0:
                continue
            x[b, j] = new
            gain += curvatures[b, j] * change * change / 2
            if j < head:
                row = blocks[b, j]
                for i in range(head):
                    slopes[i] += change * row[i]
            else:
                slopes[j] += change * diagonal[b, j]
            for r in range(len(amounts)):
                amounts[r] += change * signs[r] * vector[r]
    return gain


# Fetching scattered entries as a vector takes twice as long on many Intel processors.
@partial(_compiled, in_order=True)
def sweep_columns(
    w: np.ndarray,
    logits: np.ndarray,
    total: float,
    mass: float,
    order: np.ndarray,
    slope: np.ndarray,
    ridge: float,
    threshold: float,
    values: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    by_row: np.ndarray,
    means: np.ndarray,
    diagonal: np.ndarray,
) -> None:
    """Do as `sweep` does, for a `ByColumn`. ``slope`` is the loss's, at the start.

    ``logits`` holds what the changes of ``w`` have added to each row's, uncentred.
    ``total`` is ``by_row @ logits``, and ``mass`` is the sum of ``by_row``.
    """
    for j in order:
        # Unsigned, so that no index is checked for counting from the end.
        entries = range(np.uint64(starts[j]), np.uint64(starts[j + 1]))
        pull = slope[j] + ridge * w[j] - means[j] * total
        for e in entries:
            i = np.uint64(rows[e])
            pull += values[e] * by_row[i] * logits[i]
        new = _shrunk(w[j] - pull / diagonal[j], threshold / diagonal[j])
        change = new - w[j]
        if change == 0:
            continue
        w[j] = new
        total += change * mass * means[j]
        for e in entries:
            logits[np.uint64(rows[e])] += change * values[e]


@_compiled
def bytes_times(Q: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    """Set ``out`` to ``Q @ w``. Four rows share each reading of ``w``.

    They are a quarter of ``Q`` apart: reading neighbours in turn defeats prefetching.
    """
    _use_widest_vectors()
    last, gap = len(Q) - 1, (len(Q) + 3) // 4
    for i in range(gap):
        b, c, d = min(i + gap, last), min(i + 2 * gap, last), min(i + 3 * gap, last)
        A, B, C, D = Q[i], Q[b], Q[c], Q[d]
        sum_a = sum_b = sum_c = sum_d = 0.0
        for j in range(len(w)):
            sum_a += w[j] * A[j]
            sum_b += w[j] * B[j]
            sum_c += w[j] * C[j]
            sum_d += w[j] * D[j]
        out[i], out[b], out[c], out[d] = sum_a, sum_b, sum_c, sum_d


@_compiled
def times_bytes(r: np.ndarray, Q: np.ndarray, out: np.ndarray) -> None:
    """Add ``r @ Q`` to ``out``. Four rows, as far apart, share each writing of it."""
    _use_widest_vectors()
    gap = len(Q) // 4
    for i in range(gap):
        A, B, C, D = Q[i], Q[i + gap], Q[i + 2 * gap], Q[i + 3 * gap]
        a, b, c, d = r[i], r[i + gap], r[i + 2 * gap], r[i + 3 * gap]
        for j in range(len(out)):
            out[j] += a * A[j] + b * B[j] + c * C[j] + d * D[j]
    for i in range(4 * gap, len(Q)):
        for j in range(len(out)):
            out[j] += r[i] * Q[i, j]
