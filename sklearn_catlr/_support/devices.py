"""Where an array lives: in NumPy, or in another library's memory, such as a GPU's.

Code that asks `device_of` for its functions runs on either. Types are always NumPy's.
"""

from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TypeGuard

import array_api_compat as compat
import numpy as np
from numpy.typing import DTypeLike

from .arrays import is_dask

type Array = np.ndarray  # or another library's, used only as the array API allows
Axes = int | tuple[int, ...] | None

CAST_PARTS = 16


class Host:
    """NumPy, by whichever call is quickest: a small fit is mostly such calls."""

    finest: type = np.float64
    _namespace: ModuleType = np

    def __getattr__(self, name: str) -> Callable[..., Array]:
        """Return any other function of the array API standard."""
        if name.startswith("_"):
            raise AttributeError(name)
        function = vars(self)[name] = getattr(self._namespace, name)
        return function

    def put(self, array: Array) -> Array:
        """Return a NumPy array, or one that is here already, as one that is here."""
        return array

    def put_labels(self, labels: np.ndarray) -> Array:
        """Return labels as `put` does, but in NumPy if they would not stay the same."""
        return labels

    def fetch(self, array: Array) -> np.ndarray:
        """Return an array from here as NumPy's."""
        return array

    def dtype_of(self, array: Array) -> np.dtype:
        return array.dtype

    def cast(self, array: Array, dtype: DTypeLike, copy: bool = False) -> Array:
        return array.astype(dtype, copy=copy)

    def filled(self, shape: tuple[int, ...], value: float, dtype: DTypeLike) -> Array:
        return np.full(shape, value, dtype)

    def reshape(self, array: Array, shape: tuple[int, ...]) -> Array:
        return array.reshape(shape)

    def pick(self, array: Array, indices: np.ndarray, axis: int = 0) -> Array:
        """Return these rows, or with ``axis=1`` these columns."""
        return array[:, indices] if axis else array[indices]

    def sum(self, array: Array, axis: Axes = None, keepdims: bool = False) -> Array:
        return array.sum(axis, keepdims=True) if keepdims else array.sum(axis)

    def max(self, array: Array, axis: Axes = None, keepdims: bool = False) -> Array:
        return array.max(axis, keepdims=True) if keepdims else array.max(axis)

    def least(self, array: Array) -> float:
        return array.min()

    def weighted_sums(self, rows: Array, weights: Array) -> Array:
        return np.vecdot(rows, weights)

    def at_least(self, array: Array, floor: float) -> Array:
        return array.clip(floor, np.inf, order="C")  # three times as fast as `maximum`

    def exp_over(self, array: Array) -> Array:
        """Return the exponential, which may overwrite ``array``."""
        return np.exp(array, out=array)

    def _places(self, by_class: Array, y: Array) -> np.ndarray:
        n_models, k, n = by_class.shape
        places = y * n + np.arange(n)
        return (
            places if n_models == 1 else places + k * n * np.arange(n_models)[:, None]
        )

    def at_labels(self, by_class: Array, y: Array) -> Array:
        """Of (models, classes, samples), return the entries of the classes in ``y``."""
        return by_class.ravel()[self._places(by_class, y)]

    def less_one_at_labels(self, by_class: Array, y: Array) -> Array:
        """Take 1 from those entries. It may overwrite ``by_class``, in C order."""
        one = by_class.dtype.type(1)  # any other type takes a far slower loop
        np.subtract.at(by_class.ravel(), self._places(by_class, y).ravel(), one)
        return by_class


