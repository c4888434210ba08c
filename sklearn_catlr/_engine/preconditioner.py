"""An approximate inverse Hessian, as good as its cost allows."""

import numpy as np

from .blocks import DenseBlock, SketchedBlock
from .curvature import class_groups, column_means, moments
from .design import Design

MEMORY = 64e6  # bytes, for the blocks of all classes
MAX_PASSES = 40  # dense blocks give way to sketches if they cost more passes than this
MAX_RANK = 200
ROWS_PER_DIRECTION = 6
SAFETY = 20  # sound blocks were seen to understate the gap by up to 7 times


class Preconditioner:
    """One block for each group of classes, with the intercept eliminated exactly.

    Attributes
    ----------
    damping : float
        Curvature that `refresh` adds to every row, which limits how far logits move.
    """

    def __init__(self, design: Design) -> None:
        self._design = design
        n, d, k = design.n_samples, design.n_features, design.link.n_outputs
        self._dtype: type = np.float64 if n * d * d * k < 1e6 else np.float32
        self._rank: int | None = None  # None for dense blocks
        n_rows = min(n, max(ROWS_PER_DIRECTION * d, 2e7 / (k * d * d)))
        work = k * d * (n_rows * (d / 20 + 10) + d * d / 40 + 20 * d)
        if 4 * k * d * d > MEMORY or work > max(MAX_PASSES * design.pass_work, 2e8):
            rank = int(min(MAX_RANK, n, d, MEMORY / (12 * k * d)))
            n_rows = min(n, max(ROWS_PER_DIRECTION * rank, 1000))
            work = k * d * (n_rows * (rank / 5 + 10) + rank**2)
            if design.is_sparse:  # a dense sketch would cost more than the data
                rank, work = 0, design.pass_work
            self._rank = rank
        self._fraction = n_rows / n
        self._price = 1 + work / (design.pass_work + 3e5)  # of a refresh, in passes
        self.damping = 0.0
        self._centre = np.zeros(d)
        if design.fit_intercept and not (design.is_sparse and self._rank == 0):
            self._centre = column_means(design)
        self._spread = np.ones(d)
        self._blocks: list[DenseBlock | SketchedBlock] = []

    def wants_refresh(
        self, age: int, length: float, cost: float, gained: float
    ) -> bool:
        """Judge a step of this ``length``, and adjust what the next refresh will do.

        ``age`` is the steps taken, and ``gained`` the cost shed, since the last one.
        """
        paid_off = age >= self._price / 2
        if length < 0.05 and age == 1:
            # Rows that the model is sure of have no curvature, yet bar a long step.
            self.damping = max(10 * self.damping, 1e-3 * cost)
        elif self.damping and paid_off:
            self.damping *= 0.2 if self.damping > 1e-9 * cost else 0
        elif age >= 50 + 4 * self._price:
            self._fraction *= 2
        else:
            return paid_off and gained > 0.01 * cost
        return True

    def refresh(self, weights: np.ndarray) -> None:
        """Estimate the Hessian at ``weights``."""
        k = len(weights)
        self._blocks = []
        if weights.any():
            self._groups = class_groups(self._design, weights)
            self._build(weights, self._groups)
        else:  # at the start, all classes look alike
            self._groups = np.eye(k)
            self._build(weights, self._groups[:1])
            self._blocks *= k
        blurred = any(isinstance(b, DenseBlock) and b.blurred for b in self._blocks)
        if blurred and self._dtype == np.float32:
            self._dtype = np.float64
            self.refresh(weights)

    def _build(self, weights: np.ndarray, groups: np.ndarray) -> None:
        design, k, dtype = self._design, len(weights), self._dtype
        penalty = design.penalty.item(0)
        probes = None
        if self._rank is not None:
            shape = (design.n_features, self._rank)
            probes = np.random.default_rng(0).standard_normal(shape)
            probes = (probes / self._spread[:, None]).astype(dtype)
        # With no penalty, a column that a sample missed would have no curvature at all.
        fraction = self._fraction if penalty else 1
        mass, first, diagonal, second = moments(
            design, weights, groups, self.damping, fraction, self._centre, probes, dtype
        )
        if not (np.isfinite(second).all() and np.isfinite(diagonal).all()):
            if dtype == np.float64:
                raise FloatingPointError
            self._dtype = np.float64
            return self._build(weights, groups)

        # Measured from its mean under the curvature, x decouples from the intercept.
        self._mass = np.maximum(mass, 1e-30)
        shift = first / self._mass[:, None] * design.fit_intercept
        self._means = self._centre + shift
        for g, size in enumerate(groups.sum(axis=1)):
            if probes is None:
                second[g] -= np.outer(first[g].astype(dtype), shift[g].astype(dtype))
                diagonal[g] = second[g].diagonal()
            else:
                diagonal[g] -= first[g] * shift[g]
            squared_length = (
                size * (1 - size / k) if k > 1 else 1
            )  # of the group's move
            ridge = np.full(design.n_features, penalty * squared_length)
            if not penalty:  # hold constant columns still
                constant = diagonal[g] <= 1e-24 * mass[g] * self._means[g] ** 2
                ridge = np.where(constant, 1 + self._means[g] ** 2, 0)
            if probes is None:
                self._blocks.append(DenseBlock(second[g], ridge))
            else:
                sketch = second[g] - np.outer(first[g], shift[g] @ probes)
                self._blocks.append(SketchedBlock(sketch, probes, diagonal[g], ridge))
        spread = np.sqrt(diagonal.mean(axis=0).clip(0) + ridge)
        self._spread = spread / spread.max()

    def gap(self, gradient: np.ndarray, estimate: float) -> float:
        """Return a cautious figure for the cost's height above the optimum.

        ``estimate``, a quadratic model's, can be far too low: one outlier's curvature
        hides a slope. The penalty's own curvature gives a bound that cannot.
        """
        penalty, k = self._design.penalty.item(0), len(gradient)
        if not penalty:
            return 1e5 * SAFETY * estimate  # no bound exists; go on to near rounding
        dw = gradient[:, :-1] - gradient[:, -1:] * self._means[:k]
        return max(SAFETY * estimate, np.vdot(dw, dw) / penalty / 2)

    def at_rounding(self, estimate: float, noise: float) -> bool:
        """Tell whether a descent that gains nothing more can be taken to have ended."""
        return self._rank is None and estimate <= noise

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        """Return the approximate inverse Hessian times ``gradient``."""
        grouped = self._groups @ gradient
        dw, db = grouped[:, :-1], grouped[:, -1]
        dw -= db[:, None] * self._means
        for row, block in zip(dw, self._blocks, strict=True):
            row[:] = block.solve(row)
        if self._design.fit_intercept:
            grouped[:, -1] = db / self._mass - np.vecdot(dw, self._means)
        step = self._groups.T @ grouped
        # Adding one vector to every class changes nothing but the penalty.
        return step - step.mean(axis=0) if len(step) > 1 else step
