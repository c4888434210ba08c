"""The ladder under L1, whose estimates cover only a working set of the weights."""

from typing import NamedTuple

from .ladder import (
    EXACT_PRICE,
    HEADS,
    RENT,
    SMALL_JOB_PRICE,
    UNPROMISING_RENT,
    joints,
    widest_block,
)
from .methods import (
    FLOAT32_PRODUCTS_A_READ,
    ROWS_A_DIRECTION,
    Classes,
    Method,
    blocks,
)
from .plan import Form, Job

FIRST_WIDTH_PRICE, ROWS_A_FIRST_COLUMN = 2, 4
EXACT_JOINT_PRICE = 40  # on a cheaper rung, a small job would crawl
BARGAIN_PRICE, JOINT_BARGAIN_PRICE = 6, 20
FREE_FLOAT64_PRODUCTS = 3e7  # of a joint matrix, whose flat directions float32 blurs
LEAST_SOLVING_WORK = 1e6  # the Python of minimising even the smallest model
ROWS_A_WORKING_WEIGHT = 3  # in the first joint matrix
SHARED_WIDENING = 2  # of the first width
NARROWEST, SMALL_WIDTH = 20, 100


class Extent(NamedTuple):
    """How many weights a working set has."""

    width: int  # the most in any class
    n_moving: int  # of those, the likely movers, for which fewer rows will do
    size: int  # in all, with the intercepts


def exact_ladder(job: Job) -> tuple[Method, ...]:
    """Return the one rung of a Hessian that is no more than each row's curvature."""
    return (blocks(job, Classes.OWN, 0, None)._replace(is_newton=True),)


def working_price(job: Job, width: int) -> float:
    """Return the price of a dense block this wide for each class."""
    return blocks(job, Classes.OWN, width, None).price


def _narrow_heads(job: Job, is_table: bool) -> tuple[int, ...]:
    """Return the widths of block to try, before one on all of a class's weights."""
    if job.form is not Form.SPARSE:
        return ()
    # A diagonal misses how alike a table's numbers are, and one block is cheap.
    return HEADS if is_table else (0, *HEADS)


def working_ladder(
    job: Job, extent: Extent, is_table: bool, float32: bool, solving_work: float
) -> tuple[Method, ...]:
    """Return the methods for a working set, the roughest first.

    A step also takes ``solving_work`` to minimise its model, which lowers each price.
    """
    k, own, (width, n_moving, size) = job.n_outputs, Classes.OWN, extent
    head = min(width, widest_block(k, float32))
    heads = [min(each, head) for each in (*_narrow_heads(job, is_table), head)]
    rungs = [blocks(job, own, each, None, min(each, n_moving)) for each in heads]
    is_joint = k > 1 and size <= widest_block(1, float32)
    if not is_joint:
        rungs.append(blocks(job, own, head, None, job.n_samples))
    rungs = [
        each._replace(is_newton=each.head == width, float32=float32) for each in rungs
    ]
    if is_joint:
        is_large = job.n_samples * size**2 > FREE_FLOAT64_PRODUCTS
        rungs += joints(job, size, ROWS_A_WORKING_WEIGHT, float32 and is_large)
    highest_price = EXACT_JOINT_PRICE if is_joint else EXACT_PRICE
    if job.is_small and rungs[-1].price <= highest_price:
        return (rungs[-1]._replace(price=SMALL_JOB_PRICE),)
    share = job.step_work / (job.step_work + max(solving_work, LEAST_SOLVING_WORK))
    rungs = [each._replace(price=1 + share * (each.price - 1)) for each in rungs]
    # Such a price is less than the steps that any rougher method would add.
    bargain = JOINT_BARGAIN_PRICE if is_joint else BARGAIN_PRICE
    is_bargain = rungs[-1].is_newton and rungs[-1].price <= bargain
    return (rungs[-1],) if is_bargain else tuple(rungs)


def working_rent(job: Job) -> float:
    """Return the rent. Only coupling dense classes is sure to repay its price."""
    is_promising = job.n_outputs > 1 and job.form is not Form.SPARSE
    return RENT if is_promising else UNPROMISING_RENT


def first_width(job: Job) -> int:
    """Return how many columns of each class a working set starts with."""
    if job.form is Form.SPARSE or (job.is_small and job.n_features <= SMALL_WIDTH):
        return job.n_features
    products = FIRST_WIDTH_PRICE * job.step_work * FLOAT32_PRODUCTS_A_READ
    affordable = (products / ROWS_A_DIRECTION / job.n_outputs) ** (1 / 3)
    return int(max(NARROWEST, min(affordable, job.n_samples / ROWS_A_FIRST_COLUMN)))


def is_worth_sharing(job: Job) -> bool:
    """Tell whether a working set of every column, which any fold can use, is cheap."""
    is_narrow = job.n_features <= SHARED_WIDENING * first_width(job)
    return is_narrow and job.n_outputs == 1 and job.form is not Form.SPARSE
