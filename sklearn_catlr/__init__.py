"""Logistic regression for images, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._classifier import GDLogisticRegression
    from ._embedder import ImageEmbedder
    from ._flattener import ImageFlattener
    from ._search import GDLogisticRegressionCV

__all__ = [
    "GDLogisticRegression",
    "GDLogisticRegressionCV",
    "ImageEmbedder",
    "ImageFlattener",
]

_MODULES = {
    "GDLogisticRegression": "._classifier",
    "GDLogisticRegressionCV": "._search",
    "ImageEmbedder": "._embedder",
    "ImageFlattener": "._flattener",
}


def __getattr__(name: str) -> type:
    # On first use, since scikit-learn takes a second that `catlr --help` can't spare.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
