"""The automatic rule under L1: to the minimum of a quadratic model plus the penalty."""

from collections.abc import Callable

import numpy as np

from ...hessian.estimate import Hessian
from ...hessian.working_set import WorkingSet
from ...methods import Classes
from ...objective import Objective
from ...optimize import Stop
from ...penalty import ElasticNet
from ..automatic import Automatic
from ..line_search import Found
from . import choice
from .all_weights import AllWeights
from .few_weights import FewWeights
from .model import Model
from .slopes import Slopes
from .sparse_columns import SparseColumns


class Estimates:
    """Each model's Hessian, which one descent may pass on to the next.

    Attributes
    ----------
    damping : float
        The latest, which outlasts a change of model.
    sweeps_crawl : bool
        Whether `SparseColumns` has been found too slow.
    """

    def __init__(self, objective: Objective) -> None:
        self.working = WorkingSet(objective)
        self.whole: Hessian | None = None  # until it is needed
        self.damping, self.sweeps_crawl = 0.0, False

    def move_to(self, objective: Objective) -> None:
        """Go on with other columns of the same rows."""
        self.working.move_to(objective)
        self.whole = None

    def hand_over(self, is_alike: bool) -> None:
        self.damping, self.sweeps_crawl = 0.0, False
        self.working.hand_over(is_alike)
        if self.whole:
            self.whole.hand_over(is_alike)


class ProximalNewton(Automatic):
    """It starts on a working set, and may try each other model once."""

    def __init__(
        self,
        objective: Objective,
        start: np.ndarray,
        tol: float,
        estimates: Estimates,
        to_weights: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        if not start.any():  # where every weight's pull is judged from
            start = objective.without_features()
        self._model: Model = FewWeights(objective, estimates.working, tol)
        super().__init__(objective, start, tol, self._model.schedule, to_weights)
        assert isinstance(objective.penalty, ElasticNet)
        self._estimates, self._penalty = estimates, objective.penalty
        self._tried: set[type] = set()
        self._has_exact_zeros = True  # a shortened step stops short of them
        self._known: Slopes | None = None

    def _slopes(self) -> Slopes:
        """Return those at the present point. On wide data they are much of a step."""
        if self._known is None or self._known.point is not self._point:
            self._known = self._model.slopes_at(self._point)
        return self._known

    def _propose(self, is_thorough: bool = False) -> None:
        self._direction, self._estimated_gap = self._model.propose(
            self._slopes(), self._may_have_arrived(), is_thorough
        )
        if len(self._direction) > 1:
            self._shift(self.position[:, :-1], self._direction[:, :-1])

    def _is_direction_dear(self) -> bool:
        is_coupled = self._schedule.method.classes is Classes.JOINT
        return is_coupled or isinstance(self._model, SparseColumns)

    def _shift(self, w: np.ndarray, step: np.ndarray) -> None:
        """Add to ``step`` the best move of all classes alike, which costs no loss.

        A model that overstates the curvature there would crawl.
        """
        target = w + step
        if (shift := self._penalty.common_shift(target)).any():
            step[:] = target - shift - w

    def _refresh(self) -> None:
        self._model.refresh(self._objective, self._slopes())
        self._has_exact_zeros, self._known = True, None  # the centre has moved
        self._propose()

    def _heads_for_zeros(self) -> bool:
        """Tell whether the whole step would bring some weight to zero."""
        assert self._direction is not None
        return bool(self.position[self.position + self._direction == 0].any())

    def _move(self, found: Found) -> None:
        self._has_exact_zeros = found.length == 1 or not self._heads_for_zeros()
        before, self._point = self._slopes(), found.end
        self._model.learn(before, self._slopes(), found.length)
        # A direction is dear, and wasted if the estimate is about to be renewed.
        self._direction = None
        if self._may_have_arrived():  # only the lasso's bound needs the model's word
            self._propose(is_thorough=not self._penalty.curvature)

    def _may_have_arrived(self) -> bool:
        """Tell whether the bound is met, so that the model's estimate now decides."""
        return self._bound() <= self._stopping.allowed(self._point.cost)

    def _bound(self) -> float:
        return self._slopes().bound if self._has_exact_zeros else np.inf

    def _change_to(self, model: Model) -> None:
        self._tried.add(type(model))
        self._estimates.working.release()
        self._model, self._schedule, self._direction = model, model.schedule, None
        if isinstance(model, SparseColumns):
            self._schedule.damping = self._estimates.damping

    def _go_back(self) -> None:
        self._estimates.whole = None
        self._change_to(FewWeights(self._exact, self._estimates.working, self._tol))

    def _try_another(self) -> None:
        objective, slopes, estimates = self._exact, self._slopes(), self._estimates
        untried = {AllWeights, SparseColumns} - self._tried
        if estimates.sweeps_crawl:
            untried.discard(SparseColumns)
        if SparseColumns in untried and choice.takes_sparse_columns(
            objective.data.job, self.position[:, :-1], self._schedule
        ):
            # Its flat directions would take float32's rounding for slopes.
            self._go_on_in_float64()
            self._change_to(SparseColumns(objective, self._tol))
        elif AllWeights in untried and choice.takes_all_weights(
            objective, slopes, estimates.working
        ):
            estimates.whole = estimates.whole or Hessian(objective)
            self._change_to(AllWeights(objective, estimates.whole, slopes, self._tol))

    def _is_lost(self) -> bool:
        model, job = self._model, self._exact.data.job
        if self._schedule.n_passes > choice.MOST_PASSES:
            return True
        return isinstance(model, AllWeights) and not choice.keeps_all_weights(
            job, self._slopes(), model.n_unsettled, self._estimates.working
        )

    def _step(self) -> Stop | None:
        model, w = self._model, self.position[:, :-1]
        working = self._estimates.working
        if isinstance(model, FewWeights):
            self._try_another()
        elif isinstance(model, SparseColumns) and choice.leaves_sweeps(
            w, model.n_crawls, working
        ):
            self._estimates.sweeps_crawl = True
            working.schedule.climb_to_top()
            self._go_back()
        elif self._is_lost():
            self._go_back()
        elif isinstance(model, AllWeights) and self._schedule.is_slow:
            self._try_another()
        if not self._schedule.is_stale:
            self._schedule.is_stale = self._model.is_spent(self._slopes())
        stop = super()._step()
        self._estimates.damping = self._schedule.damping
        return None if stop is Stop.STALLED and self._finds_a_way() else stop

    def _finds_a_way(self) -> bool:
        """Go back to a dense block, or give that more digits, if either is left."""
        if isinstance(self._model, FewWeights):
            return self._estimates.working.leave_float32()
        self._go_back()
        return True
