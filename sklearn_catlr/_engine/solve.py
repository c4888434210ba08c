"""Choosing the design matrix and the step rule for a job."""

import numpy as np

from .._support.arrays import is_dask
from .automatic import Automatic
from .design import Design, RowBlocks
from .fixed_rate import FixedRate
from .links import link_for
from .optimize import StepRule
from .propagate import Rows
from .sample_space import RowBasis


def make_design(
    X: object,
    y: np.ndarray,
    n_classes: int,
    sample_weight: np.ndarray,
    alpha: float | np.ndarray,
    fit_intercept: bool,
) -> Design:
    """Return the objective of one model, or of one per row of ``sample_weight``."""
    link = link_for(n_classes)
    sample_weight = np.atleast_2d(sample_weight)
    total = sample_weight.sum(axis=1)
    targets = y.astype(float if n_classes == 2 else np.intp, copy=False)
    rows = Rows(X, targets.reshape(1, -1), sample_weight / total[:, None])
    penalty = np.repeat(alpha / total, link.n_outputs)[:, None]
    if is_dask(X):
        from .dask_blocks import DaskBlocks

        return DaskBlocks(rows, link, penalty, fit_intercept)
    return RowBlocks(rows, link, penalty, fit_intercept)


def zero_weights(design: Design) -> np.ndarray:
    return np.zeros((len(design.penalty), design.n_features + 1))


def step_rule(
    design: Design, start: np.ndarray, rate: float | str, n_steps: int, tol: float
) -> StepRule:
    if rate == "auto":
        return Automatic(design, start, tol, RowBasis.of(design, design.penalty.min()))
    return FixedRate(design, start, rate, n_steps)
