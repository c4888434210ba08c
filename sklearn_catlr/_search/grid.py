"""The parameters that a search is asked to try, and those that it must find."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from sklearn.model_selection import ParameterGrid

from .results import Params


class Grid:
    """Each keyword is a parameter of the classifier. None leaves it at its default."""

    def __init__(self, **given: Sequence[float | str] | None) -> None:
        if isinstance(given["alpha"], Integral):  # which scikit-learn takes for a count
            raise TypeError(
                f"alphas must be a list, got {given['alpha']}. Leave it out, and the "
                "search finds as many as it needs."
            )
        self._values = {
            name: [values] if np.isscalar(values) else list(values)
            for name, values in given.items()
            if values is not None
        }

    @property
    def finds_alphas(self) -> bool:
        rates = self._values.get("learning_rate", ["auto"])
        return "alpha" not in self._values and rates == ["auto"]

    def points(self) -> list[Params]:
        """Return every combination, in the order of ``GridSearchCV``."""
        return list(ParameterGrid(self._values))
