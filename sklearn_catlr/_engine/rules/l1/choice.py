"""Which model suits a descent, going by how many weights it seems about to keep."""

import numpy as np

from ...ladder import first_width, working_price
from ...penalty import ElasticNet
from ...plan import Job
from .slopes import Slopes

DEAR_PRICE = 12  # of a working set's Hessian, in steps
TYPICAL_WEIGHT = 0.25  # a guess, for where even the first step is dear
# Either pair, of the ridge's lead and a share of the weights, foretells many.
STRONG_LEAD, MANY_PULLED = 2, 0.15
WEAK_LEAD, MANY_USED = 0.3, 0.25
FEW_PULLED = 0.08
MOST_STEPS, MOST_UNSETTLED = 200, 3  # in all the weights, before giving that up


def _pulled_share(slopes: Slopes) -> float:
    """Return the share of the weights that are not zero, or are about to leave it."""
    w, unbalanced = slopes.point.weights[:, :-1], slopes.unbalanced[:, :-1]
    return np.count_nonzero((w != 0) | (unbalanced > 0)) / w.size


def takes_all_weights(job: Job, penalty: ElasticNet, slopes: Slopes) -> bool:
    """Tell whether a working set would grow too large to be worth its Hessian."""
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


def keeps_all_weights(slopes: Slopes, n_steps: int, n_unsettled: int) -> bool:
    is_lost = n_steps >= MOST_STEPS or n_unsettled >= MOST_UNSETTLED
    return not is_lost and _pulled_share(slopes) > FEW_PULLED
