"""L1 on wide data: a descent on the likeliest columns, with checks on the others."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from ... import plan
from ...hessian.working_set import highest
from ...objective import Objective
from ...optimize import Stop
from ...threads import hold_blas
from ..descent import Descent
from .proximal_newton import Estimates, ProximalNewton

LISTED_PULL = 0.8  # of the threshold: such a column may yet come into use
SLOWED = 0.05  # of a round's gain: after a step that gains less, the others are checked
MOST_COLUMNS = 0.7  # a longer list might as well be all of them


class Shortlisting(Descent):
    """It arrives when its descent has, and no column outside the list is pulled in."""

    _descent: ProximalNewton | None = None  # until the first step

    def __init__(
        self,
        objective: Objective,
        start: np.ndarray,
        tol: float,
        estimates: Estimates,
        to_weights: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self._whole, self._tol, self._estimates = objective, tol, estimates
        self._to_weights, self._threads = to_weights, ExitStack()
        is_used = start[:, :-1].any(axis=0)
        is_used[0] = True
        self._columns = np.flatnonzero(is_used)
        self._listed = objective.on_columns(self._columns)
        self._inside = start[:, np.append(self._columns, -1)]
        if not self._inside.any():
            self._inside = self._listed.without_features()
        self._gained, self._is_checking = 0.0, True

    @property
    def position(self) -> np.ndarray:
        weights = self._whole.zeros()
        weights[:, np.append(self._columns, -1)] = self._inside
        return weights

    @property
    def weights(self) -> np.ndarray:
        return self._to_weights(self.position)

    @contextmanager
    def running(self) -> Iterator[None]:
        with hold_blas(), self._threads:
            if self._descent:
                self._threads.enter_context(self._descent.running())
            yield

    def _pulls(self) -> np.ndarray:
        """Return each column's steepest slope, in units of the threshold."""
        pulls = self._listed.steepest_slopes(self._inside)
        if not np.isfinite(pulls).all():
            raise FloatingPointError
        return pulls / self._whole.penalty.threshold

    def _choose(self, pulls: np.ndarray, keeps_all: bool) -> np.ndarray:
        """Return the columns that are kept, and as many again of the most pulled."""
        kept = self._columns
        if not keeps_all:
            kept = kept[self._inside[:, :-1].any(axis=0)]
        pulls[kept] = np.inf
        most = len(kept) + max(len(kept), plan.first_shortlist(self._whole.data.job))
        width = int(np.clip(np.count_nonzero(pulls > LISTED_PULL), 1, most))
        if width > MOST_COLUMNS * len(pulls):
            return np.arange(len(pulls))
        return highest(pulls, width)

    def _begin_round(self, columns: np.ndarray) -> None:
        self._threads.close()
        _, old, new = np.intersect1d(self._columns, columns, True, return_indices=True)
        start = np.zeros((len(self._inside), len(columns) + 1))
        start[:, np.append(new, -1)] = self._inside[:, np.append(old, -1)]
        self._descent, self._listed = None, self._whole  # or two copies would be held
        if len(columns) < self._whole.data.job.n_features:
            self._listed = self._whole.on_columns(columns)
        self._columns, self._inside = columns, start
        self._estimates.move_to(self._listed)
        self._descent = ProximalNewton(
            self._listed, start, self._tol, self._estimates, np.asarray
        )
        self._threads.enter_context(self._descent.running())
        self._gained, self._is_checking = 0.0, True

    def _descend(self) -> tuple[float, Stop | None]:
        if self._descent is None:
            self._begin_round(self._choose(self._pulls(), keeps_all=False))
        assert self._descent is not None
        costs, stop = self._descent.advance(1)
        cost, self._inside = costs.item(), self._descent.position
        has_every_column = self._listed is self._whole
        if stop is Stop.NOT_FINITE or has_every_column:
            return cost, stop
        gain = cost - self._descent.cost
        self._gained += gain
        if stop or (self._is_checking and gain <= SLOWED * self._gained):
            pulls = self._pulls()
            if np.delete(pulls, self._columns).max() > 1:
                # A list that only grows cannot go round in circles.
                self._begin_round(self._choose(pulls, keeps_all=stop is not None))
                return cost, None
            self._is_checking = False
        return cost, stop
