"""Rows that another array library holds, as on a GPU. Only their sums leave it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ..._support.devices import Array, device_of
from .. import plan
from ..links import Link
from .base import Data, Sums, Term, add_up
from .blocks import Block, Columns, Rows


class DeviceBlock(Block):
    """Its products take arrays from either side, and stay on the device."""

    def __init__(self, X: Array) -> None:
        self.X, self.device = X, device_of(X)
        self.dtype = self.device.dtype_of(X)

    def part(self, start: int, stop: int) -> DeviceBlock:
        return DeviceBlock(self.X[start : min(stop, self.X.shape[0]), :])

    def astype(self, dtype: DTypeLike) -> DeviceBlock:
        if self.dtype == dtype:
            return self
        return DeviceBlock(self.device.cast(self.X, dtype))

    def logits(self, weights: Array) -> Array:
        xp = self.device
        weights = xp.put(weights)
        Z = xp.cast(weights[:, :-1], self.dtype) @ self.X.T
        Z = xp.cast(Z, np.promote_types(self.dtype, xp.dtype_of(weights)))
        Z += weights[:, -1:]
        return Z

    def _cast_parts(self, dtype: DTypeLike) -> Iterator[DeviceBlock]:
        """Yield runs of the rows, each small enough to copy."""
        n, d = self.X.shape
        step = plan.device_rows(n, d, 1)
        return (self.part(i, i + step).astype(dtype) for i in range(0, n, step))

    def logits_in(self, weights: Array, dtype: DTypeLike) -> Array:
        weights = self.device.put(weights)
        if self.dtype == dtype:
            return self.logits(weights)
        parts = [part.logits(weights) for part in self._cast_parts(dtype)]
        return self.device.concat(parts, axis=1)

    def sums(self, weights: Array) -> Array:
        return weights @ self.astype(self.device.dtype_of(weights)).X

    def gradient(self, dZ: Array) -> Array:
        xp = self.device
        dw, db = self.sums(xp.cast(dZ, self.dtype)), xp.sum(dZ, axis=1, keepdims=True)
        return xp.concat((xp.cast(dw, xp.dtype_of(db)), db), axis=1)

    def squares(self, weights: Array) -> Array:
        return weights @ self.device.square(self.astype(float).X)

    @cached_property
    def squared_norms(self) -> np.ndarray:
        xp, parts = self.device, self._cast_parts(np.float32)
        return xp.fetch(xp.concat([xp.vecdot(part.X, part.X) for part in parts]))

    def on_rows(self, rows: np.ndarray) -> DeviceBlock:
        return DeviceBlock(self.device.pick(self.X, rows))

    def centred(
        self, rows: np.ndarray, columns: Columns, centre: np.ndarray, dtype: type
    ) -> Array:
        xp = self.device
        chosen = xp.pick(self.X, rows)
        if not isinstance(columns, slice):
            chosen = xp.pick(chosen, columns, axis=1)
        return xp.cast(xp.cast(chosen, float) - xp.cast(centre, float), dtype)


class OnDevice(Data):
    """The weights and the Hessian stay in NumPy: their size is not the rows'."""

    def __init__(
        self, job: plan.Job, X: Array, y: np.ndarray, share: np.ndarray
    ) -> None:
        super().__init__(job, y, share)
        xp = self._device = device_of(X)
        self._rows = Rows(DeviceBlock(X), xp.put(y), xp.put(share))
        self.finest = xp.finest

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _sum(self, term: Term, block_rows: int) -> Sums:
        sums = add_up(map(term, self._rows.in_blocks(block_rows)))
        return tuple(map(self._device.fetch, sums))

    def _drawing_rows(self) -> int:
        return self._block_rows[np.float64]

    def cost_and_gradient(self, link: Link, weights: np.ndarray, dtype: type) -> Sums:
        # They travel once, not once for each block.
        sums = super().cost_and_gradient(link, self._device.put(weights), dtype)
        return tuple(each.astype(float, copy=False) for each in sums)

    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        xp, counted = self._device, np.flatnonzero(self.share)
        runs = np.array_split(counted, -(-len(counted) // self._drawing_rows()))
        lows, highs = [], []
        for run in runs:
            rows = xp.cast(xp.pick(self._rows.X.X, run), self.dtype)
            lows.append(xp.fetch(xp.min(rows, axis=0)))
            highs.append(xp.fetch(xp.max(rows, axis=0)))
        return np.min(lows, axis=0), np.max(highs, axis=0)
