"""Which model suits a descent, going by how many weights it seems about to keep."""

import numpy as np

from ...hessian.schedule import Schedule
from ...ladder import HEADS, first_width, working_price
from ...objective import Objective
from ...plan import Form, Job
from .slopes import Slopes

DEAR_PRICE, DEAR_BLOCK_PRICE = 12, 20  # of a working set's Hessian, in steps
TYPICAL_WEIGHT = 0.25  # a guess, for where even the first step is dear
# Either pair, of the ridge's lead and a share of the weights, foretells many.
STRONG_LEAD, MANY_PULLED = 2, 0.15
WEAK_LEAD, MANY_USED = 0.3, 0.25
FEW_PULLED = 0.08
MOST_UNSETTLED = 3
MOST_PASSES = 250  # after which any other model gives way to the working set again


def _pulled_share(slopes: Slopes) -> float:
    """Return the share of the weights that are not zero, or are about to leave it."""
    w, unbalanced = slopes.point.weights[:, :-1], slopes.unbalanced[:, :-1]
    return np.count_nonzero((w != 0) | (unbalanced > 0)) / w.size


def takes_all_weights(objective: Objective, slopes: Slopes) -> bool:
    """Tell whether a working set would grow too large to be worth its Hessian."""
    job, penalty = objective.data.job, objective.penalty
    if job.is_small or not penalty.curvature:
        return False
    w, pulled = slopes.point.weights[:, :-1], _pulled_share(slopes)
    if pulled < MANY_PULLED:
        return False
    if w.any():
        size = np.vdot(w, w) / np.abs(w).sum()
    elif working_price(job, first_width(job)) > DEAR_PRICE:
        size = TYPICAL_WEIGHT
    else:
        return False
    # How many times harder the L2 part pulls on such a weight than the L1 part does.
    lead = size * penalty.curvature / penalty.threshold
    uses_many = np.count_nonzero(w) > MANY_USED * w.size
    if lead < (WEAK_LEAD if uses_many else STRONG_LEAD):
        return False
    return working_price(job, int(pulled * job.n_features)) > DEAR_PRICE


def keeps_all_weights(slopes: Slopes, n_unsettled: int) -> bool:
    return n_unsettled < MOST_UNSETTLED and _pulled_share(slopes) > FEW_PULLED


def takes_sparse_columns(job: Job, slopes: Slopes, schedule: Schedule) -> bool:
    """Tell whether so many columns stand in for others that no block would do."""
    if job.form is not Form.SPARSE or job.n_outputs > 1 or not schedule.ladder:
        return False
    n_used = int(np.count_nonzero(slopes.point.weights))
    is_slow = schedule.method.head > HEADS[0] and n_used > HEADS[-1]
    # Sweeps take the time of steps, so they only win where a block is worth many.
    is_dear = working_price(job, HEADS[-1]) > DEAR_BLOCK_PRICE
    return is_dear and (is_slow or n_used > job.n_samples)
