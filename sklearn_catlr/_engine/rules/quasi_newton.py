"""The automatic step rule: L-BFGS on top of an estimate of the inverse Hessian."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from .. import plan
from ..hessian.schedule import Hessian
from ..objective import Objective
from ..optimize import Stop
from ..threads import hold_blas
from .lbfgs import History
from .line_search import Found, Point, line_search, noise_in
from .stopping import Stopping

# Far from the optimum, Newton's steps on this loss fall short each time.
SHORTFALL, STRETCH = 0.1, 1.5
FLOAT32_GRADIENT_REACH = 1e-4  # gradients see gaps this far under the cost's noise
FLOAT32_TOL = 1e-4  # float32 can confirm so loose a tolerance by itself


class QuasiNewton:
    """Steps of its own choosing, until the objective is within ``tol`` of its optimum.

    ``to_weights`` turns the objective's coordinates into the weights to report.
    """

    steps_per_report = 1

    def __init__(
        self,
        objective: Objective,
        start: np.ndarray,
        tol: float,
        hessian: Hessian,
        to_weights: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self._objective = self._exact = objective.in_float64()
        self._tol, self._hessian, self._to_weights = tol, hessian, to_weights
        self._point = Point(start, np.nan, start)  # evaluated by the first step
        self._history = History(start.size, plan.history_length(objective.data.job))
        self._stopping = Stopping(objective, tol)
        self._threads, self._stretch = ExitStack(), 1.0

    @property
    def position(self) -> np.ndarray:
        return self._point.weights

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

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        try:
            if np.isnan(self._point.cost):
                self._begin()
            cost, stop = self._point.cost, self._step()
        except FloatingPointError:
            cost, stop = np.nan, Stop.NOT_FINITE
        return np.array([[cost]]), stop

    def _begin(self) -> None:
        start, data = self.position, self._exact.data
        in_float32 = plan.descends_in_float32(data.job) and data.survives_float32()
        self._use(self._exact.in_float32() if in_float32 else self._exact)
        if len(start) > 1:  # no step changes the mean over classes
            start = start - start.mean(axis=0)
        point = Point.at(self._objective, start)
        if start.any() and not point.cost < np.log(self._exact.link.n_classes):
            point = Point.at(self._objective, self._exact.zeros())  # a better start
        if in_float32 and not point.is_finite:
            self._use(self._exact)
            point = Point.at(self._exact, point.weights)
        if not point.is_finite:
            raise FloatingPointError
        self._point = point
        if not self._hessian.is_stale:
            self._propose(self._hessian.solve(point.gradient))

    def _propose(self, solved: np.ndarray) -> None:
        """Choose a direction, given the inverse Hessian times the gradient."""
        gradient, self._solved = self._point.gradient, solved
        self._direction = self._history.direction(gradient, solved)
        self._estimated_gap = -float(np.vdot(gradient, self._direction)) / 2

    def _refresh(self) -> None:
        hessian, (weights, cost, gradient) = self._hessian, self._point
        hessian.refresh(self._objective, weights, cost)
        # A rough estimate will overshoot as much as the last one did.
        self._history.clear(1.0 if hessian.is_newton else min(1.0, self._history.scale))
        self._propose(hessian.solve(gradient))
        if hessian.is_newton:
            self._direction *= self._stretch

    def _excess(self) -> float:
        return self._stopping.excess(self._point, self._hessian, self._estimated_gap)

    def _step(self) -> Stop | None:
        hessian = self._hessian
        while True:
            if hessian.is_stale:
                self._refresh()
            if found := line_search(self._objective, self._point, self._direction):
                self._move(found)
                return self._judge(found)
            if self._objective is not self._exact:
                self._go_on_in_float64()
            elif not hessian.is_new:
                hessian.discard()
            elif self._excess() <= 1:
                return self._stopping.ending(self._point, Stop.CONVERGED)
            elif not hessian.climb():
                return self._stopping.ending(self._point, Stop.STALLED)

    def _go_on_in_float64(self) -> None:
        self._use(self._exact)
        self._point = Point.at(self._exact, self.position)
        self._propose(self._hessian.solve(self._point.gradient))

    def _move(self, found: Found) -> None:
        start, end = self._point, found.end
        solved, step = self._hessian.solve(end.gradient), self._direction
        step *= found.length
        self._history.add(step, end.gradient - start.gradient, solved - self._solved)
        slope_left = np.vdot(end.gradient, step) / np.vdot(start.gradient, step)
        self._stretch = STRETCH if found.length == 1 and slope_left > SHORTFALL else 1.0
        self._point = end
        self._propose(solved)

    def _judge(self, found: Found) -> Stop | None:
        hessian, stopping, excess = self._hessian, self._stopping, self._excess()
        if self._objective is not self._exact:
            reach = FLOAT32_GRADIENT_REACH * noise_in(found.end.cost, np.float32)
            needs_proof = excess <= 1 and self._tol < FLOAT32_TOL
            if needs_proof or self._estimated_gap < reach:
                self._go_on_in_float64()
                excess = self._excess()
        point, steps_left = self._point, stopping.steps_left(excess)
        hessian.after_step(found.length, found.n_passes, point.cost, steps_left)
        stop = stopping.after_step(point, hessian, self._estimated_gap, excess <= 1)
        if excess <= 1 and stop is None:  # only a fresh estimate can confirm it
            hessian.discard()
        return stop
