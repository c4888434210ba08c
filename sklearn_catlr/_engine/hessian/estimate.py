"""The inverse Hessian of a smooth objective, by whichever method the ladder names."""

from functools import partial

import numpy as np

from ..data.blocks import ALL, Columns
from ..data.drawing import stride_for
from ..data.moments import Curvature, Sampling
from ..ladder import (
    first_rung,
    ladder_for,
    rent_for,
    with_sparse_factors,
)
from ..methods import Classes, Method
from ..objective import Objective
from ..plan import Form
from .groups import FEWEST_CLASSES, class_clusters
from .joint import Joint
from .preconditioner import Preconditioner, Spread
from .schedule import Schedule
from .sparse_factor import Elimination

Inverse = Preconditioner | Joint

SMALLEST_UNIT = 1e-12  # of the largest: keeps the probes within float32's range


def _probes(objective: Objective, rank: int, spread: Spread | None) -> np.ndarray:
    """Return random directions, to which every column matters alike."""
    shape = objective.data.job.n_features, rank
    if not rank:
        return np.empty(shape, np.float32)
    probes = np.random.default_rng(0).random(shape, np.float32) - 0.5
    if spread is not None:
        units = np.sqrt(spread.diagonal.mean(axis=0) + objective.penalty.curvature)
        probes /= (units / (units.max() or 1)).clip(SMALLEST_UNIT)[:, None]
    return probes


def _curvature(
    objective: Objective, method: Method, weights: np.ndarray, damping: float
) -> Curvature:
    weights, n = weights.astype(objective.logit_dtype), objective.data.job.n_samples
    curvature = Curvature(objective.link, weights, None, damping, objective.dtype)
    if (
        method.classes is Classes.OWN
        and len(weights) >= FEWEST_CLASSES
        and weights.any()
    ):
        confusion = objective.data.confusion(
            curvature, stride_for(n, method.n_rows / n)
        )
        return curvature._replace(clusters=class_clusters(confusion))
    return curvature


def _diagonal(
    objective: Objective, curvature: Curvature, spread: Spread
) -> Preconditioner:
    inverse, penalty = Preconditioner(objective, curvature, spread), objective.penalty
    if penalty.is_smooth and penalty.curvature and objective.data.has_uneven_rows():
        inverse.temper(penalty.curvature)
    return inverse


def _finite(*arrays: np.ndarray) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