class Device(Host):
    """Another library's functions, on the device of ``like``.

    A type of 64 bits that the device lacks becomes that of 32.
    """

    def __init__(self, like: Array) -> None:
        self._namespace, self._place = compat.array_namespace(like), compat.device(like)
        library = self._namespace.__name__.removeprefix("array_api_compat.")
        self.name = f"{library} on {self._place}"
        info = self._namespace.__array_namespace_info__()
        self._dtypes = info.dtypes(device=self._place)
        self.finest = np.float64 if "float64" in self._dtypes else np.float32

    def _available(self, dtype: DTypeLike) -> str:
        name = np.dtype(dtype).name
        return name if name in self._dtypes else name.replace("64", "32")

    def put(self, array: Array) -> Array:
        if not isinstance(array, np.ndarray):
            return array
        plain = np.require(array, self._available(array.dtype), ("C", "W"))
        return self._namespace.asarray(plain, device=self._place)

    def put_labels(self, labels: np.ndarray) -> Array:
        name = self._available(labels.dtype)
        is_exact = name in self._dtypes and (labels.astype(name) == labels).all()
        return self.put(labels) if is_exact else labels

    def fetch(self, array: Array) -> np.ndarray:
        if isinstance(array, np.ndarray):
            return array
        if self.dtype_of(array) == np.float16:
            array = self.cast(array, np.float32)
        if compat.is_torch_array(array):
            return array.numpy(force=True)
        if compat.is_cupy_array(array):
            return array.get()
        return np.from_dlpack(array, device="cpu").copy()

    def dtype_of(self, array: Array) -> np.dtype:
        name = str(array.dtype).split(".")[-1]
        # NumPy has no names for the other short floats.
        return np.dtype("float16" if name.startswith(("bfloat", "float8")) else name)

    def cast(self, array: Array, dtype: DTypeLike, copy: bool = False) -> Array:
        own = self._dtypes[self._available(dtype)]
        return self._namespace.astype(self.put(array), own, copy=copy)

    def filled(self, shape: tuple[int, ...], value: float, dtype: DTypeLike) -> Array:
        own = self._dtypes[self._available(dtype)]
        return self._namespace.full(shape, value, dtype=own, device=self._place)

    def reshape(self, array: Array, shape: tuple[int, ...]) -> Array:
        return self._namespace.reshape(array, shape)

    def pick(self, array: Array, indices: np.ndarray, axis: int = 0) -> Array:
        return self._namespace.take(array, self.put(indices), axis=axis)

    def sum(self, array: Array, axis: Axes = None, keepdims: bool = False) -> Array:
        return self._namespace.sum(array, axis=axis, keepdims=keepdims)

    def max(self, array: Array, axis: Axes = None, keepdims: bool = False) -> Array:
        return self._namespace.max(array, axis=axis, keepdims=keepdims)

    def least(self, array: Array) -> float:
        return float(self.min(array))

    def weighted_sums(self, rows: Array, weights: Array) -> Array:
        return self.sum(rows * weights, axis=-1)  # a dot product would round more

    def at_least(self, array: Array, floor: float) -> Array:
        return self.maximum(array, self.filled((), floor, self.dtype_of(array)))

    def exp_over(self, array: Array) -> Array:
        return self.exp(array)

    def at_labels(self, by_class: Array, y: Array) -> Array:
        places = self.broadcast_to(y, (by_class.shape[0], 1, y.shape[-1]))
        return self.take_along_axis(by_class, places, axis=1)[:, 0, :]

    def less_one_at_labels(self, by_class: Array, y: Array) -> Array:
        classes = self.arange(by_class.shape[1], dtype=y.dtype, device=self._place)
        by_class -= self.cast(classes[:, None] == y, self.dtype_of(by_class))
        return by_class


HOST = Host()
_NOT_FOREIGN = np.ndarray, np.generic, type  # a class has its instances' attributes
_devices: dict[tuple[ModuleType, str], Device] = {}


def is_foreign(X: object) -> TypeGuard[Array]:
    """Tell whether ``X`` is an array of some library other than NumPy and Dask."""
    if isinstance(X, _NOT_FOREIGN) or is_dask(X):
        return False
    return compat.is_array_api_obj(X)


def device_of(X: object) -> Host:
    if type(X) is np.ndarray or not is_foreign(X):
        return HOST
    key = compat.array_namespace(X), str(compat.device(X))
    if key not in _devices:
        _devices[key] = Device(X)
    return _devices[key]


def dtype_of(X: Array) -> np.dtype:
    return device_of(X).dtype_of(X)


def product_type(X: Array) -> type:
    """Return the precision of products with ``X``: float32 if it has no more."""
    xp = device_of(X)
    dtype = xp.dtype_of(X)
    is_short = dtype == np.float32 or (dtype == np.float16 and xp is not HOST)
    return np.float32 if is_short else xp.finest


def comparable_parts(X: Array) -> Iterator[Array]:
    """Yield ``X`` or, as devices cannot compare every type, runs of it as floats."""
    if (xp := device_of(X)) is HOST:
        yield X
        return
    n, step = X.shape[0], -(-X.shape[0] // CAST_PARTS)
    for start in range(0, n, step):
        yield xp.cast(X[start : min(start + step, n), ...], product_type(X))


def extremes_of(X: Array) -> tuple[float, float]:
    """Return the least and the greatest value, in one pass if Dask must read them."""
    xp = device_of(X)
    pairs = (xp.stack([xp.min(part), xp.max(part)]) for part in comparable_parts(X))
    found = np.array([np.asarray(xp.fetch(pair)) for pair in pairs], float)
    return float(found.min()), float(found.max())


def fetched[Values](values: Values) -> Values | np.ndarray:
    """Return another library's array as NumPy's, and anything else as it is."""
    return device_of(values).fetch(values) if is_foreign(values) else values
