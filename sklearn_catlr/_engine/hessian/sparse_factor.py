"""Exact factors of the Hessian, for rows with few entries, such as one-hot ones.

Under a weak penalty, rare columns stand in for one another in ways that neither a
diagonal nor a block of the common columns can see. Eliminated first, they fill in
little of a factor, so long as few of them are linked by shared rows.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from ..data.in_memory import InMemory
from ..data.moments import Curvature
from ..objective import Objective
from ..threads import even_runs

DENSE_WIDTHS = (2400, 1200, 600, 300, 150)  # to try, for the common columns
HOPELESS_ENTRIES = 5e7
COPIED_ENTRIES = 2**20  # of X, at a time
JITTER = 1e-12  # of the diagonal: rounding must not make any pivot negative


class SparseFactor:
    """One group's block, whose coordinates are in ``order``, and then any intercept."""

    blurred = False

    def __init__(self, block: sparse.csc_array, order: np.ndarray) -> None:
        options = {"SymmetricMode": True}
        self._factor = splu(block, "NATURAL", diag_pivot_thresh=0, options=options)
        self._order = order

    def solve(self, rows: np.ndarray) -> np.ndarray:
        """With no slope in the intercept, this solves for the centred columns."""
        order, slope = self._order, np.zeros(self._factor.shape[0])
        slope[: len(order)], solved = rows[0, order], np.empty_like(rows)
        solved[0, order] = self._factor.solve(slope)[: len(order)]
        return solved


class Elimination:
    """The columns from the rarest to the commonest, and what that order would cost.

    Attributes
    ----------
    n_products : float
        The multiplications that make one block.
    n_entries : float
        The most that its factor can have.
    """

    def __init__(self, objective: Objective) -> None:
        assert isinstance(objective.data, InMemory)
        X: sparse.csr_array = objective.data.rows.X.X
        self._X = X
        counts = np.bincount(X.indices, minlength=X.shape[1])
        self._order, self._lengths = counts.argsort(kind="stable"), np.diff(X.indptr)
        self.n_products = np.square(self._lengths, dtype=float).sum()
        self.n_entries = np.inf
        for width in DENSE_WIDTHS:
            if (n_entries := self._most_entries(width)) > self.n_entries:
                break
            self.n_entries = n_entries
            if n_entries > HOPELESS_ENTRIES:  # as for text, whose words are all linked
                break

    def _most_entries(self, width: int) -> float:
        """Take so many columns as dense, and each linked set of the others as well."""
        X, (n, d) = self._X, self._X.shape
        if width >= d:
            return d * d / 2
        is_rare = np.ones(d, bool)
        is_rare[self._order[-width:]] = False
        kept = is_rare[X.indices]
        ends = X.indices[kept], np.arange(d, d + n).repeat(self._lengths)[kept]
        links = sparse.coo_array((kept[kept], ends), shape=(d + n, d + n))
        n_sets, sets = connected_components(links, directed=False)
        sizes = np.bincount(sets[:d], minlength=n_sets)
        neighbours = np.bincount(sets[d:], self._lengths, n_sets)
        of_rare = sizes @ np.minimum(sizes / 2 + width, neighbours)
        return float(of_rare) + width**2 / 2

    def _blocks(self, by_row: np.ndarray, fit_intercept: bool) -> list[sparse.sparray]:
        """Return each group's curvature, copying only a run of the rows at a time."""
        n, size = self._X.shape[0], self._X.shape[1] + fit_intercept
        blocks = [sparse.csr_array((size, size)) for _ in by_row]
        for run in even_runs(n, 1 + self._X.nnz // COPIED_ENTRIES):
            ones = np.ones((run.stop - run.start, int(fit_intercept)))
            X = sparse.hstack((self._X[run][:, self._order], ones), "csr", float)
            columns = X.T.tocsr()
            for g, own in enumerate(by_row[:, run].astype(float)):
                blocks[g] += columns @ (sparse.diags_array(own) @ X)
        return blocks

    def factors(
        self, objective: Objective, curvature: Curvature, ridges: np.ndarray
    ) -> list[SparseFactor]:
        """Return each group's. ``ridges`` is what the penalty adds to its diagonal."""
        assert isinstance(objective.data, InMemory)
        by_row, factors = curvature.of(objective.data.rows), []
        blocks = self._blocks(by_row, objective.fit_intercept)
        for block, ridge in zip(blocks, ridges, strict=True):
            extra = JITTER * block.diagonal()
            extra[: len(ridge)] += ridge[self._order]
            whole = sparse.csc_array(block + sparse.diags_array(extra))
            factors.append(SparseFactor(whole, self._order))
        return factors
