"""Which value means white: one rule for arrays and files, one white for a set."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

import numpy as np

from ._support.advice import advice
from ._support.arrays import Dense
from ._support.devices import comparable_parts, device_of, dtype_of, extremes_of

_USUAL = {"float": 1, "int": 255, "uint16": 65535}
_SIGNED = 0  # floats on both sides of zero: someone has scaled them already
# Resizing and sharpening leave values somewhat outside their range.
_OVERSHOOT = {"float": 1.5, "int": 1.1, "uint16": 1.1}
_PEAK_12_BITS, _PEAK_14_BITS = 4095, 16383  # what cameras put in 16-bit files
_STRAY_SHARE = 0.01  # so few bright pixels may be hot ones, and do not show the range
_CLIPPED_SHARE = 0.05  # with more pixels than this far out of range, a scale is wrong
_DIMMEST_PEAK = 1 / 32  # of white: floats under it would leave eight grey levels
_TELLING_SIZE = 16  # fewer values, or images, than this say nothing about their range
_SIGNED_MARGIN = 10  # standardised floats may reach this far beyond those fitted


def _kind(array: Dense) -> str | None:
    """Return the array's type, or None where the type alone settles the range."""
    dtype = dtype_of(array)
    if dtype in (np.uint8, np.bool_):
        return None
    if dtype.kind == "f":
        return "float"
    return "uint16" if dtype.str[1:] == "u2" else "int"


def _count_over(array: Dense, level: int) -> int:
    count = device_of(array).count_nonzero
    return sum(int(count(part > level)) for part in comparable_parts(array))


def _extremes(array: Dense) -> tuple[float, float]:
    low, high = extremes_of(array)
    if not np.isfinite(low + high):
        raise ValueError("Input X contains NaN or infinity.")
    return low, high


def _unknown_white(kind: object, low: float, high: float, why: str) -> ValueError:
    cause = f"These {kind} pixels lie in {low:g}..{high:g}, {why}."
    remedy = "Use one range for all images, and state the value of white with"
    return ValueError(
        advice(cause, python=f"{remedy} scale=.", command=f"{remedy} --scale.")
    )


class Survey(NamedTuple):
    """What some images of one type show of their range."""

    kind: str
    low: float
    high: float
    n_lit: int  # values above zero
    n_past_12_bits: int
    flat: bool  # rows of numbers, which may not be pictures at all

    @classmethod
    def of(cls, images: Dense) -> Survey | None:
        kind = _kind(images)
        if kind is None:
            return None
        low, high = _extremes(images)
        n_past = _count_over(images, _PEAK_12_BITS) if high > _PEAK_12_BITS else 0
        n_lit = _count_over(images, 0) if high > 255 else 0
        return cls(kind, low, high, n_lit, n_past, images.ndim < 3)

    @property
    def is_fractions(self) -> bool:
        return self.kind == "float" and self.high <= _OVERSHOOT["float"]

    def joined(self, other: Survey) -> Survey:
        return self._replace(
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            n_lit=self.n_lit + other.n_lit,
            n_past_12_bits=self.n_past_12_bits + other.n_past_12_bits,
        )

    def white(self) -> float:
        """Return 1, 255 or 65535, whichever these values fill. Else refuse to guess."""
        kind, low, high = self[:3]
        if kind == "float" and low < -high / 4:
            return _SIGNED
        if kind == "uint16" and low == high:  # a blank frame shows nothing
            return _USUAL[kind]
        whites = (1, 255, 65535) if kind == "float" else (255, 65535)
        white = next((w for w in whites if high <= _OVERSHOOT[kind] * w), None)
        if white == 65535:
            stray = self.n_past_12_bits < _STRAY_SHARE * self.n_lit
            fills = high > _PEAK_14_BITS and not stray
        elif white and kind == "float" and not self.flat:
            fills = high >= _DIMMEST_PEAK * white or high == low
        else:
            fills = True
        if white is None or not fills:
            why = "but they fill none of 0..1, 0..255 and 0..65535"
            raise _unknown_white(kind, low, high, why)
        return white


