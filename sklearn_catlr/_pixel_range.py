"""Which value means white, for each type of array."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

_USUAL = {"float": 1, "int": 255, "uint16": 65535}
_SIGNED = 0  # floats on both sides of zero: someone has scaled them already
_OVERSHOOT = 1.5  # resizing and sharpening leave floats somewhat outside their range
_TELLING_SIZE = 16  # fewer values than this say nothing about an image's range


def _kind(array: Any) -> str | None:
    """Return the array's type, or None where the type alone settles the range."""
    if array.dtype in (np.uint8, np.bool_):
        return None
    if array.dtype.kind == "f":
        return "float"
    return "uint16" if array.dtype.str[1:] == "u2" else "int"


def _extremes(array: Any) -> tuple[float, float]:
    low, high = np.asarray(np.stack([array.min(), array.max()]), dtype=float)
    if not np.isfinite(low + high):
        raise ValueError("Input X contains NaN or infinity.")
    return low, high


@dataclass
class PixelRanges:
    """The ranges learnt at fit, by type. Later batches are checked, not guessed at."""

    learnt: dict[str, float] = field(default_factory=dict)
    fixed: float | None = None  # the user's word, which overrides all

    @classmethod
    def learn(cls, arrays: list[Any], scale: float | str) -> "PixelRanges":
        seen: dict[str, tuple[float, float]] = {}
        for array in arrays:
            if kind := _kind(array):
                values = (*_extremes(array), *seen.get(kind, ()))
                seen[kind] = min(values), max(values)
        if not isinstance(scale, str):
            return cls(fixed=float(scale))
        learnt: dict[str, float] = {}
        for kind, (low, high) in seen.items():
            if kind != "float":
                learnt[kind] = 255 if high <= 255 else 65535
            elif low < -high / 4:
                learnt[kind] = _SIGNED
            else:
                fitting = (white for white in (1, 255) if high <= _OVERSHOOT * white)
                learnt[kind] = next(fitting, 65535)
        return cls(learnt)

    @property
    def standardised(self) -> bool:
        return self.learnt == {"float": _SIGNED}

    def white(self, images: np.ndarray) -> float:
        """Return what to divide these images by, if their values agree with it."""
        kind = _kind(images)
        if self.fixed:
            if kind == "float":
                _extremes(images)
            return self.fixed
        if kind != "float" and self.standardised:
            raise self._mismatch(images, "values on both sides of 0")
        if kind is None:
            return 1 if images.dtype == np.bool_ else 255
        white = self.learnt.get(kind, _USUAL[kind])
        low, high = _extremes(images)
        if white == _SIGNED:
            return 1
        if high > white * (_OVERSHOOT if kind == "float" else 1) or low < -white / 2:
            raise self._mismatch(images, f"0..{white}")
        if kind == "uint16" and kind not in self.learnt and 0 < high <= 255:
            raise self._mismatch(images, "0..65535")
        if kind == "float" and white > 1 and images[0].size >= _TELLING_SIZE:
            # Fractions under 1 are far likelier scaled already than that dark.
            peaks = images.max(axis=tuple(range(1, images.ndim)))
            for index in np.flatnonzero(peaks <= 1):
                if (images[index] % 1).any():
                    raise self._mismatch(images[index], f"0..{white}")
        return white

    @staticmethod
    def _mismatch(images: np.ndarray, expected: str) -> ValueError:
        return ValueError(
            f"These {images.dtype} pixels lie in {images.min():g}..{images.max():g}, "
            f"where {expected} is expected. Use one range (such as 0..1 or 0..255) for "
            "all images, convert them to uint8, or state it with scale=."
        )
