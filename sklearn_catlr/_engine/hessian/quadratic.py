"""A Hessian that is cheap to read by coordinate: blocks, a diagonal, BFGS's vectors."""

import numpy as np

from .factors import DenseBlock

JITTER = 4  # times the precision: rounding must not make any curvature negative
MOST_PAIRS, VECTOR_BYTES = 40, 40e6
SIGNS = np.tile([-1.0, 1.0], MOST_PAIRS)
LEAST_CURVATURE = 1e-300
FLATTEST = (
    1e-11  # of the diagonal: solves along flatter directions would keep no digits
)
COPIED_ROWS = 32
LEAST_AGREEMENT = 1e-3  # a step that met less of the curvature foretold is not learnt


class Quadratic:
    """``B + vectors @ diag(signs) @ vectors.T``, on arrays of (groups, width).

    In each group, ``B`` is a block on the first coordinates, and then a diagonal.
    """

    blurred = False  # whether a solve has met directions too flat for the precision

    def __init__(self, blocks: np.ndarray, diagonal: np.ndarray) -> None:
        self.blocks, self.head = blocks, blocks.shape[1]
        jitter = JITTER * np.sqrt(self.head) * float(np.finfo(blocks.dtype).eps)
        self.diagonal = diagonal * (1 + jitter) + LEAST_CURVATURE
        own = np.arange(self.head)
        blocks[:, own, own] = self.diagonal[:, : self.head]
        n_pairs = max(2, min(MOST_PAIRS, int(VECTOR_BYTES / 16 / diagonal.size)))
        self._room = 2 * n_pairs
        self.forget()

    def forget(self) -> None:
        """Drop all that `learn` has added."""
        self.curvatures = self.diagonal  # the diagonal of the whole
        self.vectors, self.rank = np.empty((*self.diagonal.shape, 0)), 0

    @property
    def signs(self) -> np.ndarray:
        return SIGNS[: self.rank]

    def times(self, step: np.ndarray) -> np.ndarray:
        product, inside = step * self.diagonal, step[:, None, : self.head]
        product[:, : self.head] = (inside.astype(self.blocks.dtype) @ self.blocks)[:, 0]
        used = self.vectors.reshape(step.size, self.vectors.shape[2])[:, : self.rank]
        return product + (used @ (step.ravel() @ used * self.signs)).reshape(step.shape)

    def learn(self, step: np.ndarray, change: np.ndarray) -> bool:
        """Make the product with ``step`` this change of gradient, if BFGS can."""
        foretold = self.times(step)
        expected, met = np.vdot(step, foretold), np.vdot(step, change)
        if self.rank == self._room or not met > LEAST_AGREEMENT * expected > 0:
            return False
        if self.rank == self.vectors.shape[2]:
            more = min(self._room - self.rank, max(8, self.rank))
            self.vectors = np.concatenate(
                (self.vectors, np.empty((*step.shape, more))), axis=2
            )
        less, extra = foretold / np.sqrt(expected), change / np.sqrt(met)
        self.vectors[..., self.rank], self.vectors[..., self.rank + 1] = less, extra
        self.rank += 2
        least = LEAST_AGREEMENT * self.curvatures
        self.curvatures = np.maximum(self.curvatures - less**2 + extra**2, least)
        return True


def _among(block: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return these rows and columns, in one copy and thrice as fast as `np.ix_`."""
    part = np.empty((len(places), len(places)), block.dtype)
    for start in range(0, len(places), COPIED_ROWS):
        run = slice(start, start + COPIED_ROWS)
        part[run] = block[places[run]].take(places, axis=1)
    return part


class Face:
    """The inverse of a `Quadratic` when only its ``free`` coordinates may move."""

    def __init__(self, quadratic: Quadratic, free: np.ndarray) -> None:
        self._diagonal = quadratic.diagonal[free]
        self._factors: list[tuple[slice, DenseBlock]] = []
        starts = free.sum(axis=1).cumsum() - free.sum(axis=1)
        for block, own, start in zip(quadratic.blocks, free, starts, strict=True):
            if len(inside := np.flatnonzero(own[: quadratic.head])):
                run = slice(start, start + len(inside))
                part = _among(block, inside)
                factor = DenseBlock(part, FLATTEST * self._diagonal[run])
                self._factors.append((run, factor))
                quadratic.blurred |= factor.blurred
        # Woodbury's identity brings in the vectors.
        vectors = quadratic.vectors[free, : quadratic.rank].T
        self._solved = self._without_vectors(vectors)
        core = np.diag(quadratic.signs) + vectors @ self._solved.T
        self._core = np.linalg.pinv(core) if quadratic.rank else core

    def _without_vectors(self, rows: np.ndarray) -> np.ndarray:
        solved = rows / self._diagonal
        for run, factor in self._factors:
            if rows[:, run].any():
                solved[:, run] = factor.solve(rows[:, run])
        return solved

    def solve(self, slope: np.ndarray) -> np.ndarray:
        amounts = self._core @ (self._solved @ slope)
        return self._without_vectors(slope[None])[0] - amounts @ self._solved
