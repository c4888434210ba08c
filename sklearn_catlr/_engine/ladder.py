"""The ways to estimate a job's Hessian, from the cheapest to the exact one.

How hard a problem is shows only during its descent. So a descent starts on a low rung,
and climbs once its slowness has cost a good part of a better estimate's price.
"""

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from .plan import Form, Job

# Which methods there are.
HESSIAN_BYTES = 64e6
SPARSE_FACTOR_BYTES = 128e6  # by a bound, which they seldom come near
FACTOR_ENTRY_BYTES = 24  # a value and an index, in both triangles
SKETCH_RANKS, LEAST_RANK, FEATURES_A_RANK = (160, 500), 50, 6
HEADS = (400, 1200)  # of sparse data, the columns that get a dense block
THIN_DENSITY = 0.05  # words and one-hot columns are under it, and pixels over
WIDEST_STACKED = 128
CHEAPER = 0.7  # a rung must cost under this share of the next one's price
FAR_CHEAPER = 0.25  # and this share of sparse factors', or it would only delay them

# How many rows an estimate draws.
ROWS_A_DIRECTION, ROWS_A_JOINT_DIRECTION, ROWS_A_CLASS = 6, 3, 100
FEWEST_ROWS = 1000

# What things cost, in the units of `plan`.
DRAWN_ENTRY_WORK = 10  # copying, centring and weighting
CANDIDATE_WORK, MOST_CANDIDATES = 50, 50_000  # a row that a block may draw
ESTIMATE_CALLS_WORK, FACTOR_CALLS_WORK = 5e5, 1e6
STACKED_CALLS_WORK = 3e5  # less, as no step calls such a factor by itself
FACTOR_ENTRY_WORK = 20
FLOAT32_PRODUCTS_A_READ = 25
FLOAT32_PAYS_PRODUCTS = 1e6
SKETCH_FACTOR_PRODUCTS = 12  # for each column and each pair of probes
SHARED_FACTORS = 2
SPARSE_CALLS_WORK, BLOCK_PRODUCT_WORK = 3e6, 15
SPARSE_FACTOR_WORK = 0.25  # times its entries to the power 1.5, as for a dense one

# Where to start and when to climb. Prices are in steps.
FREE_PRICE, PRICE_A_REDUNDANCY, HIGHEST_FIRST_PRICE = 2.5, 4, 25
EXACT_PRICE = 6  # up to it, a small job has the best method at once
SMALL_JOB_PRICE = 2
UNCORRELATED, CORRELATED = 1.5, 3  # redundancies
RENT, UNPROMISING_RENT = 0.5, 2  # of a rung's price, spent before climbing to it
SPARSE_RENT = 1.2  # likewise, for sparse factors
SLOW_PASSES = 40  # thin sparse rows take so many before a better rung is considered
FEWEST_PASSES = 4  # on a rung, from which to judge its pace
STEPS_AFTER_CLIMBING, ESTIMATES_AFTER_CLIMBING = 15, 2
JOINT_HASTE = 3  # a matrix over all classes ends a descent so many times sooner

# Working sets.
FIRST_WIDTH_PRICE, ROWS_A_FIRST_COLUMN = 2, 4
EXACT_JOINT_PRICE = 40  # on a cheaper rung, a small job would crawl
JOINT_ROWS_GROWTH = 4
SHARED_WIDENING = 2  # of the first width
NARROWEST, SMALL_WIDTH = 20, 100


class Classes(Enum):
    """How an estimate treats the classes."""

    SHARED = auto()  # one block serves them all
    OWN = auto()  # a block for each, and for each cluster of them
    JOINT = auto()  # one matrix over every class's weights


class Method(NamedTuple):
    classes: Classes
    head: int  # columns that the blocks cover; the others get a diagonal
    rank: int | None  # of each block's sketch; None for dense blocks
    n_rows: float  # to estimate it from
    price: float  # of one estimate
    nbytes: float
    float32: bool
    is_newton: bool  # whether each class has its own products of all columns
    is_sparse: bool = False  # and they are factored as a sparse matrix
    fewest_passes: int = FEWEST_PASSES  # on the rung below, before climbing to it


def is_stacked(n_blocks: int, width: int) -> bool:
    """Tell whether these dense blocks are fastest solved together, in one call."""
    return n_blocks > 1 and 0 < width <= WIDEST_STACKED


