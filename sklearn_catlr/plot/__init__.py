"""Pictures of a fit, in scikit-learn's Display convention. Needs the ``plot`` extra."""

from ._grid_scores import GridScoresDisplay
from ._loss_curve import LossCurveDisplay
from ._mistakes import MistakesDisplay
from ._weights import WeightsDisplay

__all__ = ["GridScoresDisplay", "LossCurveDisplay", "MistakesDisplay", "WeightsDisplay"]
