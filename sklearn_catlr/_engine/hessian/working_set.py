"""The Hessian under L1: only that of the weights which are not zero, or soon may be."""

import numpy as np

from ..data.drawing import stride_for
from ..data.moments import Curvature, Sampling
from ..ladder import widest_block
from ..methods import Classes, Method
from ..objective import Objective
from ..plan import Form
from ..working_ladder import (
    Extent,
    first_width,
    is_worth_sharing,
    working_ladder,
    working_rent,
)
from .preconditioner import LEAST_MASS, Spread
from .quadratic import Quadratic
from .schedule import Schedule

# A weight may soon leave zero if its slope is within a margin of the threshold.
NARROWEST_MARGIN, WIDEST_MARGIN = 0.02, 0.3  # as shares of the threshold
MARGIN_AN_IMBALANCE = 0.5
LEAST_SAMPLED = 0.3  # of a column's curvature: a sample can miss its few rows
FIRMNESS = 1e4  # times the diagonal's rounding. More would bar nearly equal columns
CROWDED = 0.95  # of the widest block that fits in memory
LEAST_VARIANCE = 1e-30  # of a column's squared mean

# Where each coordinate is among the weights, then the blocks and the diagonal.
Estimate = tuple[np.ndarray, np.ndarray, np.ndarray]


def highest(ranks: np.ndarray, count: int) -> np.ndarray:
    """Return the places of the highest ranks along the last axis, in order."""
    return np.sort(np.argpartition(-ranks, count - 1)[..., :count])


def _margin(is_used: np.ndarray, pulls: np.ndarray) -> float:
    """Return how far slopes may yet move, going by the most unbalanced one."""
    imbalance = max(pulls.max() - 1, 1 - pulls[is_used].min(initial=1))
    return np.clip(MARGIN_AN_IMBALANCE * imbalance, NARROWEST_MARGIN, WIDEST_MARGIN)


def _firm_up(hessian: np.ndarray, columns: np.ndarray, n_classes: int) -> None:
    """Give a little curvature to moving all classes alike, or it would be singular."""
    firmness = FIRMNESS * float(np.finfo(hessian.dtype).eps)
    (full,) = np.nonzero(np.bincount(columns)[columns] == n_classes)
    own = full.reshape(n_classes, -1)  # the classes' places, for each such column
    roots = np.sqrt(firmness / n_classes * hessian[own, own])
    hessian[own[:, None], own] += roots[:, None] * roots