def _blocks(
    job: Job,
    classes: Classes,
    head: int,
    rank: int | None,
    n_directions: float | None = None,
) -> Method:
    n, d, k = job.n_samples, job.n_features, job.n_outputs
    is_own, width = classes is Classes.OWN, head if rank is None else rank
    n_blocks, n_factors = (k, k) if is_own else (1, SHARED_FACTORS * bool(width))
    row_products, factor_products, nbytes = head**2, head**3, 4 * head**2
    if rank is not None:
        row_products, nbytes = 4 * d * rank, 12 * d * rank
        factor_products = SKETCH_FACTOR_PRODUCTS * d * rank**2

    row_work = DRAWN_ENTRY_WORK * (head + 1) + row_products / FLOAT32_PRODUCTS_A_READ
    n_rows = max(
        ROWS_A_DIRECTION * (width if n_directions is None else n_directions),
        ROWS_A_CLASS * k / n_blocks,
        FEWEST_ROWS,
        job.step_work / 2 / n_blocks / row_work,  # as many as come nearly free
    )
    n_rows = min(n, n_rows)
    block_work = n_rows * row_work + CANDIDATE_WORK * min(n, MOST_CANDIDATES)
    in_stack = rank is None and is_stacked(n_blocks, head)
    factor_work = factor_products / FLOAT32_PRODUCTS_A_READ
    factor_work += STACKED_CALLS_WORK if in_stack else FACTOR_CALLS_WORK
    factor_work += FACTOR_ENTRY_WORK * head * width
    work = ESTIMATE_CALLS_WORK + n_blocks * block_work + n_factors * factor_work
    price = (1 if head == d else 2) + work / job.step_work
    float32 = n * d * d * k >= FLOAT32_PAYS_PRODUCTS
    is_newton = is_own and head == d and rank is None
    return Method(
        classes, head, rank, n_rows, price, n_blocks * nbytes, float32, is_newton
    )


def _joint(job: Job, size: int, n_rows: int, float32: bool) -> Method:
    """Return the method for a matrix over ``size`` weights."""
    itemsize = 4 if float32 else 8
    products = (n_rows + size) * size**2 * itemsize / 4
    work = products / FLOAT32_PRODUCTS_A_READ + FACTOR_CALLS_WORK
    work += DRAWN_ENTRY_WORK * n_rows * size + 4 * FACTOR_ENTRY_WORK * size**2
    price, nbytes = 1 + work / job.step_work, itemsize * size**2
    return Method(
        Classes.JOINT, job.n_features, None, n_rows, price, nbytes, float32, True
    )


