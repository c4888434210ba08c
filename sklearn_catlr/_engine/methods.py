"""Each way to estimate a Hessian, with its price in steps and its size."""

from enum import Enum, auto
from typing import NamedTuple

from .plan import Job

FEWEST_PASSES = 4  # on a rung, from which to judge its pace
FACTOR_ENTRY_BYTES = 24  # a value and an index, in both triangles
WIDEST_STACKED = 128

# How many rows an estimate draws.
ROWS_A_DIRECTION, ROWS_A_CLASS = 6, 100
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
# A step on so many classes has two threads, and their blocks' short calls have one.
MANY_BLOCKS, MANY_BLOCKS_FACTOR = 200, 4
SPARSE_CALLS_WORK, BLOCK_PRODUCT_WORK = 3e6, 15
SPARSE_FACTOR_WORK = 0.25  # times its entries to the power 1.5, as for a dense one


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


def blocks(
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
    if n_blocks > MANY_BLOCKS:
        work *= MANY_BLOCKS_FACTOR
    price = (1 if head == d else 2) + work / job.step_work
    float32 = n * d * d * k >= FLOAT32_PAYS_PRODUCTS
    is_newton = is_own and head == d and rank is None
    return Method(
        classes, head, rank, n_rows, price, n_blocks * nbytes, float32, is_newton
    )


def joint(job: Job, size: int, n_rows: int, float32: bool) -> Method:
    """Return the method for a matrix over ``size`` weights."""
    itemsize = 4 if float32 else 8
    products = (n_rows + size) * size**2 * itemsize / 4
    work = products / FLOAT32_PRODUCTS_A_READ + FACTOR_CALLS_WORK
    work += DRAWN_ENTRY_WORK * n_rows * size + 4 * FACTOR_ENTRY_WORK * size**2
    price, nbytes = 1 + work / job.step_work, itemsize * size**2
    return Method(
        Classes.JOINT, job.n_features, None, n_rows, price, nbytes, float32, True
    )


def sparse_factors(job: Job, n_products: float, n_entries: float) -> Method:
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
