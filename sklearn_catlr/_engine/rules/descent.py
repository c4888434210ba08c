"""A rule that takes one step at a time, and whose every step goes down."""

from abc import ABC, abstractmethod

import numpy as np

from ..optimize import Stop


class Descent(ABC):
    steps_per_report = 1
    _least_cost = np.inf

    @abstractmethod
    def _descend(self) -> tuple[float, Stop | None]:
        """Take a step; return the cost before it, and any stop reason.

        It raises FloatingPointError if it meets NaN or overflows.
        """

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        try:
            cost, stop = self._descend()
        except FloatingPointError:
            cost, stop = np.nan, Stop.NOT_FINITE
        # The cost has not risen, also where float32's rounding makes it seem so.
        self._least_cost = min(cost, self._least_cost)
        return np.array([[self._least_cost]]), stop
