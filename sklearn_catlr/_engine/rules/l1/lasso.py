"""The minimum of a quadratic plus an L1 penalty. It reads no data.

Coordinate descent soon finds which coordinates are zero, but crawls along correlated
ones. Whenever it has spent the price of a factorisation, Newton's method takes a turn.
"""

from functools import lru_cache

import numpy as np

from ...hessian.quadratic import Face, Quadratic

STILL_TO_GAIN = 0.1  # of what has been gained: the quadratic is no truer than that
ROUGHLY_TO_GAIN = 0.3  # of a quadratic that is known to be rough
FEWEST_SWEEPS = 3
MOST_WORK, FEWEST_TURNS, MOST_TURNS = 3e8, 2, 50
SWEEP_CALL_WORK, TURN_CALL_WORK, BLOCK_CALL_WORK = 1e4, 1e6, 5e5
COORDINATE_WORK, FACTOR_WORK = 50, 0.02
CACHED_BYTES, UNCACHED_WORK = 8e6, 3  # for each entry of a larger matrix
STOPS_A_SWEEP = 2  # of a turn's price
FEWEST_STOPS = 100
NARROW_FACE = 700  # up to it a turn makes every stop, as sweeps would undo part of them
N_ORDERS = 5


@lru_cache(maxsize=4)
def _orders(width: int, head: int) -> np.ndarray:
    """Return orders that shuffle the block, where alike neighbours undo each other."""
    orders = np.tile(np.arange(width), (N_ORDERS, 1))
    orders[:, :head] = np.random.default_rng(0).permuted(orders[:, :head], axis=1)
    return orders


def _follow(
    face: Face, x: np.ndarray, slope: np.ndarray, is_kinked: np.ndarray, most_stops: int
) -> np.ndarray:
    """Take Newton's step. Where a coordinate reaches zero, hold it there and go on."""
    if len(x) <= NARROW_FACE:
        most_stops = len(x)
    step, held = -face.solve(slope), np.empty((min(most_stops, len(x)), len(x)))
    for n_held in range(len(held)):
        to_zero = np.where(is_kinked & (x * step < 0), -x / step, np.inf)
        if not to_zero[j := to_zero.argmin()] < 1:
            return x + step
        x, step, unit = x + to_zero[j] * step, step * (1 - to_zero[j]), np.zeros(len(x))
        x[j], unit[j] = 0, 1
        # How the others follow a push on this one, with those held so far kept still.
        response = face.solve(unit) - held[:n_held, j] @ held[:n_held]
        if not response[j] > 0:
            break
        held[n_held] = response / np.sqrt(response[j])
        step -= response * (step[j] / response[j])
        step[is_kinked & (x == 0)] = 0
    return x


class Lasso:
    """``slope`` is at ``start``. ``thresholds`` are 0 for what has no penalty.

    Attributes
    ----------
    work : float
        What `solve` took, in the units of `plan`.
    """

    def __init__(
        self,
        quadratic: Quadratic,
        start: np.ndarray,
        slope: np.ndarray,
        thresholds: np.ndarray,
        is_rough: bool,
    ) -> None:
        self._to_gain = ROUGHLY_TO_GAIN if is_rough else STILL_TO_GAIN
        self._quadratic, self._thresholds = quadratic, thresholds
        self._x, self._slope = start.copy(), slope.copy()
        self._gain, self._n_sweeps, self.work = 0.0, 0, 0.0

    def _works(self) -> tuple[float, float]:
        """Return the work of a sweep, and of a turn of Newton's method."""
        head, rank = self._quadratic.head, self._quadratic.rank
        free = np.count_nonzero(self._x[:, :head], axis=1).astype(float)
        is_cached = self._quadratic.blocks.nbytes <= CACHED_BYTES
        a_sweep = (
            SWEEP_CALL_WORK
            + free.sum() * head * (1 if is_cached else UNCACHED_WORK)
            + self._x.size * (COORDINATE_WORK + 2 * rank)
        )
        factoring = free**2 @ (FACTOR_WORK * free + rank / 2 + COORDINATE_WORK / 2)
        calls = TURN_CALL_WORK + BLOCK_CALL_WORK * np.count_nonzero(free)
        return a_sweep, calls + factoring + 10 * a_sweep

    def _sweep(self, most: int) -> bool:
        """Sweep the coordinates up to this many times; tell whether that was enough."""
        from ...compiled import sweep

        q = self._quadratic
        orders = _orders(self._x.shape[1], q.head)
        amounts, is_done = np.zeros(q.rank), False
        model = q.curvatures, q.blocks, q.diagonal, q.vectors, q.signs, amounts
        for _ in range(most):
            order = orders[self._n_sweeps % N_ORDERS]
            gain = sweep(self._x, self._slope, self._thresholds, *model, order)
            self._gain, self._n_sweeps = self._gain + gain, self._n_sweeps + 1
            # A slow descent gains about as much again in as many sweeps again.
            if is_done := not gain * self._n_sweeps > self._to_gain * self._gain:
                break
        self._slope += q.vectors[..., : q.rank] @ amounts
        return is_done

    def _newton(self, most_stops: int) -> float:
        """Head for the minimum at the present signs; return the gain."""
        is_kinked = self._thresholds > 0
        free = (self._x != 0) | ~is_kinked
        pulled = self._slope + np.sign(self._x) * self._thresholds
        face, move = Face(self._quadratic, free), np.zeros(free.shape)
        end = _follow(face, self._x[free], pulled[free], is_kinked[free], most_stops)
        move[free] = end - self._x[free]
        change = self._quadratic.times(move)
        if not (gain := -float(np.vdot(move, pulled + change / 2))) > 0:
            return 0.0
        self._x[free], self._slope, self._gain = (
            end,
            self._slope + change,
            self._gain + gain,
        )
        return gain

    def solve(self, is_thorough: bool) -> tuple[np.ndarray, float]:
        """Return the minimum and its gain. If thorough, Newton's method confirms it."""
        is_done, n_turns = self._sweep(FEWEST_SWEEPS), 0
        for turn in range(MOST_TURNS):
            a_sweep, a_turn = self._works()
            is_done = is_done or self._sweep(int(a_turn / a_sweep))
            if is_done and not is_thorough:
                break
            most_stops = max(FEWEST_STOPS, int(STOPS_A_SWEEP * a_turn / a_sweep))
            gain = self._newton(most_stops)
            is_thorough = gain > self._to_gain * self._gain
            is_done, n_turns = self._sweep(FEWEST_SWEEPS), turn + 1
            if 2 * n_turns * a_turn > MOST_WORK and n_turns >= FEWEST_TURNS:
                break
        self.work = self._n_sweeps * a_sweep + n_turns * a_turn
        return self._x, self._gain
