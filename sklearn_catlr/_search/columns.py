"""How large each column is, and how hard the labels pull on its weight at the start."""

from typing import NamedTuple

import numpy as np

from .._engine.data.base import CONSTANT_VARIANCE
from .._engine.hessian.factors import DenseBlock
from .._engine.objective import Objective

MOST_COMPARED = 500  # columns: with more, each is taken as if it were alone
LEAST_ADDED = 1e4  # times the rounding of a column's variance


class Columns(NamedTuple):
    """Those that vary. Where they are few, each counts by what it adds to larger ones.

    A start and an end are both large, while the time between them is small.
    """

    total_variance: float
    variances: np.ndarray
    slopes: np.ndarray  # (outputs, columns), in units of their deviations


def first_slopes(objective: Objective) -> np.ndarray:
    """Return the gradient of ``w`` where only the intercepts are fitted."""
    with objective.running():
        return objective.at_finest().evaluate(objective.without_features())[1][:, :-1]


def columns_of(objective: Objective) -> Columns:
    data = objective.data
    with data.running():
        means, squares = data.column_moments()
    centre = means * objective.fit_intercept
    variances = squares - centre**2
    (varying,) = np.nonzero(variances > CONSTANT_VARIANCE * squares)
    if not len(varying):
        return Columns(1.0, np.ones(1), np.zeros((objective.link.n_outputs, 1)))
    varying = varying[np.argsort(-variances[varying])]
    variances, slopes = variances[varying], first_slopes(objective)[:, varying]
    if len(means) > MOST_COMPARED:
        return Columns(variances.sum(), variances, slopes / np.sqrt(variances))

    with data.running():
        covariance = data.covariance(objective.link, centre)[np.ix_(varying, varying)]
    block = DenseBlock(covariance, CONSTANT_VARIANCE * variances)
    whitening, scale = block.inverse_factor()
    shares = whitening.diagonal() ** -2  # of its variance, that each column adds
    adds = shares > LEAST_ADDED * np.finfo(data.finest).eps
    slopes = (slopes * scale) @ whitening[adds].T
    return Columns(variances.sum(), (shares * variances)[adds], slopes)
