"""The classifier, and what every classifier here shares."""

# Pickles look the class up under this name.
from .estimator import GDLogisticRegression

__all__ = ["GDLogisticRegression"]
