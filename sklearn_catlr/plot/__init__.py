"""Pictures of a fit, in scikit-learn's Display convention. Needs the ``plot`` extra."""

from ._grid_scores import GridScoresDisplay
from ._loss_curve import LossCurveDisplay
from ._mistakes import MistakesDisplay
from ._weights import WeightsDisplay

# isort: split
# Not public: what the reports of `photos` need.
from ._common import grid_shape as grid_shape
from ._common import plain as plain
from ._common import tail as tail
from ._common import tiles as tiles

__all__ = ["GridScoresDisplay", "LossCurveDisplay", "MistakesDisplay", "WeightsDisplay"]
