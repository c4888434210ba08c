"""The one place where the engine's parts are put together, as the plan says."""

from collections.abc import Container
from dataclasses import replace

import numpy as np
from scipy import sparse

from .._support.arrays import Matrix, is_dask
from . import plan
from .data.base import Data
from .data.blocks import Rows, as_block
from .data.in_memory import InMemory
from .data.row_basis import RowBasis
from .data.sample_space import SampleSpace
from .links import link_for
from .objective import Objective, SampleObjective
from .optimize import StepRule
from .penalty import Ridge
from .rules.certain import Certain
from .rules.fixed_rate import STEPS_A_REPORT, FixedRate
from .rules.quasi_newton import QuasiNewton
from .rules.streaming import Streaming
from .stream import StreamState


def job_of(X: Matrix, n_outputs: int) -> plan.Job:
    form, n_stored, fortran = plan.Form.DASK, X.size, False
    if isinstance(X, np.ndarray):
        form, fortran = plan.Form.DENSE, X.flags.f_contiguous
    elif sparse.issparse(X):
        form = plan.Form.SPARSE
    itemsize = 4 if X.dtype == np.float32 else 8
    return plan.Job(
        form, X.shape[0], X.shape[1], n_stored, n_outputs, itemsize, fortran
    )


def _data(X: Matrix, y: np.ndarray, share: np.ndarray, n_outputs: int) -> Data:
    if is_dask(X):
        from .data.on_dask import OnDask

        return OnDask(job_of(X, n_outputs), X, y, share)
    return InMemory(job_of(X, n_outputs), Rows(as_block(X), y, share))


def make_objective(
    X: Matrix,
    y: np.ndarray,
    n_classes: int,
    sample_weight: np.ndarray,
    alpha: float | np.ndarray,
    fit_intercept: bool,
) -> Objective:
    """Return the objective of one model, or of one per row of ``sample_weight``."""
    link, sample_weight = link_for(n_classes), np.atleast_2d(sample_weight)
    total = sample_weight.sum(axis=1)
    targets = y.astype(float if n_classes == 2 else np.intp, copy=False).reshape(1, -1)
    data = _data(
        X, targets, sample_weight / total[:, None], len(total) * link.n_outputs
    )
    penalty = Ridge(alpha / total, link.n_outputs)
    return Objective(data, link, penalty, fit_intercept, data.dtype)


def _dense_rows(objective: Objective) -> np.ndarray:
    assert isinstance(objective.data, InMemory)
    return objective.data.rows.X.X


def fixed_rate_rule(
    objective: Objective,
    start: np.ndarray,
    rate: float | np.ndarray,
    n_steps: int,
    costed: Container[int] | None = None,
) -> FixedRate:
    """With ``costed``, as in a search, it reports often enough to be interrupted."""
    job = objective.data.job
    space = plan.fixed_rate_space(job, n_steps)
    at_once = STEPS_A_REPORT if costed is None else plan.uninterrupted_steps(job, space)
    if space is plan.Space.FEATURES:
        return FixedRate(objective, start, rate, at_once)
    with np.errstate(all="ignore"):
        samples = SampleSpace(_dense_rows(objective), start, objective.fit_intercept)
    in_samples = SampleObjective(objective, samples)
    return FixedRate(in_samples, samples.start, rate, at_once, costed)


def basis_for(objective: Objective) -> RowBasis | None:
    """Return the basis to descend in, which also serves any stronger penalty."""
    if plan.automatic_space(objective.data.job) is not plan.Space.ROW_BASIS:
        return None
    least_alpha = objective.penalty.curvature / objective.data.share.max()
    return RowBasis.of(_dense_rows(objective), least_alpha)


def automatic_rule(
    objective: Objective, start: np.ndarray, tol: float, basis: RowBasis | None
) -> StepRule:
    if objective.link.n_classes == 1:
        return Certain(objective)
    if basis is None:
        return QuasiNewton(objective, start, tol)
    whole = objective.data
    data = _data(basis.square, whole.y, whole.share, whole.job.n_outputs)
    reduced = replace(objective, data=data, dtype=data.dtype)
    return QuasiNewton(reduced, basis.to_coordinates(start), tol, basis.to_weights)


def fit_rule(
    objective: Objective, start: np.ndarray, rate: float | str, n_steps: int, tol: float
) -> StepRule:
    if isinstance(rate, str):
        return automatic_rule(objective, start, tol, basis_for(objective))
    return fixed_rate_rule(objective, start, rate, n_steps)


def stream_rule(
    objective: Objective, start: np.ndarray, rate: float | str, state: StreamState
) -> StepRule:
    if isinstance(rate, str):
        return Streaming(objective, start, state)
    return fixed_rate_rule(objective, start, rate, 1)
