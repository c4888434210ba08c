"""The cross-validated search."""

# Pickles look the class up under this name.
from .estimator import GDLogisticRegressionCV

__all__ = ["GDLogisticRegressionCV"]
