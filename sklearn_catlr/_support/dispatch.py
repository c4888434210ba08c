"""What an estimator does with another library's arrays, by scikit-learn's setting."""

from typing import TYPE_CHECKING

import array_api_compat as compat
import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .arrays import DENSE_TYPES
from .devices import (
    HOST,
    Array,
    Device,
    Host,
    device_of,
    dtype_of,
    fetched,
    is_foreign,
)

if TYPE_CHECKING:
    import torch


def is_dispatching() -> bool:
    return get_config()["array_api_dispatch"]


def answering_device(X: object) -> Host:
    """Return where the answers to ``X`` belong."""
    return device_of(X) if is_foreign(X) and is_dispatching() else HOST


def _is_cpu_tensor(X: Array) -> bool:
    return compat.is_torch_array(X) and str(X.device) == "cpu"


def as_numpy[Values](X: Values) -> Values | np.ndarray:
    """Read another library's array, unless that would copy it from its device."""
    if not is_foreign(X):
        return X
    if _is_cpu_tensor(X):
        return fetched(X)
    try:
        return np.asarray(X)
    except (TypeError, ValueError, RuntimeError) as error:  # each library has its own
        remedy = "Move it to the CPU. A list, or an embedder's images, must be there."
        if not is_dispatching():
            remedy = (
                "To work there, call sklearn.set_config(array_api_dispatch=True), with "
                "SCIPY_ARRAY_API=1 in the environment. Or move it to the CPU."
            )
        raise TypeError(f"X is on the device {compat.device(X)}. {remedy}") from error


def _plain_tensor(X: torch.Tensor) -> Array:
    if str(X.layout) != "torch.strided":
        raise TypeError("X is a sparse tensor. Pass a dense one, or SciPy's CSR.")
    return X.detach()


def workable[Values](X: Values, may_copy: bool = False) -> Values | np.ndarray:
    """Return ``X`` as we compute on it. A tensor on the CPU is NumPy's for free.

    Unless ``may_copy``, it stays a tensor if NumPy's code would cast it whole.
    """
    if not is_foreign(X):
        return X
    array = _plain_tensor(X) if compat.is_torch_array(X) else X
    suits_numpy = may_copy or dtype_of(array) in DENSE_TYPES
    if is_dispatching() and not (_is_cpu_tensor(array) and suits_numpy):
        return array
    return as_numpy(array)


class OnDevices(BaseEstimator):
    """An estimator that keeps its arrays where it was fitted, but not in its copies.

    So a pickle loads with NumPy alone. Weights in NumPy then serve any device.
    """

    def _require_device(self, fitted: object, X: object, method: str) -> None:
        """Refuse, as scikit-learn does, an ``X`` that is not where ``fitted`` is."""
        own = device_of(fitted)
        if isinstance(own, Device) and is_dispatching() and device_of(X) is not own:
            raise ValueError(
                f"Inputs to {type(self).__name__}.{method}() must use the same "
                f"namespace and device as those of fit(): {own.name}. Pass one array "
                "there, or use copy.deepcopy(model), which takes any."
            )

    def __getstate__(self) -> dict[str, object]:
        return {name: fetched(each) for name, each in super().__getstate__().items()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.array_api_support = True
        return tags
