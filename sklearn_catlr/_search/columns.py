"""How large each column is, and how hard the labels pull on its weight at the start."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._engine.data.base import CONSTANT_VARIANCE
from .._engine.hessian.factors import DenseBlock
from .._engine.objective import Objective
from .._support.arrays import Matrix
from .._support.devices import device_of, fetched

MOST_COMPARED = 500  # columns: with more, each is taken as if it were alone
LEAST_ADDED = 1e5  # times the rounding of a column's variance
BULK_ROWS, BULK, BULK_VARIANCE = 200, (0.1, 0.9), 0.15  # the last, of its range squared
OUTLIERS_FACTOR = 30  # on the variance


class Columns(NamedTuple):
    """Those that vary. Where they are few, each counts by what it adds to larger ones.

    A start and an end are both large, while the time between them is small.
    """

    total_variance: float
    bulk_variance: float  # of a column without its outliers, if they swamp the rest
    variances: np.ndarray
    slopes: np.ndarray  # (outputs, columns), in units of their deviations


def first_slopes(objective: Objective) -> np.ndarray:
    """Return the gradient of ``w`` where only the intercepts are fitted."""
    with objective.running():
        return objective.at_finest().evaluate(objective.without_features())[1][:, :-1]


def _bulk_variance(X: Matrix, columns: np.ndarray, variances: np.ndarray) -> float:
    """Return a typical one or, unless outliers make most of ``variances``, infinity."""
    some: sparse.csr_array = device_of(X).pick(
        X[:: X.shape[0] // BULK_ROWS + 1, :], columns, axis=1
    )
    entries = some.toarray() if sparse.issparse(some) else fetched(some)
    low, high = np.quantile(entries.astype(float), BULK, axis=0)
    bulk = BULK_VARIANCE * (high - low) ** 2
    is_swamped = 0 < OUTLIERS_FACTOR * bulk.sum() < variances.sum()
    return np.median(bulk[bulk > 0]) if is_swamped else np.inf


def columns_of(objective: Objective, X: Matrix) -> Columns:
    data = objective.data
    with data.running():
        means, squares = data.column_moments()
    centre = means * objective.fit_intercept
    variances = squares - centre**2
    (varying,) = np.nonzero(variances > CONSTANT_VARIANCE * squares)
    if not len(varying):
        return Columns(1.0, np.inf, np.ones(1), np.zeros((objective.link.n_outputs, 1)))
    varying = varying[np.argsort(-variances[varying])]
    variances, slopes = variances[varying], first_slopes(objective)[:, varying]
    total, largest = variances.sum(), slice(MOST_COMPARED)
    bulk = _bulk_variance(X, varying[largest], variances[largest])
    if len(means) > MOST_COMPARED:
        return Columns(total, bulk, variances, slopes / np.sqrt(variances))

    with data.running():
        covariance = data.covariance(objective.link, centre)[np.ix_(varying, varying)]
    rounding = np.finfo(data.finest).eps
    whitening, scale = DenseBlock(covariance, rounding * variances).inverse_factor()
    shares = whitening.diagonal() ** -2  # of its variance, that each column adds
    adds = shares > LEAST_ADDED * rounding
    slopes = (slopes * scale) @ whitening[adds].T
    return Columns(total, bulk, (shares * variances)[adds], slopes)
