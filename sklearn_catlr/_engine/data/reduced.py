"""The smallest and fastest matrix that has the same optimum as ``X``."""

import numpy as np
from scipy import sparse

from .. import plan
from ..memo import Memo
from .blocks import Block, as_block, glimpse
from .centring import Centring
from .lone_columns import LoneColumns
from .mostly_zeros import as_sparse
from .packed import packed
from .row_basis import RowBasis


class Reduced:
    """Rows lose offsets and needless columns, change their form, or get a basis.

    It serves ``n_fits`` fits, whose ``alpha`` for a row is at least ``least_alpha``.
    That is None for a penalty that a change of basis would alter.
    """

    def __init__(
        self,
        job: plan.Job,
        X: Block,
        fit_intercept: bool,
        least_alpha: float | None,
        n_fits: int,
        memo: Memo | None,
    ) -> None:
        self._n_features = job.n_features
        self._columns: np.ndarray | None = None
        self._lone: LoneColumns | None = None
        self._basis: RowBasis | None = None
        self._centring = Centring.of(job, X) if fit_intercept else None
        self.job, self.X = job, self._centring.applied_to(X.X) if self._centring else X
        if job.form is plan.Form.DENSE:
            self._drop_zeros()
        if self.job.form is plan.Form.SPARSE:
            if self.job.n_stored <= plan.ENTRIES_A_COLUMN * self.job.n_features:
                self._drop_empty_columns()
                if least_alpha and plan.merges(job, self._row_size(least_alpha)):
                    self._merge_lone_columns()
            if plan.prefers_dense(self.job):
                self.job = self.job.as_dense(self.job.n_features)
                stored: sparse.csr_array = self.X.X
                self.X = Block(stored.toarray())
        if least_alpha is not None and self._repays_basis(least_alpha, n_fits):
            self._basis = RowBasis.of(self.X.X, least_alpha, memo)
        if self._basis:
            self.job = job.as_dense(job.n_samples)._replace(
                itemsize=8, fortran=True, is_uint8=False, in_row_basis=True
            )
            self.X = Block(self._basis.square)
        elif in_bytes := packed(self.job, self.X.X, n_fits * plan.PASSES_A_FIT):
            self.job, self.X = self.job._replace(is_packed=True), in_bytes

    def _row_size(self, alpha: float) -> float:
        """Return a typical row's squared norm over ``alpha``."""
        X, job = self.X.X, self.job
        entries = glimpse(np.atleast_2d(X.data) if sparse.issparse(X) else X)
        mean_square = np.square(entries, dtype=float).sum() / max(1, entries.size)
        return mean_square * job.n_stored / job.n_samples / alpha

    def _repays_basis(self, alpha: float, n_fits: int) -> bool:
        if self.job.n_samples > self.job.n_features:
            return False
        space = plan.automatic_space(self.job, self._row_size(alpha), n_fits)
        return space is plan.Space.ROW_BASIS

    def _drop_zeros(self) -> None:
        X = as_sparse(self.X.X, plan.most_sparse_entries(self.job))
        if X is not None:
            self.X = as_block(X)
            self.job = self.job._replace(
                form=plan.Form.SPARSE, n_stored=X.nnz, fortran=False, is_uint8=False
            )

    def _drop_empty_columns(self) -> None:
        X: sparse.csr_array = self.X.X
        used = np.zeros(X.shape[1], bool)
        used[X.indices] = used[0] = True
        if used.mean() < plan.USED_COLUMNS:
            self._columns = np.flatnonzero(used)
            renumbered = (np.cumsum(used, dtype=X.indices.dtype) - 1)[X.indices]
            shape = X.shape[0], len(self._columns)
            narrow = sparse.csr_array((X.data, renumbered, X.indptr), shape)
            self.X = as_block(narrow)
            self.job = self.job._replace(n_features=shape[1])

    def _merge_lone_columns(self) -> None:
        self._lone = LoneColumns.of(self.X.X)
        if self._lone:
            X = self._lone.applied_to(self.X.X)
            self.X = as_block(X)
            self.job = self.job._replace(n_features=X.shape[1], n_stored=X.nnz)

    def to_coordinates(self, weights: np.ndarray) -> np.ndarray:
        if self._centring:
            weights = self._centring.to_coordinates(weights)
        if self._columns is not None:
            weights = weights[:, np.append(self._columns, -1)]
        if self._lone:
            weights = self._lone.to_coordinates(weights)
        return self._basis.to_coordinates(weights) if self._basis else weights

    def to_weights(self, coordinates: np.ndarray) -> np.ndarray:
        weights = self._basis.to_weights(coordinates) if self._basis else coordinates
        if self._lone:
            weights = self._lone.to_weights(weights)
        if self._columns is not None:
            narrow, weights = weights, np.zeros((len(weights), self._n_features + 1))
            weights[:, np.append(self._columns, -1)] = narrow
        return self._centring.to_weights(weights) if self._centring else weights
