"""When an estimate of the Hessian is renewed, damped, or replaced by a better kind."""

import sys

import numpy as np

from ..ladder import SLOW_PASSES, SMALL_JOB_PRICE, is_earned
from ..methods import Method

CRIPPLED_STEP = 0.05  # a step cut this short calls for a new estimate
DAMPING_A_GAP, MOST_DAMPING = 10, 0.1
OUTDATING_GAIN = 0.05  # of the cost
DIAGONAL_GAIN = 0.5  # a diagonal is so rough that it ages slowly
STEPS_A_PRICE = 0.5  # an estimate serves at least this long
ROUGH_STEPS = 9  # and a rough one at least this long, as L-BFGS must first mend it
RELEARNING_STEPS = 4  # what it costs L-BFGS to lose its history
OLD_AGE = 3  # times its price
WORN_STEPS, WORN_PRICES = 30, 2  # after their sum, even a small gain may have aged it
WORN_NEWTON_STEPS = 10  # in place of those steps, where L-BFGS has little to relearn
BORROWED_PATIENCE, BORROWED_STEPS = 3, 4


class Schedule:
    """It may pass from one descent to another with the same rows and classes."""

    def __init__(self, ladder: tuple[Method, ...], rung: int, rent: float) -> None:
        self.ladder, self._rung, self._rent = ladder, rung, rent
        self.damping = self._damping_used = 0.0  # curvature added to every row
        self._age, self._cost_then, self._gained = 0, np.inf, 0.0
        self._passes_on_rung, self._needs_damping = 0, False
        self.is_stale, self._is_borrowed = True, False
        self.n_passes = 0  # of the present descent
        self.is_slow, self.shortest_step = False, 1.0

    @property
    def method(self) -> Method:
        return self.ladder[min(self._rung, len(self.ladder) - 1)]

    @property
    def is_newton(self) -> bool:
        return self.method.is_newton

    @property
    def is_new(self) -> bool:
        """Whether it is undamped, and made at the present weights."""
        return not self._age and not self._damping_used

    @property
    def is_old(self) -> bool:
        """Whether it has served so long that another would add little to the work."""
        return self.is_newton and self._age >= OLD_AGE * self.method.price

    def is_true_within(self, gain: float) -> bool:
        """Tell whether it is undamped, and from at most ``gain`` up the slope."""
        return self._gained <= gain and not self._damping_used

    def discard(self) -> None:
        self.is_stale, self.damping = True, 0.0

    def climb(self) -> bool:
        """Go on to the next better method, if there is one."""
        if self._rung + 1 >= len(self.ladder):
            return False
        self._rung, self._passes_on_rung, self.is_stale = self._rung + 1, 0, True
        return True

    def climb_to_top(self) -> None:
        """Go on to the best method, of this ladder and of any that replaces it."""
        self._rung, self.is_stale = sys.maxsize, True

    def hand_over(self, is_outdated: bool) -> None:
        """Begin another descent, on the rung that the last one reached."""
        self._age, self._gained, self._is_borrowed = 1, np.inf, True
        self.damping, self._passes_on_rung, self.n_passes = 0.0, 0, 0
        self.is_stale, self.shortest_step = is_outdated, 1.0

    def after_step(
        self, length: float, n_passes: int, cost: float, gap: float, steps_left: float
    ) -> None:
        """Judge a step of this length, and settle what the next estimate will be."""
        self._age += 1
        self.n_passes += n_passes
        self.shortest_step = min(self.shortest_step, length)
        self.is_slow = min(self.n_passes, steps_left) > SLOW_PASSES
        # Rows that the model is sure of have no curvature, yet bar a long step. As in
        # an interior-point method, they get some, which fades with the gap.
        # Where a new estimate is nearly free, that can wait until a step is cut.
        self._needs_damping |= length < 1 or self.method.price > SMALL_JOB_PRICE
        if self._needs_damping:
            self.damping = min(DAMPING_A_GAP * max(gap, 0), cost, MOST_DAMPING)
        if not self._is_borrowed:
            self._gained = self._cost_then - cost
        self._passes_on_rung += n_passes
        evidence = self._passes_on_rung, steps_left, self._rent
        earned = [is_earned(each, *evidence) for each in self.ladder[self._rung + 1 :]]
        least_age = STEPS_A_PRICE * self.method.price
        least_age = max(least_age, 0 if self.is_newton else ROUGH_STEPS)
        if self._is_borrowed:  # from near another optimum, so it gets truer on the way
            least_age = max(BORROWED_STEPS, BORROWED_PATIENCE * least_age)
        paid_off = self._age >= least_age
        self.is_stale = True
        if any(earned):
            for _ in range(sum(earned)):
                self.climb()
        elif length >= CRIPPLED_STEP or not self.is_newton:
            price = self.method.price + (0 if self.is_newton else RELEARNING_STEPS)
            can_repay = steps_left > price  # or the old one ends it sooner
            self.is_stale = paid_off and can_repay and self._is_outdated(cost)

    def _is_outdated(self, cost: float) -> bool:
        method = self.method
        if method.is_sparse:  # rare columns age it, and hardly move the cost
            return self._gained > 0
        worn_steps = WORN_NEWTON_STEPS if self.is_newton else WORN_STEPS
        if self._age >= worn_steps + WORN_PRICES * method.price:
            return True  # as do rows that are far larger than the rest
        is_diagonal = not method.head or method.rank == 0
        return self._gained > (DIAGONAL_GAIN if is_diagonal else OUTDATING_GAIN) * cost

    def renewed(self, cost: float) -> None:
        """Note that an estimate has been made, by `method` and with `damping`."""
        self._age, self._cost_then, self._gained = 0, cost, 0.0
        self.is_stale = self._is_borrowed = False
        self._damping_used = self.damping
