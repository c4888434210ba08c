"""An approximate inverse Hessian: one block for each group of classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.blocks import ALL
from ..data.moments import Curvature, Moments, Sampling, with_clusters
from ..methods import is_stacked
from ..objective import Objective
from .factors import DenseBlock, SketchedBlock, Stack, invert
from .sparse_factor import SparseFactor

LEAST_MASS = 1e-30
CONSTANT_VARIANCE = 1e-24  # of a column's squared mean: float64's rounding, squared
LEAST_VARIANCE = 10  # times the rounding of the squares that it is taken from
MOST_TEMPERING = 4  # with more, columns in mixed units would lose their scaling
OUTLIERS_SHARE = 0.1  # the most that they are taken to hold of a group's curvature
ALIKE_MASSES, MOST_FACTORS = 4, 3  # groups within this ratio share a factor


@dataclass(frozen=True)
class Spread:
    """Each group's total curvature, and the columns' means and variation under it.

    Measured from these means, x decouples from the intercept.
    """

    mass: np.ndarray
    means: np.ndarray
    diagonal: np.ndarray

    @classmethod
    def of(cls, moments: Moments, centre: np.ndarray | float, centred: bool) -> Spread:
        mass, first, squares, second = moments
        mass = np.maximum(mass, LEAST_MASS)
        shift = first / mass[:, None] * centred
        if not squares.size:
            squares = second.diagonal(0, 1, 2)
            if len(second) < len(mass):
                squares = mass[:, None] / mass.sum() * squares
                return cls(mass, centre + shift, squares)
        least = LEAST_VARIANCE * np.finfo(second.dtype).eps * squares
        return cls(mass, centre + shift, np.maximum(squares - first * shift, least))

    @cached_property
    def _float32_means(self) -> np.ndarray:
        return self.means.astype(np.float32)

    def means_like(self, by_group: np.ndarray) -> np.ndarray:
        """Return as many groups' means, at the same precision."""
        means = self._float32_means if by_group.dtype == np.float32 else self.means
        return means[: len(by_group)]

    def centred(
        self, gradient: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Return ``dw`` as it would be with the intercept settled."""
        dw = np.multiply(-gradient[:, -1:], self.means_like(gradient), out=out)
        dw += gradient[:, :-1]
        return dw

    def squared_drifts(self) -> np.ndarray:
        """Return how far each group's means may move as the curvatures change, squared.

        Outliers with a share p of the mass pull a mean by the root of p deviations.
        They let go once the model is sure of them.
        """
        pulls = OUTLIERS_SHARE * self.diagonal / self.mass[:, None]
        return np.minimum(self.means**2, pulls).sum(axis=1)


def ridge_for(objective: Objective, spread: Spread) -> np.ndarray:
    """Return the penalty's curvature, or else one that holds constant columns still."""
    if not objective.penalty.is_zero:
        return np.full((len(spread.mass), 1), objective.penalty.curvature)
    squared_means = spread.means**2
    constant = (
        spread.diagonal <= CONSTANT_VARIANCE * spread.mass[:, None] * squared_means
    )
    return np.where(constant, 1 + squared_means, 0)


class Factor(NamedTuple):
    groups: np.ndarray | slice
    block: DenseBlock | SketchedBlock | Stack | SparseFactor
    scale: np.ndarray | float  # on each group's solution


def _bands(masses: np.ndarray) -> list[np.ndarray]:
    """Split groups into a few bands of like mass."""
    logs = np.log(masses.max() / masses)
    width = max(np.log(ALIKE_MASSES), logs.max() / MOST_FACTORS)
    bands = np.minimum(logs // width, MOST_FACTORS - 1)
    return [np.flatnonzero(bands == band) for band in np.unique(bands)]


class Preconditioner:
    """A diagonal, which `add_blocks` improves on, with the intercept eliminated."""

    blurred = False

    def __init__(
        self, objective: Objective, curvature: Curvature, spread: Spread
    ) -> None:
        self.spread, self._clusters = spread, curvature.clusters
        self._fit_intercept, k = objective.fit_intercept, objective.link.n_outputs
        # The squared length of moving a group, less the mean over classes.
        sizes = with_clusters(np.ones((k, 1)), self._clusters)
        self._moves = sizes * (1 - sizes / k) if k > 1 else sizes
        self._ridge = ridge_for(objective, spread)
        self._diagonal = spread.diagonal + self._moves * self._ridge
        self._factors: list[Factor] = []

    def temper(self, ridge: float) -> None:
        """Lower the diagonal towards the ridge, by the fourth root of their ratio.

        Where a few long rows make up most of it, it is too high in most directions.
        """
        excess = np.sqrt(np.sqrt(self._diagonal / ridge))
        self._diagonal /= excess.clip(1, MOST_TEMPERING)

    def add_blocks(self, sampling: Sampling, moments: Moments) -> None:
        """Use these moments in their columns. Overwrites them."""
        self._columns, probes = sampling.columns, sampling.probes
        ridge = np.broadcast_to(self._ridge, self._diagonal.shape)[:, self._columns]
        mass = np.maximum(moments.mass, LEAST_MASS)
        offsets = moments.first / np.sqrt(mass)[:, None] * self._fit_intercept
        offsets = offsets.astype(sampling.dtype)
        for g, second in enumerate(moments.second):
            own = offsets if sampling.shared else offsets[g : g + 1]
            second -= own.T.dot(own if probes is None else own @ probes)
        if sampling.shared:
            self._add_shared(moments.second[0], mass.sum(), probes, ridge.min(axis=0))
        else:
            self._add_own(moments.second, probes, self._moves * ridge)
        self.blurred = any(factor.block.blurred for factor in self._factors)

    def add_exact(self, factorise: Callable[[np.ndarray], list[SparseFactor]]) -> None:
        """Use a factor of all the columns for each group, given its ridge."""
        self._columns = ALL
        ridges = np.broadcast_to(self._moves * self._ridge, self._diagonal.shape)
        for g, factor in enumerate(factorise(ridges)):
            self._factors.append(Factor(slice(g, g + 1), factor, 1.0))

    def _add_own(
        self, seconds: np.ndarray, probes: np.ndarray | None, ridges: np.ndarray
    ) -> None:
        if probes is None and is_stacked(*ridges.shape):
            stack = Stack(list(map(DenseBlock, seconds, ridges, strict=True)))
            self._factors.append(Factor(ALL, stack, 1.0))
            return
        for g, second in enumerate(seconds):
            block = invert(second, probes, self.spread.diagonal[g], ridges[g])
            self._factors.append(Factor(slice(g, g + 1), block, 1.0))

    def _add_shared(
        self,
        second: np.ndarray,
        total_mass: float,
        probes: np.ndarray | None,
        ridge: np.ndarray,
    ) -> None:
        masses = self.spread.mass[:, None] / self._moves
        pooled = self.spread.diagonal.sum(axis=0)
        for band in _bands(masses[:, 0]):
            typical = np.sqrt(masses[band].min() * masses[band].max())
            part = float(typical / total_mass)
            block = invert(part * second, probes, part * pooled, ridge)
            # Halfway, as the penalty's part of the block does not go by the mass.
            scale = np.sqrt(typical / masses[band]) / self._moves[band]
            self._factors.append(Factor(band, block, scale))

    @cached_property
    def _float32_diagonal(self) -> np.ndarray:
        return self._diagonal.astype(np.float32)

    def _solve(self, dw: np.ndarray) -> np.ndarray:
        """Overwrite ``dw`` with its solution."""
        diagonal = self._float32_diagonal if dw.dtype == np.float32 else self._diagonal
        if not self._factors:
            return np.divide(dw, diagonal, out=dw)
        inside = dw[:, self._columns]
        for groups, block, scale in self._factors:
            inside[groups] = block.solve(inside[groups]) * scale
        if inside.shape != dw.shape:
            dw /= diagonal
            dw[:, self._columns] = inside
        return dw

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        grouped, spread = with_clusters(gradient, self._clusters), self.spread
        step = np.empty_like(grouped)
        w = self._solve(spread.centred(grouped, out=step[:, :-1]))
        step[:, -1] = grouped[:, -1] / spread.mass - np.vecdot(w, spread.means_like(w))
        k = len(gradient)
        if self._clusters is not None:
            step = step[:k] + self._clusters.T.astype(step.dtype) @ step[k:]
        if k > 1:  # adding one vector to every class changes nothing but the penalty
            step -= step.sum(axis=0) / k
        return step
