"""A fixed-rate descent that goes on from where an equal, shorter one ended."""

from collections.abc import Hashable

import numpy as np

from ..memo import Entry, Memo
from ..objective import Objective, SampleObjective
from ..optimize import Stop
from .fixed_rate import FixedRate


class Retracing(FixedRate):
    """It reports the known steps' costs, and takes those steps only if it must.

    ``key`` stands for all that decides the steps, so the weights are a lone fit's.
    """

    def __init__(
        self,
        objective: Objective | SampleObjective,
        start: np.ndarray,
        rate: float,
        memo: Memo,
        key: Hashable,
    ) -> None:
        super().__init__(objective, start, rate)
        self._memo, self._key, self._n_reported = memo, key, 0
        known: Entry = memo.get(key) or (np.empty((0, 1)), start)
        self._known, self._known_end = known  # the costs, and the position after them
        self._new: list[np.ndarray] = []

    def _catch_up(self) -> None:
        """Bring the position to the last step that has been reported."""
        if self._n_taken < len(self._known) == self._n_reported:
            self._position, self._n_taken = self._known_end.copy(), self._n_reported
        elif self._n_taken < self._n_reported:
            super().advance(self._n_reported - self._n_taken)

    def advance(self, n_steps: int) -> tuple[np.ndarray, Stop | None]:
        known = self._known[self._n_reported : self._n_reported + n_steps]
        self._n_reported += len(known)
        if len(known) == n_steps:
            return known, None
        self._catch_up()
        new, stop = super().advance(n_steps - len(known))
        self._n_reported += len(new)
        self._new.append(new)
        return np.concatenate((known, new)), stop

    def cost(self) -> np.ndarray:
        self._catch_up()
        return super().cost()

    @property
    def weights(self) -> np.ndarray:
        self._catch_up()
        if self._new and np.isfinite(self._new[-1][-1, 0]):
            costs = np.concatenate((self._known, *self._new))
            self._memo.put(self._key, costs, self._position.copy())
        return super().weights
