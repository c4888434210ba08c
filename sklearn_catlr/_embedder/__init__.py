"""Features from a pretrained network."""

# Pickles look the class up under this name.
from .estimator import ImageEmbedder

__all__ = ["ImageEmbedder"]