class Hessian:
    """The latest estimate. Each gives the next its centre and its units."""

    def __init__(self, objective: Objective) -> None:
        ladder = ladder_for(objective.data.job, objective.data.n_common_columns())
        with np.errstate(all="ignore"):
            redundancy = objective.data.redundancy() if len(ladder) > 1 else None
        rung, rent = first_rung(ladder, redundancy), rent_for(redundancy)
        self.schedule = Schedule(ladder, rung, rent)
        self._inverse: Inverse | None = None
        self._spread: Spread | None = None
        self._drifts: np.ndarray | None = None  # until they are needed
        self._elimination: Elimination | None = None  # likewise
        self._float32_serves = True

    def _sampling(
        self, objective: Objective, method: Method, shared: bool, columns: Columns = ALL
    ) -> Sampling:
        n, spread = objective.data.job.n_samples, self._spread
        float32 = method.float32 and self._float32_serves
        dtype: type = np.float32 if float32 else np.float64
        if spread is None:
            centre = objective.data.rough_moments[0] * objective.fit_intercept
        else:
            centre = spread.mass @ spread.means[:, columns] / spread.mass.sum()
        if objective.data.dtype == dtype:  # subtracting another type is slow
            centre = centre.astype(dtype)
        probes: np.ndarray | None = None
        if method.rank is not None:
            probes = _probes(objective, method.rank, spread).astype(dtype, copy=False)
        # With no penalty, a column that a sample missed would have no curvature at all.
        fraction = 1 if objective.penalty.is_zero else method.n_rows / n
        stride = stride_for(n, fraction)
        return Sampling(shared, fraction, stride, columns, centre, probes, dtype)

    def _joint(
        self, objective: Objective, method: Method, curvature: Curvature
    ) -> Joint | None:
        sampling = self._sampling(objective, method, shared=False)
        places = [np.arange(len(sampling.centre))] * len(curvature.weights)
        products = objective.data.joint_moments(curvature, sampling, places)
        return (
            Joint(objective, products, sampling.centre) if _finite(products) else None
        )

    def _by_group(
        self, objective: Objective, method: Method, curvature: Curvature
    ) -> Preconditioner | None:
        data, centred, spread = objective.data, objective.fit_intercept, None
        columns: Columns = ALL
        has_tail = data.job.form is Form.SPARSE and method.head < data.job.n_features
        if has_tail or method.is_sparse:
            spread = Spread.of(data.diagonal_moments(curvature), 0, centred)
            if not _finite(spread.diagonal):
                return None
            if method.is_sparse:
                return self._exact(objective, curvature, spread)
            if not method.head:
                return _diagonal(objective, curvature, spread)
            by_curvature = np.argpartition(-spread.diagonal.sum(axis=0), method.head)
            columns, self._spread = np.sort(by_curvature[: method.head]), spread
        # At the start, all classes look alike.
        alike = method.classes is Classes.SHARED or not curvature.weights.any()
        shared = alike and len(curvature.weights) > 1
        sampling = self._sampling(objective, method, shared, columns)
        moments = data.sampled_moments(curvature, sampling)
        if not _finite(moments.second, moments.squares):
            return None
        spread = spread or Spread.of(moments, sampling.centre, centred)
        inverse = Preconditioner(objective, curvature, spread)
        if moments.second.size:
            inverse.add_blocks(sampling, moments)
        return inverse

    def _exact(
        self, objective: Objective, curvature: Curvature, spread: Spread
    ) -> Preconditioner:
        assert self._elimination is not None
        inverse = Preconditioner(objective, curvature, spread)
        inverse.add_exact(partial(self._elimination.factors, objective, curvature))
        return inverse

    def look_for_sparsity(self, objective: Objective) -> None:
        """Once a descent on sparse rows is slow, see what exact factors would cost."""
        job, schedule = objective.data.job, self.schedule
        if schedule.is_slow and job.form is Form.SPARSE and self._elimination is None:
            found = self._elimination = Elimination(objective)
            schedule.ladder = with_sparse_factors(
                job, schedule.ladder, schedule.method, found.n_products, found.n_entries
            )

    def hand_over(self, is_alike: bool) -> None:
        """Begin another descent, whose penalty may be like the last one's."""
        self.schedule.hand_over(is_outdated=not is_alike or self._inverse is None)

    def refresh(self, objective: Objective, weights: np.ndarray, cost: float) -> None:
        self._inverse, method = None, self.schedule.method  # or two would be in memory
        curvature = _curvature(objective, method, weights, self.schedule.damping)
        estimate = self._joint if method.classes is Classes.JOINT else self._by_group
        inverse = estimate(objective, method, curvature)
        is_lost = inverse is None or inverse.blurred
        if is_lost and method.float32 and self._float32_serves:
            self._float32_serves, inverse = False, None
            inverse = estimate(objective, method, curvature)
        if inverse is None:
            raise FloatingPointError
        self._inverse, self._spread = inverse, inverse.spread
        self._drifts = None
        self.schedule.renewed(cost)

    @property
    def spread(self) -> Spread:
        assert self._spread is not None
        return self._spread

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        assert self._inverse is not None
        return self._inverse(gradient)

    def squared_slope(self, gradient: np.ndarray) -> float:
        """Return ``|dw|**2`` as it would be with the intercept settled."""
        centred = self.spread.centred(gradient)
        return float(np.vdot(centred, centred)) + self.hidden_slope(gradient)

    def hidden_slope(self, gradient: np.ndarray) -> float:
        """Return the most of it that could be cancelled by means which have drifted."""
        if self.schedule.is_new:
            return 0.0
        if self._drifts is None:
            self._drifts = self.spread.squared_drifts()[: len(gradient)]
        return float(gradient[:, -1] ** 2 @ self._drifts)
