"""Which model suits a descent, going by how many weights it seems about to keep."""

import numpy as np

from ...hessian.schedule import CRIPPLED_STEP, Schedule
from ...hessian.working_set import WorkingSet
from ...ladder import HEADS
from ...methods import Classes
from ...objective import Objective
from ...plan import Form, Job
from ...working_ladder import first_width, working_price
from .slopes import Slopes

# Prices are those of a working set's Hessian, in steps. Shares are of all the weights.
DEAR_PRICE = 12
DEAR_PRICE_TIMES_USED = 3
STRONG_LEAD, MANY_PULLED = 2, 0.15  # together, they foretell that many weights stay
TELLING_LEAD_TIMES_USED = 0.08  # which foretells the same
SPARSE_CLASSES_LEAD = 1  # the least, for several classes on sparse rows
TYPICAL_WEIGHT = 0.25  # a guess, for where even the first step is dear
CRAWLING_PASSES = 80  # as when no matrix over all classes fits in memory
CUT_STEP = 0.5  # a shorter one shows that rare columns have overshot together

# When to go back to the working set.
FEW_PULLED = 0.04
FEWEST_UNSETTLED, UNSETTLED_A_PRICE = 3, 0.2  # steps in a row
MOST_PASSES = 250
WEIGHTS_A_CRAWL = 800  # their block takes about as long as the sweeps of one crawl


def _pulled_share(slopes: Slopes) -> float:
    """Return the share of the weights that are not zero, or are about to leave it."""
    w, unbalanced = slopes.point.weights[:, :-1], slopes.unbalanced[:, :-1]
    return np.count_nonzero((w != 0) | (unbalanced > 0)) / w.size


def _price(job: Job, share: float) -> float:
    return working_price(job, max(1, int(share * job.n_features)))


def _ridge_lead(objective: Objective, w: np.ndarray) -> float:
    """Return how many times harder the L2 part pulls on a typical weight than L1."""
    job, penalty = objective.data.job, objective.penalty
    if w.any():
        size = np.vdot(w, w) / np.abs(w).sum()
    elif working_price(job, first_width(job)) > DEAR_PRICE:
        size = TYPICAL_WEIGHT
    else:
        return 0
    return size * penalty.curvature / penalty.threshold


def takes_all_weights(
    objective: Objective, slopes: Slopes, working: WorkingSet
) -> bool:
    """Tell whether a working set would grow too large to be worth its Hessian."""
    job, w = objective.data.job, slopes.point.weights[:, :-1]
    if job.is_small or not objective.penalty.curvature:
        return False
    if working.is_crowded(w) or working.schedule.n_passes > CRAWLING_PASSES:
        return True
    used, pulled = np.count_nonzero(w) / w.size, _pulled_share(slopes)
    price = _price(job, pulled)
    if pulled <= FEW_PULLED or price <= DEAR_PRICE:
        return False
    lead = _ridge_lead(objective, w)
    if lead > STRONG_LEAD and pulled > MANY_PULLED:
        return True
    if job.form is Form.SPARSE and job.n_outputs > 1 and lead < SPARSE_CLASSES_LEAD:
        return False  # their first steps use far more weights than will stay
    return bool(
        lead * used > TELLING_LEAD_TIMES_USED and price * used > DEAR_PRICE_TIMES_USED
    )


def keeps_all_weights(
    job: Job, slopes: Slopes, n_unsettled: int, working: WorkingSet
) -> bool:
    """The dearer a working set would be, the longer unsettled steps are borne."""
    if working.is_crowded(slopes.point.weights[:, :-1]):
        return True
    pulled = _pulled_share(slopes)
    patience = max(FEWEST_UNSETTLED, UNSETTLED_A_PRICE * _price(job, pulled))
    return pulled > FEW_PULLED and n_unsettled < patience


def takes_sparse_columns(job: Job, w: np.ndarray, schedule: Schedule) -> bool:
    """Tell whether columns stand in for others in ways that the blocks have missed.

    Sweeps are dear, the more so for several classes, but their Hessian is true and new.
    """
    if job.form is not Form.SPARSE or not schedule.ladder:  # no step has been taken
        return False
    method = schedule.method
    if job.n_outputs > 1:
        is_joint = method.classes is Classes.JOINT
        return not is_joint and schedule.shortest_step < CRIPPLED_STEP
    if method.is_newton or job.n_features <= HEADS[-1]:
        return False
    is_slow = method.head > HEADS[0] and np.count_nonzero(w) > HEADS[-1]
    return bool(is_slow or schedule.shortest_step < CUT_STEP)


def leaves_sweeps(w: np.ndarray, n_crawls: int, working: WorkingSet) -> bool:
    """Tell whether slow steps have cost as much as a block of these weights would."""
    price = (np.count_nonzero(w) / WEIGHTS_A_CRAWL) ** 3
    return bool(n_crawls > price) and working.fits_one_matrix(w)
