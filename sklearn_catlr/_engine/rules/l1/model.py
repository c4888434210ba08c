"""What the rule asks of a quadratic model of the loss."""

from typing import Protocol

import numpy as np

from ...hessian.schedule import Schedule
from ...objective import Objective
from ..line_search import Point
from .slopes import Slopes


class Model(Protocol):
    @property
    def schedule(self) -> Schedule: ...

    def slopes_at(self, point: Point) -> Slopes:
        """Return them, measured from the model's own means of the columns."""

    def refresh(self, objective: Objective, slopes: Slopes) -> None:
        """Estimate the Hessian at the point of these slopes."""

    def propose(
        self, slopes: Slopes, is_near: bool, is_thorough: bool
    ) -> tuple[np.ndarray, float]:
        """Return the step to the minimum of it plus the penalty, and the gain.

        If the point ``is_near`` the optimum by its bound, the gain decides whether to
        stop. If the bound is a weak one, the solve ``is_thorough``.
        """

    def learn(self, before: Slopes, after: Slopes, length: float) -> None:
        """Take note of a step, which was this share of the one proposed."""

    def is_spent(self, slopes: Slopes) -> bool:
        """Tell whether it needs a new Hessian, whatever its schedule says."""