def _methods(job: Job) -> list[Method]:
    """Return every method that applies, the roughest first."""
    n, d, k = job.n_samples, job.n_features, job.n_outputs
    shapes: list[tuple[int, int | None]]
    if job.form is Form.SPARSE:  # a dense sketch would cost more than the data
        methods = [_blocks(job, Classes.SHARED, 0, None)]
        shapes = [(head, None) for head in HEADS if head < d]
    else:
        methods = [_blocks(job, Classes.SHARED, d, 0)]
        most = min(d // FEATURES_A_RANK, job.n_samples)
        # The ranks whose sketch fits in memory for one block, and for every class.
        fitting = [int(HESSIAN_BYTES / (12 * d * blocks)) for blocks in (1, k)]
        ranks = {min(rank, most, limit) for rank in SKETCH_RANKS for limit in fitting}
        shapes = [(d, rank) for rank in sorted(ranks) if rank >= LEAST_RANK]
    for classes in [Classes.SHARED, Classes.OWN] if k > 1 else [Classes.OWN]:
        methods += [_blocks(job, classes, *shape) for shape in (*shapes, (d, None))]
    if job.form is Form.SPARSE and job.n_stored < THIN_DENSITY * n * d and d > HEADS[0]:
        # Each class curves along its own few rows, and a diagonal often does well.
        own = [each for each in methods if each.classes is Classes.OWN]
        methods[1:] = [each._replace(fewest_passes=SLOW_PASSES) for each in own]
    methods.append(_blocks(job, Classes.OWN, d, None, n))  # a sample misses outliers
    return [*methods, _joint(job, k * (d + 1), n, False)] if k > 1 else methods


@lru_cache(maxsize=32)
def ladder_for(job: Job) -> tuple[Method, ...]:
    """Return the methods that are worth trying, the roughest first."""
    rungs: list[Method] = []
    diagonal, *others = _methods(job)
    for method in reversed(others):
        is_cheaper = not rungs or method.price < CHEAPER * rungs[-1].price
        if method.nbytes <= HESSIAN_BYTES and is_cheaper:
            rungs.append(method)
    if job.is_small and rungs and rungs[0].price <= EXACT_PRICE:
        # At one price, so that weighted rows and repeated ones take the same steps.
        return (rungs[0]._replace(price=SMALL_JOB_PRICE),)
    return diagonal, *reversed(rungs)


def _sparse_factors(job: Job, n_products: float, n_entries: float) -> Method:
    k = job.n_outputs
    work = BLOCK_PRODUCT_WORK * n_products + SPARSE_FACTOR_WORK * n_entries**1.5
    return Method(
        Classes.OWN,
        head=job.n_features,
        rank=None,
        n_rows=job.n_samples,
        price=2 + k * (SPARSE_CALLS_WORK + work) / job.step_work,
        nbytes=FACTOR_ENTRY_BYTES * k * n_entries,
        float32=False,
        is_newton=True,
        is_sparse=True,
    )


def with_sparse_factors(
    job: Job,
    ladder: tuple[Method, ...],
    present: Method,
    n_products: float,
    n_entries: float,
) -> tuple[Method, ...]:
    """Return the ladder with them in place of any dearer blocks, if they fit."""
    exact = _sparse_factors(job, n_products, n_entries)
    n_done = ladder.index(present) + 1
    cheaper = [
        each for each in ladder[n_done:] if each.price < FAR_CHEAPER * exact.price
    ]
    has_as_good = any(
        each.is_newton and each.n_rows == job.n_samples for each in (present, *cheaper)
    )
    if has_as_good or exact.nbytes > SPARSE_FACTOR_BYTES:
        return ladder
    joint = [each for each in ladder if each.classes is Classes.JOINT]
    return *ladder[:n_done], *cheaper, exact, *joint


def widest_block(n_blocks: int, float32: bool) -> int:
    return int((HESSIAN_BYTES / (4 if float32 else 8) / n_blocks) ** 0.5)


def exact_ladder(job: Job) -> tuple[Method, ...]:
    """Return the one rung of a Hessian that is no more than each row's curvature."""
    return (_blocks(job, Classes.OWN, 0, None)._replace(is_newton=True),)


def working_price(job: Job, width: int) -> float:
    """Return the price of a dense block this wide for each class."""
    return _blocks(job, Classes.OWN, width, None).price


def working_ladder(
    job: Job, width: int, n_moving: int, size: int, float32: bool, solving_work: float
) -> tuple[Method, ...]:
    """Return the methods for ``size`` weights, of which a class has up to ``width``.

    Only ``n_moving`` of those are likely to move, so fewer rows can estimate it. A
    step also takes ``solving_work`` to minimise its model, which makes each price less.
    """
    k, own = job.n_outputs, Classes.OWN
    head = min(width, widest_block(k, float32))
    heads = [0, *HEADS] if job.form is Form.SPARSE else []
    heads = [min(each, head) for each in (*heads, head)]
    rungs = [_blocks(job, own, each, None, min(each, n_moving)) for each in heads]
    is_joint = k > 1 and size <= widest_block(1, float32)
    if not is_joint:
        rungs.append(_blocks(job, own, head, None, job.n_samples))
    rungs = [
        each._replace(is_newton=each.head == width, float32=float32) for each in rungs
    ]
    if is_joint:
        rungs += _joints(job, size, float32)
    highest_price = EXACT_JOINT_PRICE if is_joint else EXACT_PRICE
    if job.is_small and rungs[-1].price <= highest_price:
        return (rungs[-1]._replace(price=SMALL_JOB_PRICE),)
    share = job.step_work / (job.step_work + solving_work)
    return tuple(each._replace(price=1 + share * (each.price - 1)) for each in rungs)


def _joints(job: Job, size: int, float32: bool) -> list[Method]:
    """Return methods for one matrix over all classes, from ever more of the rows.

    Too few rows make every step overshoot, and only the descent shows how many do.
    """
    n_rows, methods = max(FEWEST_ROWS, ROWS_A_JOINT_DIRECTION * size), []
    while not job.is_small and n_rows < CHEAPER * job.n_samples:
        methods.append(_joint(job, size, n_rows, float32))
        n_rows *= JOINT_ROWS_GROWTH
    return [*methods, _joint(job, size, job.n_samples, float32)]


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


def first_rung(ladder: tuple[Method, ...], redundancy: float | None) -> int:
    """Return where to start. The more alike the columns are, the more a block helps."""
    if (
        redundancy is None or redundancy <= UNCORRELATED
    ):  # a sample would only add noise
        return 0
    budget, first = min(PRICE_A_REDUNDANCY * redundancy, HIGHEST_FIRST_PRICE), 0
    for rung, method in enumerate(ladder):
        if method.price <= (FREE_PRICE if ladder[first].is_newton else budget):
            first = rung
    return first


def rent_for(redundancy: float | None) -> float:
    """Return the rent. That of sparse rows, whose redundancy is unknown, is high."""
    is_promising = redundancy is not None and redundancy > CORRELATED
    return RENT if is_promising else UNPROMISING_RENT


def is_earned(method: Method, n_passes: int, steps_left: float, rent: float) -> bool:
    """Tell whether to climb to ``method``, after these passes on the present rung."""
    steps_there = STEPS_AFTER_CLIMBING + ESTIMATES_AFTER_CLIMBING * method.price
    if method.classes is Classes.JOINT:
        steps_there /= JOINT_HASTE
    if method.is_sparse:
        rent = SPARSE_RENT
    return (
        n_passes >= max(method.fewest_passes, rent * method.price)
        and steps_left > steps_there
    )
