"""An estimate of the Hessian that follows a descent, renewed when that pays."""

import numpy as np

from ..data.moments import Sampling
from ..objective import Objective
from ..plan import hessian_plan
from .groups import FEWEST_CLASSES, class_groups
from .preconditioner import Preconditioner

CRIPPLED_STEP = 0.05  # a new estimate's step that is cut this short calls for damping
FIRST_DAMPING, LAST_DAMPING = 1e-3, 1e-9  # relative to the cost
DAMPING_GROWTH, DAMPING_DECAY = 10, 0.2
OUTDATING_GAIN = 0.01  # of the cost
SLOW_STEPS, SLOW_PRICES = 50, 4  # an estimate that lasts this long had too few rows


class Hessian:
    def __init__(self, objective: Objective) -> None:
        self._objective, self._plan = objective, hessian_plan(objective.data.job)
        self._dtype: type = np.float32 if self._plan.float32 else np.float64
        self._fraction = self._plan.fraction
        self._spread = np.ones(objective.data.job.n_features)
        self._centre: np.ndarray | None = None
        self._damping = self._damping_used = 0.0  # curvature added to every row
        self._age, self._cost_then, self._gained = 0, np.inf, 0.0
        self.is_stale, self.is_dense = True, self._plan.rank is None

    @property
    def is_new(self) -> bool:
        return not self._age

    def is_true_within(self, gain: float) -> bool:
        """Tell whether it is undamped, and from at most ``gain`` up the slope."""
        return self._gained <= gain and not self._damping_used

    def use(self, objective: Objective) -> None:
        self._objective = objective

    def discard(self) -> None:
        self.is_stale, self._damping = True, 0.0

    def after_step(self, length: float, cost: float) -> None:
        """Judge a step of this length, and settle what the next estimate will be."""
        self._age, self._gained = self._age + 1, self._cost_then - cost
        paid_off, self.is_stale = self._age >= self._plan.price / 2, True
        if length < CRIPPLED_STEP and self._age == 1:
            # Rows that the model is sure of have no curvature, yet bar a long step.
            self._damping = max(DAMPING_GROWTH * self._damping, FIRST_DAMPING * cost)
        elif self._damping and paid_off:
            self._damping *= DAMPING_DECAY if self._damping > LAST_DAMPING * cost else 0
        elif self._age >= SLOW_STEPS + SLOW_PRICES * self._plan.price:
            self._fraction *= 2
        else:
            self.is_stale = paid_off and self._gained > OUTDATING_GAIN * cost

    def _sampling(self, groups: np.ndarray) -> Sampling:
        objective, rank = self._objective, self._plan.rank
        d = objective.data.job.n_features
        if self._centre is None:
            centred = objective.fit_intercept and rank != 0
            self._centre = objective.data.column_means() if centred else np.zeros(d)
        probes = None
        if rank is not None:
            probes = np.random.default_rng(0).standard_normal((d, rank))
            probes = (probes / self._spread[:, None]).astype(self._dtype)
        # With no penalty, a column that a sample missed would have no curvature at all.
        fraction = 1 if objective.penalty.is_zero else self._fraction
        return Sampling(
            groups,
            self._damping,
            fraction,
            self._centre,
            probes,
            self._dtype,
            objective.dtype,
        )

    def _estimate(self, weights: np.ndarray) -> Preconditioner | None:
        objective, groups = self._objective, np.eye(len(weights))
        data, link = objective.data, objective.link
        if weights.any() and len(weights) >= FEWEST_CLASSES:
            groups = class_groups(data.confusion(link, weights, objective.dtype))
        # At the start, all classes look alike.
        sampling = self._sampling(groups if weights.any() else groups[:1])
        moments = data.moments(link, weights, sampling)
        if not (
            np.isfinite(moments.second).all() and np.isfinite(moments.squares).all()
        ):
            return None
        return Preconditioner(objective, groups, sampling, moments)

    def refresh(self, weights: np.ndarray, cost: float) -> None:
        vars(self).pop("_inverse", None)  # or there would be two in memory
        inverse = self._estimate(weights)
        if self._dtype == np.float32 and (inverse is None or inverse.blurred):
            self._dtype, inverse = np.float64, None
            inverse = self._estimate(weights)
        if inverse is None:
            raise FloatingPointError
        self._inverse, self._spread = inverse, inverse.spread
        self._age, self._cost_then, self._gained = 0, cost, 0.0
        self.is_stale, self._damping_used = False, self._damping

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        return self._inverse(gradient)

    def centred(self, gradient: np.ndarray) -> np.ndarray:
        """Return the gradient of ``w`` as it would be with the intercept settled."""
        return (
            gradient[:, :-1] - gradient[:, -1:] * self._inverse.means[: len(gradient)]
        )
