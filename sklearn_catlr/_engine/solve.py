"""The one place where the engine's parts are put together, as the plan says."""

from collections.abc import Container, Hashable
from dataclasses import replace

import numpy as np
from scipy import sparse

from .._support.arrays import Matrix, is_dask
from .._support.devices import dtype_of, is_foreign, product_type
from . import plan
from .data.base import Data
from .data.blocks import Rows, as_block
from .data.in_memory import InMemory
from .data.on_device import OnDevice
from .data.packed import packed
from .data.reduced import Reduced
from .data.sample_space import SampleSpace
from .hessian.estimate import Hessian
from .links import link_for
from .memo import Memo, fingerprint
from .objective import Objective, SampleObjective
from .optimize import StepRule
from .penalty import penalty_for
from .rules.automatic import Automatic
from .rules.certain import Certain
from .rules.fixed_rate import FixedRate
from .rules.l1.proximal_newton import Estimates, ProximalNewton
from .rules.l1.shortlisting import Shortlisting
from .rules.quasi_newton import QuasiNewton
from .rules.retracing import Retracing
from .rules.streaming import Streaming
from .stream import StreamState
from .threads import hold_blas


def job_of(X: Matrix, n_outputs: int) -> plan.Job:
    (n, d), fortran, is_uint8 = X.shape, False, dtype_of(X) == np.uint8
    form, n_stored = plan.Form.DASK, n * d
    if isinstance(X, np.ndarray):
        form, fortran = plan.Form.DENSE, X.flags.f_contiguous
    elif sparse.issparse(X):
        form, n_stored = plan.Form.SPARSE, X.size
    elif is_foreign(X):
        form = plan.Form.DEVICE
    itemsize = np.dtype(product_type(X)).itemsize
    return plan.Job(form, n, d, n_stored, n_outputs, itemsize, fortran, is_uint8)


def _data(X: Matrix, y: np.ndarray, share: np.ndarray, n_outputs: int) -> Data:
    if is_dask(X):
        from .data.on_dask import OnDask

        return OnDask(job_of(X, n_outputs), X, y, share)
    if is_foreign(X):
        return OnDevice(job_of(X, n_outputs), X, y, share)
    return InMemory(job_of(X, n_outputs), Rows(as_block(X), y, share))


def make_objective(
    X: Matrix,
    y: np.ndarray,
    n_classes: int,
    sample_weight: np.ndarray,
    alpha: float | np.ndarray,
    fit_intercept: bool,
    l1_ratio: float | np.ndarray = 0.0,
    memo: Memo | None = None,
) -> Objective:
    """Return the objective of one model, or of one per row of ``sample_weight``."""
    link, sample_weight = link_for(n_classes), np.atleast_2d(sample_weight)
    total = sample_weight.sum(axis=1)
    targets = y.astype(float if n_classes == 2 else np.intp, copy=False).reshape(1, -1)
    data = _data(
        X, targets, sample_weight / total[:, None], len(total) * link.n_outputs
    )
    penalty = penalty_for(alpha / total, l1_ratio, link.n_outputs)
    return Objective(data, link, penalty, fit_intercept, data.dtype, memo=memo)


def _matrix(objective: Objective) -> np.ndarray:
    assert isinstance(objective.data, InMemory)
    return objective.data.rows.X.X


def _on_bytes(objective: Objective, n_passes: int) -> Objective:
    """Return the objective with its rows as bytes, where the plan allows it."""
    data = objective.data
    if isinstance(data, InMemory) and (X := packed(data.job, data.rows.X.X, n_passes)):
        job = data.job._replace(is_packed=True)
        return replace(objective, data=InMemory(job, data.rows._replace(X=X)))
    return objective


def _sample_space(
    objective: Objective, start: np.ndarray, n_steps: int
) -> SampleSpace | None:
    """Return the space of the rows' amounts, if these steps cost less there."""
    space = plan.fixed_rate_space(objective.data.job, n_steps)
    if space is plan.Space.FEATURES or not objective.penalty.is_smooth:
        return None
    with np.errstate(all="ignore"):
        X, fit_intercept = _matrix(objective), objective.fit_intercept
        return SampleSpace(X, start, fit_intercept, objective.memo)


def _descent_key(objective: Objective, start: np.ndarray, rate: float) -> Hashable:
    """Return all that decides one model's fixed-rate steps, down to their rounding."""
    data, penalty = objective.data, objective.penalty
    arrays = _matrix(objective), data.y, data.share, start
    settings = rate, penalty.curvature, penalty.threshold, objective.fit_intercept
    return data.job, *settings, *map(fingerprint, arrays)