@dataclass
class PixelRanges:
    """The whites learnt from a set, by type. Later images are checked against them."""

    learnt: dict[str, float] = field(default_factory=dict)
    fixed: float | None = None  # the user's word
    signed_extent: tuple[float, float] | None = None  # of standardised floats

    @classmethod
    def learn(cls, surveys: Iterable[Survey | None]) -> PixelRanges:
        by_kind: dict[str, Survey] = {}
        for survey in filter(None, surveys):
            known = by_kind.get(survey.kind)
            by_kind[survey.kind] = known.joined(survey) if known else survey
        ranges = cls({kind: survey.white() for kind, survey in by_kind.items()})
        if ranges.learnt.get("float") == _SIGNED:
            ranges.signed_extent = by_kind["float"].low, by_kind["float"].high
        return ranges

    @classmethod
    def stated(cls, scale: float, *, for_arrays: bool) -> PixelRanges:
        """Return the user's white, which is not uint8's if that cannot be meant."""
        spares_bytes = not for_arrays or scale > 255 * _OVERSHOOT["int"]
        return cls({"uint8": 255} if spares_bytes else {}, float(scale))

    @property
    def standardised(self) -> bool:
        return self.learnt == {"float": _SIGNED}

    def white(self, images: np.ndarray) -> float:
        """Return what to divide these images by, if their values agree with it."""
        kind = _kind(images)
        if self.fixed:
            if kind == "float":
                _extremes(images)
            return self.learnt.get(dtype_of(images).name, self.fixed)
        if kind != "float" and self.standardised:
            raise self._mismatch(images, "values on both sides of 0")
        if kind is None:
            return 1 if dtype_of(images) == np.bool_ else 255
        white = self.learnt.get(kind, _USUAL[kind])
        if white == _SIGNED:
            self._check_signed(images)
            return 1
        low, high = _extremes(images)
        if high > white * _OVERSHOOT[kind] or low < -white / 2:
            raise self._mismatch(images, f"0..{white}")
        if kind == "uint16" and kind not in self.learnt:
            alone = self.learn([Survey.of(images)])
            if alone.learnt[kind] != white:
                raise self._mismatch(images, f"0..{white}")
        if kind == "float" and white > 1 and prod(images.shape[1:]) >= _TELLING_SIZE:
            self._check_unscaled(images, white)
        return white

    def _check_unscaled(self, images: np.ndarray, white: float) -> None:
        """Fractions under 1 are far likelier scaled already than that dark."""
        xp = device_of(images)
        is_dark = xp.max(images, axis=tuple(range(1, images.ndim))) <= 1
        for index in np.flatnonzero(xp.fetch(is_dark)).tolist():
            if xp.any(images[index, ...] % 1 != 0):
                raise self._mismatch(images[index, ...], f"0..{white}")

    def _check_signed(self, images: np.ndarray) -> None:
        low, high = _extremes(images)
        if self.signed_extent is None:
            return
        least, most = self.signed_extent
        many = min(images.shape[0], prod(images.shape[1:])) >= _TELLING_SIZE
        unsigned = low >= 0 and (many or high > _OVERSHOOT["float"] * max(most, -least))
        if unsigned or max(-low, high) > _SIGNED_MARGIN * max(-least, most):
            raise self._mismatch(images, f"{least:g}..{most:g}")

    def require_unsigned(self) -> None:
        if _SIGNED in self.learnt.values():
            raise ValueError(
                "The images have values on both sides of 0, so they cannot be "
                "resized, drawn or matched with photos. Use the unscaled pixels."
            )

    def to_bytes(self, image: np.ndarray) -> np.ndarray:
        """Return one image as uint8, with any stray pixels clipped."""
        self.require_unsigned()
        white = self.white(image[None])
        if image.dtype == np.uint8 and white == 255:
            return image
        unit = np.divide(image, white, dtype=float)
        if self.fixed and np.mean((unit < -0.5) | (unit > 1.5)) > _CLIPPED_SHARE:
            raise self._mismatch(image, f"0..{white:g}")
        return np.rint(unit.clip(0, 1) * 255).astype(np.uint8)

    @staticmethod
    def _mismatch(images: np.ndarray, expected: str) -> ValueError:
        why = f"where {expected} is expected"
        return _unknown_white(dtype_of(images).name, *_extremes(images), why)
