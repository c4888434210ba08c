"""The automatic step rule: L-BFGS on top of an estimate of the inverse Hessian."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .design import Design
from .lbfgs import History
from .optimize import Stop
from .preconditioner import Preconditioner
from .sample_space import RowBasis
from .threads import serial_blas

RESOLUTION = 1e-15  # of a mean of logarithms of float64 probabilities


def _noise(cost: float) -> float:
    """Return the least change in this cost that is surely not rounding."""
    return RESOLUTION * (1 + 1e3 * cost)


def _flawless_cost(design: Design) -> float:
    """Return the cost under which an unpenalised model gets every sample right."""
    share = design.rows.share
    return 0 if design.penalty.any() else np.log(2) * share[share > 0].min()


class Automatic:
    """Steps of its own choosing, until the objective is within ``tol`` of its optimum.

    With a ``basis``, the work is done on the small square problem that it gives.
    """

    steps_per_report = 1

    def __init__(
        self, design: Design, start: np.ndarray, tol: float, basis: RowBasis | None
    ) -> None:
        self._design = basis.reduce(design) if basis else design
        self._position = basis.to_coordinates(start) if basis else start
        self._basis, self._tol = basis, tol
        self._steps = self._descend()

    @property
    def weights(self) -> np.ndarray:
        return self._basis.to_weights(self._position) if self._basis else self._position

    @contextmanager
    def running(self) -> Iterator[None]:
        # NumPy and SciPy each bring a BLAS, whose idle threads would fight each other.
        with serial_blas(), self._design.running():
            yield

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        try:
            cost, stop = next(self._steps)
        except FloatingPointError:
            cost, stop = np.nan, Stop.NOT_FINITE
        return np.array([[cost]]), stop

    def _evaluate(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        cost, gradient = self._design.propagate(weights)
        return cost.item(), gradient

    def _search(
        self, cost: float, direction: np.ndarray, slope: float
    ) -> tuple[float, float, np.ndarray] | None:
        """Backtrack from the full step; return the length, cost and gradient found."""
        length, noise = 1.0, _noise(cost)
        for _ in range(40 if -np.inf < slope < 0 else 0):
            new_cost, gradient = self._evaluate(self._position + length * direction)
            rise = new_cost - cost
            if -slope * length < noise:  # too small a gain to show in the cost
                rise = length * (slope + np.vdot(gradient, direction)) / 2
            if rise <= 1e-4 * slope * length and new_cost <= cost + noise:
                return length, new_cost, gradient
            parabola = -slope * length / (2 * (rise - slope * length))
            length *= min(0.5, max(0.1, parabola))
            if self._design.dtype == np.float32 and -slope * length < 1e-8 * cost:
                break
        return None

    def _start(self) -> tuple[float, np.ndarray]:
        if len(self._position) > 1:  # no step changes the mean over classes
            self._position = self._position - self._position.mean(axis=0)
        cost, gradient = self._evaluate(self._position)
        if self._position.any() and not cost < np.log(self._design.link.n_classes):
            self._position = np.zeros_like(self._position)  # a better start than that
            cost, gradient = self._evaluate(self._position)
        if not np.isfinite(cost + gradient.sum()):
            raise FloatingPointError
        return cost, gradient

    def _descend(self) -> Iterator[tuple[float, Stop | None]]:
        """Yield the cost before each step, and whether to stop after it."""
        design = self._design
        cost, gradient = self._start()
        precondition, history = Preconditioner(design), History(gradient)
        flawless = _flawless_cost(design)
        costs, refresh, stretch = [cost], True, 1.0
        while True:
            if refresh:
                precondition.refresh(self._position)
                solved, refreshed_at, age = precondition(gradient), cost, 0
                history.pairs.clear()
            direction = history.direction(gradient, solved)
            estimate = max(-np.vdot(gradient, direction), np.vdot(gradient, solved)) / 2
            allowed = self._tol * cost + RESOLUTION
            close = precondition.gap(gradient, estimate) <= allowed

            direction *= 1 if age else stretch
            slope = float(np.vdot(gradient, direction))
            found = self._search(cost, direction, slope)
            if design.dtype == np.float32 and (found is None or estimate < allowed):
                design.dtype = np.float64  # float32 cannot tell how near we are
                cost, gradient = self._evaluate(self._position)
                solved, refresh = precondition(gradient), False
                continue
            if found is None:
                if not age and not precondition.damping:
                    yield cost, Stop.CONVERGED if close else Stop.STALLED
                refresh, precondition.damping = True, 0
                continue
            length, cost, new_gradient = found
            step, new_solved = length * direction, precondition(new_gradient)
            history.add(step, new_gradient - gradient, new_solved - solved)
            self._position = self._position + step
            gradient, solved, age = new_gradient, new_solved, age + 1
            costs.append(cost)
            # Far from the optimum, Newton's steps on this loss fall short each time.
            shortfall = np.vdot(gradient, direction) / slope
            stretch = 1.5 if length == 1 and shortfall > 0.1 else 1.0
            if design.dtype == np.float64:  # so near that one more step would not show?
                padded = 1e3 * np.vdot(gradient, solved)
                close = close or precondition.gap(gradient, padded) <= allowed

            gained = refreshed_at - cost
            # An estimate counts only if its Hessian is undamped and from nearby.
            trusted = gained <= 1e3 * allowed and not precondition.damping
            stop = None
            if cost < flawless:
                stop = Stop.SEPARATED
            elif close and trusted:
                stop = Stop.CONVERGED
            elif len(costs) > 100 and costs[-100] - cost <= _noise(cost):
                ended = precondition.at_rounding(estimate, _noise(cost))
                stop = Stop.CONVERGED if ended else Stop.STALLED
            yield costs[-2], stop

            if close:
                refresh, precondition.damping = True, 0
            else:
                refresh = precondition.wants_refresh(age, length, cost, gained)