def fixed_rate_rule(
    objective: Objective, start: np.ndarray, rate: float, n_steps: int
) -> FixedRate:
    stepped: Objective | SampleObjective
    if samples := _sample_space(objective, start, n_steps):
        stepped = SampleObjective(objective, samples, samples.to_weights)
    else:
        stepped = objective = _on_bytes(objective, n_steps)
    position = samples.start if samples else start
    if objective.memo is None or not plan.retraces(objective.data.job, n_steps):
        return FixedRate(stepped, position, rate)
    key = _descent_key(objective, start, rate), samples is None
    return Retracing(stepped, position, rate, objective.memo, key)


def batch_rule(
    objective: Objective,
    rates: np.ndarray,
    n_steps: int,
    costed: Container[int],
    needs_weights: bool,
) -> tuple[FixedRate, np.ndarray | None]:
    """Return a search's rule, and any rows that its weights are for in place of X.

    It reports often enough to be interrupted.
    """
    job, start = objective.data.job, objective.zeros()
    if not (samples := _sample_space(objective, start, n_steps)):
        at_once = plan.uninterrupted_steps(job, plan.Space.FEATURES)
        return FixedRate(_on_bytes(objective, n_steps), start, rates, at_once), None
    to_weights = samples.to_weights if needs_weights else samples.on_products
    stepped = SampleObjective(objective, samples, to_weights)
    at_once = plan.uninterrupted_steps(job, plan.Space.SAMPLES)
    rule = FixedRate(stepped, stepped.start, rates, at_once, costed)
    return rule, None if needs_weights else samples.products


def reduced_for(objective: Objective, tol: float, n_fits: int = 1) -> Reduced | None:
    """Return the rows to descend on, which also serve any stronger penalty."""
    data = objective.data
    if not isinstance(data, InMemory):
        return None
    penalty = objective.penalty
    least_alpha = penalty.curvature / data.share.max() if penalty.is_smooth else None
    X, fit_intercept = data.rows.X, objective.fit_intercept
    with np.errstate(all="ignore"):
        return Reduced(
            data.job, X, fit_intercept, least_alpha, tol, n_fits, objective.memo
        )


class Relay:
    """Automatic descents on the same rows and classes, which pass their Hessian on.

    Attributes
    ----------
    rows : ndarray or None
        What their weights are for in place of ``X``, unless it ``needs_weights``.
    """

    def __init__(self, reduced: Reduced | None, needs_weights: bool = True) -> None:
        self._reduced = reduced
        self.rows = reduced.X.X if reduced and not needs_weights else None
        self._hessian: Hessian | Estimates | None = None

    def coordinates(self, weights: np.ndarray) -> np.ndarray:
        return self._reduced.to_coordinates(weights) if self._reduced else weights

    def rule(
        self,
        objective: Objective,
        start: np.ndarray,
        tol: float,
        is_alike: bool = False,
    ) -> Automatic | Shortlisting:
        """``start`` is in `coordinates`. If the last penalty was alike, say so."""
        if reduced := self._reduced:
            whole = objective.data
            job = reduced.job._replace(n_outputs=whole.job.n_outputs)
            data = InMemory(job, Rows(reduced.X, whole.y, whole.share))
            objective = replace(objective, data=data, dtype=data.dtype)
        if self._hessian is None:
            is_smooth = objective.penalty.is_smooth
            with hold_blas():  # or its threads would go on spinning on our cores
                self._hessian = (Hessian if is_smooth else Estimates)(objective)
        else:
            self._hessian.hand_over(is_alike)
        to_weights = reduced.to_weights if reduced and self.rows is None else np.asarray
        if isinstance(self._hessian, Estimates):
            kind = (
                Shortlisting if plan.shortlists(objective.data.job) else ProximalNewton
            )
            return kind(objective, start, tol, self._hessian, to_weights)
        return QuasiNewton(objective, start, tol, self._hessian, to_weights)


def automatic_rule(objective: Objective, start: np.ndarray, tol: float) -> StepRule:
    if objective.link.n_classes == 1:
        return Certain(objective)
    relay = Relay(reduced_for(objective, tol))
    return relay.rule(objective, relay.coordinates(start), tol)


def fit_rule(
    objective: Objective, start: np.ndarray, rate: float | str, n_steps: int, tol: float
) -> StepRule:
    if isinstance(rate, str):
        return automatic_rule(objective, start, tol)
    return fixed_rate_rule(objective, start, rate, n_steps)


def stream_rule(
    objective: Objective, start: np.ndarray, rate: float | str, state: StreamState
) -> StepRule:
    if isinstance(rate, str):
        return Streaming(objective, start, state)
    return fixed_rate_rule(objective, start, rate, 1)
