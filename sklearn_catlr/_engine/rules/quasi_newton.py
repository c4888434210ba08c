"""The automatic step rule: L-BFGS on top of an estimate of the inverse Hessian."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ..hessian.estimate import Hessian
from ..objective import Objective
from ..optimize import Stop
from ..threads import hold_blas
from .lbfgs import History
from .line_search import Point, line_search
from .stopping import Stopping

# Far from the optimum, Newton's steps on this loss fall short each time.
SHORTFALL, STRETCH = 0.1, 1.5
EARLY_SAFETY = 1e3  # on the gap after a step, which L-BFGS has not yet estimated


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
        to_weights: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> None:
        self._objective, self._to_weights = objective, to_weights
        self._point = Point(start, np.nan, start)  # evaluated by the first step
        self._hessian, self._history = Hessian(objective), History(start)
        self._stopping = Stopping(objective, tol)
        self._solved = start  # the inverse Hessian times the gradient
        self._stretch = 1.0

    @property
    def weights(self) -> np.ndarray:
        return self._to_weights(self._point.weights)

    @contextmanager
    def running(self) -> Iterator[None]:
        # NumPy and SciPy each bring a BLAS, whose idle threads would fight each other.
        with hold_blas(), self._objective.running():
            yield

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        try:
            if np.isnan(self._point.cost):
                self._begin()
            cost, stop = self._point.cost, self._step()
        except FloatingPointError:
            cost, stop = np.nan, Stop.NOT_FINITE
        return np.array([[cost]]), stop

    def _begin(self) -> None:
        start, objective = self._point.weights, self._objective
        if len(start) > 1:  # no step changes the mean over classes
            start = start - start.mean(axis=0)
        point = Point.at(objective, start)
        if start.any() and not point.cost < np.log(objective.link.n_classes):
            point = Point.at(objective, objective.zeros())  # a better start than that
        if not np.isfinite(point.cost + point.gradient.sum()):
            raise FloatingPointError
        self._point = point

    def _propose(self) -> tuple[np.ndarray, float]:
        """Return a direction, and the gap to the optimum that its model predicts."""
        weights, cost, gradient = self._point
        if self._hessian.is_stale:
            self._hessian.refresh(weights, cost)
            self._solved = self._hessian.solve(gradient)
            self._history.clear()
        direction = self._history.direction(gradient, self._solved)
        gain = max(-np.vdot(gradient, direction), np.vdot(gradient, self._solved)) / 2
        return direction * (self._stretch if self._hessian.is_new else 1), float(gain)

    def _step(self) -> Stop | None:
        hessian, stopping = self._hessian, self._stopping
        while True:
            direction, estimate = self._propose()
            point = self._point
            close = stopping.is_close(point, hessian, estimate)
            found = line_search(self._objective, point, direction)
            near = found is None or estimate < stopping.allowed(point.cost)
            if near and self._objective.dtype == np.float32:
                self._go_on_in_float64()
            elif found is not None:
                return self._accept(direction, *found, estimate, close)
            elif hessian.is_new and hessian.is_true_within(np.inf):
                return stopping.ending(point, Stop.CONVERGED if close else Stop.STALLED)
            else:
                hessian.discard()

    def _go_on_in_float64(self) -> None:
        """float32 cannot tell how near the optimum is."""
        self._objective = self._objective.in_float64()
        self._hessian.use(self._objective)
        self._point = Point.at(self._objective, self._point.weights)
        self._solved = self._hessian.solve(self._point.gradient)

    def _accept(
        self,
        direction: np.ndarray,
        length: float,
        end: Point,
        estimate: float,
        close: bool,
    ) -> Stop | None:
        start, hessian = self._point, self._hessian
        solved = hessian.solve(end.gradient)
        self._history.add(
            length * direction, end.gradient - start.gradient, solved - self._solved
        )
        self._point, self._solved = end, solved
        slope_left = np.vdot(end.gradient, direction) / np.vdot(
            start.gradient, direction
        )
        self._stretch = STRETCH if length == 1 and slope_left > SHORTFALL else 1.0
        if not close and self._objective.dtype == np.float64:
            padded = EARLY_SAFETY * float(np.vdot(end.gradient, solved))
            close = self._stopping.is_close(end, hessian, padded)
        hessian.after_step(length, end.cost)
        stop = self._stopping.after_step(end, hessian, estimate, close)
        if close:
            hessian.discard()
        return stop
