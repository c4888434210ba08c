"""The smallest and fastest matrix that has the same optimum as ``X``."""

from typing import Protocol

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
from .used_columns import UsedColumns


class Change(Protocol):
    """Of what the columns stand for, and so of what their weights do."""

    def to_coordinates(self, weights: np.ndarray) -> np.ndarray: ...

    def to_weights(self, coordinates: np.ndarray) -> np.ndarray: ...


class Reduced:
    """The rows after each change that pays, with the way back for their weights.

    It serves ``n_fits`` fits to ``tol``, whose ``alpha`` for a row is at least
    ``least_alpha``. That is None for a penalty that a change of basis would alter.
    """

    def __init__(
        self,
        job: plan.Job,
        X: Block,
        fit_intercept: bool,
        least_alpha: float | None,
        tol: float,
        n_fits: int,
        memo: Memo | None,
    ) -> None:
        self.job, self.X = job, X
        self._changes: list[Change] = []
        if fit_intercept and (centring := Centring.of(job, X)):
            self._changes.append(centring)
            self.X = centring.applied_to(X.X)
        if job.form is plan.Form.DENSE:
            self._drop_zeros()
        if self.job.form is plan.Form.SPARSE:
            self._drop_columns(least_alpha)
            self._fill_in()
        if least_alpha is None or not self._take_basis(least_alpha, tol, n_fits, memo):
            self._pack(n_fits)

    def _row_size(self, alpha: float) -> float:
        """Return a typical row's squared norm over ``alpha``."""
        X, job = self.X.X, self.job
        entries = glimpse(np.atleast_2d(X.data) if sparse.issparse(X) else X)
        mean_square = np.square(entries, dtype=float).sum() / max(1, entries.size)
        return mean_square * job.n_stored / job.n_samples / alpha

    def _take_sparse(self, X: sparse.csr_array) -> None:
        self.X = as_block(X)
        self.job = self.job._replace(
            form=plan.Form.SPARSE,
            n_features=X.shape[1],
            n_stored=X.nnz,
            fortran=False,
            is_uint8=False,
        )

    def _drop_zeros(self) -> None:
        X = as_sparse(self.X.X, plan.most_sparse_entries(self.job))
        if X is not None:
            self._take_sparse(X)

    def _narrow(self, change: UsedColumns | LoneColumns | None) -> None:
        if change:
            self._changes.append(change)
            self._take_sparse(change.applied_to(self.X.X))

    def _drop_columns(self, alpha: float | None) -> None:
        if self.job.n_stored <= plan.ENTRIES_A_COLUMN * self.job.n_features:
            self._narrow(UsedColumns.of(self.X.X))
            if alpha and plan.merges(self.job, self._row_size(alpha)):
                self._narrow(LoneColumns.of(self.X.X))

    def _fill_in(self) -> None:
        if plan.prefers_dense(self.job):
            stored: sparse.csr_array = self.X.X
            self.job, self.X = (
                self.job.as_dense(stored.shape[1]),
                Block(stored.toarray()),
            )

    def _take_basis(
        self, alpha: float, tol: float, n_fits: int, memo: Memo | None
    ) -> bool:
        """Go over to a basis of the rows if that pays; tell whether it did."""
        job = self.job
        if job.n_samples > job.n_features:
            return False
        space = plan.automatic_space(job, self._row_size(alpha), n_fits)
        if space is not plan.Space.ROW_BASIS:
            return False
        if basis := RowBasis.of(self.X.X, alpha, tol, memo):
            self._changes.append(basis)
            self.X = Block(basis.square)
            self.job = job.as_dense(job.n_samples)._replace(
                itemsize=8, fortran=True, is_uint8=False, in_row_basis=True
            )
        return basis is not None

    def _pack(self, n_fits: int) -> None:
        if in_bytes := packed(self.job, self.X.X, n_fits * plan.PASSES_A_FIT):
            self.job, self.X = self.job._replace(is_packed=True), in_bytes

    def to_coordinates(self, weights: np.ndarray) -> np.ndarray:
        for change in self._changes:
            weights = change.to_coordinates(weights)
        return weights

    def to_weights(self, coordinates: np.ndarray) -> np.ndarray:
        for change in reversed(self._changes):
            coordinates = change.to_weights(coordinates)
        return coordinates