class WorkingSet:
    """Some weights and every intercept, with a `Quadratic` in them.

    An intercept's coordinate is the logit at the columns' means, which decouples it.
    """

    quadratic: Quadratic

    def __init__(self, objective: Objective) -> None:
        job, self._fit_intercept = objective.data.job, objective.fit_intercept
        self._float32, self._is_shared = not job.is_small, False
        self._rent = working_rent(job)
        # Only one output starts a table on a block, so the others need no count.
        self._is_table = job.n_outputs == 1 and objective.data.n_common_columns() > 0
        self.schedule, self._solving_work = Schedule((), 0, self._rent), 0.0
        self.move_to(objective)

    def move_to(self, objective: Objective) -> None:
        """Take up these columns, on the rung that has been reached."""
        job = objective.data.job
        vars(self).pop("quadratic", None)
        self.schedule.is_stale = True
        self._first_width = min(first_width(job), job.n_features)
        self.means = np.zeros((job.n_outputs, job.n_features))
        self._is_dense = job.form is not Form.SPARSE
        if self._fit_intercept and self._is_dense:
            with np.errstate(all="ignore"):
                self.means += objective.data.rough_moments[0]

    def hand_over(self, is_alike: bool) -> None:
        """Begin another descent, whose penalty may be like the last one's."""
        if not self._is_shared:  # it may widen, and then each rung has another price
            self.schedule, self._is_shared = Schedule((), 0, self._rent), True
        elif is_alike and "quadratic" in vars(self):
            self.schedule.hand_over(is_outdated=False)
            self.quadratic.forget()
        else:
            self.schedule.hand_over(is_outdated=True)

    def release(self) -> None:
        """Free the quadratic, while another model is in use."""
        vars(self).pop("quadratic", None)
        self.schedule.discard()

    def leave_float32(self) -> bool:
        """Make the next estimates in float64; tell whether that is a change."""
        was_float32, self._float32 = self.schedule.method.float32, False
        self.schedule.discard()
        return was_float32

    def fits_one_matrix(self, w: np.ndarray) -> bool:
        """Tell whether one has room for the weights in use, and the intercepts."""
        return bool(np.count_nonzero(w) + len(w) < widest_block(1, self._float32))

    def is_crowded(self, w: np.ndarray) -> bool:
        """Tell whether a class's weights leave the widest block no room to grow.

        Dense columns that are left outside it make every step overshoot.
        """
        room = CROWDED * widest_block(len(w), self._float32)
        return self._is_dense and np.count_nonzero(w, axis=1).max() > room

    def count_solve(self, work: float) -> None:
        """Note what minimising the quadratic took, as that can be most of a step."""
        self._solving_work = (self._solving_work + work) / 2

    def inside(self, by_weight: np.ndarray) -> np.ndarray:
        return by_weight.take(self._places)

    def direction(self, step: np.ndarray) -> np.ndarray:
        """Return a step in the coordinates as one in the weights."""
        k, d = self.means.shape
        direction = np.zeros((k, d + 1))
        direction.put(self._places, step)
        db = direction[:, -1] - np.vecdot(direction[:, :-1], self.means)
        direction[:, -1] = (db - db.mean() if k > 1 else db) * self._fit_intercept
        return direction

    def refresh(
        self, objective: Objective, weights: np.ndarray, cost: float, pulls: np.ndarray
    ) -> None:
        """``pulls`` are the sizes of the centred slopes, in units of the threshold."""
        if old := vars(self).pop("quadratic", None):  # or two would be in memory
            # Digits matter less than a matrix over all classes, if only one can be had.
            is_too_wide = old.head > widest_block(1, float32=False)
            self._float32 &= not old.blurred or is_too_wide
            del old
        places, blocks, diagonal = self._estimate(objective, weights, pulls)
        if self._float32 and not np.isfinite(diagonal).all():
            self._float32 = False
            places, blocks, diagonal = self._estimate(objective, weights, pulls)
        if not np.isfinite(diagonal).all():
            raise FloatingPointError
        ridge = np.full(weights.shape, LEAST_MASS)
        ridge[:, :-1] = objective.penalty.curvature + LEAST_VARIANCE * self.means**2
        self._places, self.is_weight = places, (places + 1) % weights.shape[1] > 0
        self.quadratic = Quadratic(blocks, diagonal + self.inside(ridge))
        self.schedule.renewed(cost)

    def _estimate(
        self, objective: Objective, weights: np.ndarray, pulls: np.ndarray
    ) -> Estimate:
        job, k, is_used = objective.data.job, len(weights), weights[:, :-1] != 0
        # A search's next fit has other slopes, and should find its weights here too.
        margin = WIDEST_MARGIN if self._is_shared else _margin(is_used, pulls)
        ranks = np.where(is_used, np.inf, pulls)
        n_used, n_near = is_used.sum(axis=1), (ranks > 1 - margin).sum(axis=1)
        # Most of the weights that are pulled now will not be once a few have moved.
        widths = n_near.clip(1, np.maximum(2 * n_used, n_used + self._first_width))
        if self._is_dense and not self.is_crowded(weights[:, :-1]):
            widths = widths.clip(1, widest_block(k, self._float32))
        n_moving = int(widths.max())
        if job.is_small:
            widths = np.maximum(widths, self._first_width)
        elif self._is_shared and is_worth_sharing(job):
            widths = np.full(k, job.n_features)
        size = widths.sum()
        if self.fits_one_matrix(weights[:, :-1]):
            size = min(size, widest_block(1, self._float32) - k)
        schedule, width = self.schedule, int(widths.max())
        extent = Extent(width, n_moving, int(size) + k)
        schedule.ladder = working_ladder(
            job, extent, self._is_table, self._float32, self._solving_work
        )
        rounded: np.ndarray = weights.astype(objective.logit_dtype)
        curvature = Curvature(
            objective.link,
            rounded,
            None,
            schedule.damping,
            objective.dtype,
            damps_errors=not self._is_dense,
        )
        if schedule.method.classes is Classes.JOINT:
            chosen = highest(ranks.ravel(), size)
            return self._joint(objective, curvature, schedule.method, chosen)
        return self._by_class(
            objective, curvature, schedule.method, highest(ranks, width)
        )

    def _joint(
        self,
        objective: Objective,
        curvature: Curvature,
        method: Method,
        chosen: np.ndarray,
    ) -> Estimate:
        k, d = self.means.shape
        spread = Spread.of(
            objective.data.diagonal_moments(curvature),
            0,
            self._fit_intercept,
        )
        self.means[:] = spread.mass @ spread.means / spread.mass.sum()
        classes, columns = np.divmod(chosen, d)
        used, among_used = np.unique(columns, return_inverse=True)
        sampling = _sampling(objective, method, used, self.means[0, used])
        own_columns = [among_used[classes == c] for c in range(k)]
        hessian = objective.data.joint_moments(curvature, sampling, own_columns)
        places = np.union1d(chosen + classes, np.arange(k) * (d + 1) + d)
        _firm_up(hessian, places % (d + 1), k)
        diagonal = hessian.diagonal().astype(float)
        if not self._fit_intercept:
            intercepts = places % (d + 1) == d
            hessian[intercepts] = hessian[:, intercepts] = 0
        if sampling.fraction < 1:
            whole = np.column_stack((spread.diagonal, spread.mass)).take(places)
            diagonal = np.maximum(diagonal, LEAST_SAMPLED * whole)
        return places[None], hessian[None], diagonal[None]

    def _by_class(
        self,
        objective: Objective,
        curvature: Curvature,
        method: Method,
        columns: np.ndarray,
    ) -> Estimate:
        data, head, (k, d) = objective.data, method.head, self.means.shape
        classes, blocks = np.arange(k)[:, None], np.zeros((k, 0, 0))
        diagonal = np.zeros((k, columns.shape[1] + 1))
        is_whole = method.n_rows >= data.job.n_samples and head == columns.shape[1]
        # Sparse rows have no rough means, and products about zero would lose digits.
        if not (is_whole and self._is_dense):
            spread = Spread.of(data.diagonal_moments(curvature), 0, self._fit_intercept)
            if 0 < head < columns.shape[1]:  # blocks go to those with most curvature
                order = np.argpartition(-spread.diagonal[classes, columns], head)
                columns = np.take_along_axis(columns, order, axis=1)
            self.means, diagonal[:, -1] = spread.means, spread.mass
            diagonal[:, :-1] = spread.diagonal[classes, columns]
        if head:
            inside = columns[:, :head]
            centre = self.means[classes, inside]
            moments = data.sampled_moments(
                curvature, _sampling(objective, method, inside, centre)
            )
            sampled, blocks = (
                Spread.of(moments, centre, self._fit_intercept),
                moments.second,
            )
            offsets = (sampled.means - centre) * np.sqrt(sampled.mass)[:, None]
            for block, offset in zip(blocks, offsets.astype(blocks.dtype), strict=True):
                block -= np.outer(offset, offset)
            self.means[classes, inside], diagonal[:, -1] = sampled.means, sampled.mass
            diagonal[:, :head] = np.maximum(
                sampled.diagonal, LEAST_SAMPLED * diagonal[:, :head]
            )
        places = np.column_stack((columns, np.full(k, d))) + classes * (d + 1)
        return places, blocks, diagonal


def _sampling(
    objective: Objective, method: Method, columns: np.ndarray, centre: np.ndarray
) -> Sampling:
    n, dtype = (
        objective.data.job.n_samples,
        np.float32 if method.float32 else np.float64,
    )
    fraction = method.n_rows / n
    return Sampling(
        False, fraction, stride_for(n, fraction), columns, centre, None, dtype
    )
