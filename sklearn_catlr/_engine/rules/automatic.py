"""What the automatic rules share: a direction, a line search, and a verdict."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from .. import plan
from ..hessian.schedule import Schedule
from ..objective import Objective
from ..optimize import Stop
from ..threads import hold_blas
from .descent import Descent
from .line_search import Found, Point, line_search, noise_in
from .stopping import Stopping

FLOAT32_REACH = 1e-4  # gradients see gaps this far under the cost's noise
FLOAT32_WANDERING = 0.1  # or only this far, if the loss is flat along some direction
FLOAT32_TOL = 1e-4  # float32 can confirm so loose a tolerance by itself


class Automatic(Descent):
    """Steps of its own choosing, until the objective is within ``tol`` of its optimum.

    ``to_weights`` turns the objective's coordinates into the weights to report.
    """

    _direction: np.ndarray | None = None  # until one is needed
    _estimated_gap: float  # what the latest direction promised
    _previous_gap = np.inf

    def __init__(
        self,
        objective: Objective,
        start: np.ndarray,
        tol: float,
        schedule: Schedule,
        to_weights: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self._objective = self._exact = objective.at_finest()
        self._tol, self._schedule, self._to_weights = tol, schedule, to_weights
        self._point = Point(start, np.nan, start)  # evaluated by the first step
        self._stopping, self._threads = Stopping(objective, tol), ExitStack()

    @abstractmethod
    def _refresh(self) -> None:
        """Estimate the Hessian at the present point, and choose a direction."""

    @abstractmethod
    def _propose(self) -> None:
        """Choose a direction with the present estimate."""

    @abstractmethod
    def _move(self, found: Found) -> None:
        """Go to the end of a step, and learn from it."""

    @abstractmethod
    def _bound(self) -> float:
        """Return a limit on the gap that does not rest on the Hessian."""

    def _is_direction_dear(self) -> bool:
        """Tell whether choosing one takes as long as many passes."""
        return False

    @property
    def position(self) -> np.ndarray:
        return self._point.weights

    @property
    def cost(self) -> float:
        return self._point.cost

    @property
    def weights(self) -> np.ndarray:
        return self._to_weights(self.position)

    @contextmanager
    def running(self) -> Iterator[None]:
        # NumPy and SciPy each bring a BLAS, whose idle threads would fight each other.
        with hold_blas(), self._threads:
            if not np.isnan(self._point.cost):
                self._use(self._objective)
            yield

    def _use(self, objective: Objective) -> None:
        self._threads.close()
        self._threads.enter_context(objective.running())
        self._objective = objective

    def _descend(self) -> tuple[float, Stop | None]:
        if np.isnan(self._point.cost):
            self._begin()
        return self._point.cost, self._step()

    def _begin(self) -> None:
        start, data = self.position, self._exact.data
        in_float32 = plan.descends_in_float32(data.job) and data.survives_float32()
        self._use(self._exact.in_float32() if in_float32 else self._exact)
        point = Point.at(self._objective, start)
        if start.any() and not point.cost < np.log(self._exact.link.n_classes):
            point = Point.at(self._objective, self._exact.zeros())  # a better start
        if in_float32 and not point.is_finite:
            self._use(self._exact)
            point = Point.at(self._exact, point.weights)
        if not point.is_finite:
            raise FloatingPointError
        self._point = point

    def _excess(self) -> float:
        return self._stopping.excess(self._point.cost, self._estimated_gap, self._bound)

    def _step(self) -> Stop | None:
        schedule = self._schedule
        while True:
            if schedule.is_stale:
                self._refresh()
            elif self._direction is None:
                self._propose()
            assert self._direction is not None
            way = self._objective, self._point, self._direction
            if found := line_search(*way, self._is_direction_dear()):
                self._move(found)
                return self._judge(found)
            if self._objective is not self._exact:
                self._go_on_in_float64()
                self._propose()
            elif not schedule.is_new:
                schedule.discard()
            else:
                self._stopping.settle_for_less()
                if self._excess() <= 1:
                    return self._stopping.ending(self._point, Stop.CONVERGED)
                if not schedule.climb():
                    return self._stopping.ending(self._point, Stop.STALLED)

    def _go_on_in_float64(self) -> None:
        self._use(self._exact)
        self._point = Point.at(self._exact, self.position)
        self._stopping.forget_costs()

    def _has_outrun_float32(self) -> bool:
        """Tell whether the gap is too small to see, or rounding has made it grow."""
        gap, noise = self._estimated_gap, noise_in(self._point.cost, np.float32)
        has_grown, self._previous_gap = gap > self._previous_gap, gap
        return gap < noise * (FLOAT32_WANDERING if has_grown else FLOAT32_REACH)

    def _judge(self, found: Found) -> Stop | None:
        schedule, stopping, excess = self._schedule, self._stopping, self._excess()
        if self._objective is not self._exact:
            needs_proof = excess <= 1 and self._tol < FLOAT32_TOL
            if needs_proof or self._has_outrun_float32():
                self._go_on_in_float64()
                self._propose()
                excess = self._excess()
        point, gap = self._point, self._estimated_gap
        steps_left = stopping.steps_left(excess)
        schedule.after_step(found.length, found.n_passes, point.cost, gap, steps_left)
        stop = stopping.after_step(point, schedule, gap, excess <= 1)
        if excess <= 1 and stop is None:  # only a fresh estimate can confirm it
            schedule.discard()
        return stop
