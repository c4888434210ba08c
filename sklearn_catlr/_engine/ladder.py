"""The estimates of a job's Hessian that are worth trying, the cheapest first.

How hard a problem is shows only during its descent. So a descent starts on a low rung,
and climbs once its slowness has cost a good part of a better estimate's price.
"""

from functools import lru_cache

from .methods import (
    FEWEST_ROWS,
    WIDEST_STACKED,
    Classes,
    Method,
    blocks,
    joint,
    sparse_factors,
)
from .plan import Form, Job

# Which methods there are.
HESSIAN_BYTES = 64e6
SPARSE_FACTOR_BYTES = 128e6  # by a bound, which they seldom come near
SKETCH_RANKS, LEAST_RANK, FEATURES_A_RANK = (160, 500), 50, 6
HEADS = (400, 1200)  # of sparse data, the columns that get a dense block
HEAD_A_COMMON = 1.5  # a table's first head also takes in the next commonest columns
THIN_DENSITY = 0.05  # words and one-hot columns are under it, and pixels over
ROWS_A_JOINT_WEIGHT, JOINT_ROWS_GROWTH = 8, 4  # at first, and from rung to rung
CHEAPER = 0.7  # a rung must cost under this share of the next one's price
FAR_CHEAPER = 0.25  # and this share of sparse factors', or it would only delay them

# Where to start and when to climb. Prices are in steps.
FREE_PRICE, PRICE_A_REDUNDANCY, HIGHEST_FIRST_PRICE = 2.5, 4, 25
EXACT_PRICE = 6  # up to it, a small job has the best method at once
SMALL_JOB_PRICE = 2
UNCORRELATED, CORRELATED = 1.5, 3  # redundancies
SAFE_PRICE, SURE_ROWS_A_COLUMN = 6, 20
RENT, UNPROMISING_RENT = 0.5, 2  # of a rung's price, spent before climbing to it
SPARSE_RENT = 1.2  # likewise, for sparse factors
SLOW_PASSES = 40  # thin sparse rows take so many before a better rung is considered
STEPS_AFTER_CLIMBING, ESTIMATES_AFTER_CLIMBING = 15, 2
JOINT_HASTE = 3  # a matrix over all classes ends a descent so many times sooner


def _treatments(job: Job) -> list[Classes]:
    return [Classes.SHARED, Classes.OWN] if job.n_outputs > 1 else [Classes.OWN]


def joints(job: Job, size: int, rows_a_weight: int, float32: bool) -> list[Method]:
    """Return methods for one matrix over all classes, from ever more of the rows.

    Too few rows make every step overshoot, and only the descent shows how many do.
    """
    n_rows, methods = max(FEWEST_ROWS, rows_a_weight * size), []
    while not job.is_small and n_rows < CHEAPER * job.n_samples:
        methods.append(joint(job, size, n_rows, float32))
        n_rows *= JOINT_ROWS_GROWTH
    return [*methods, joint(job, size, job.n_samples, float32)]


def _methods(job: Job) -> list[Method]:
    """Return every method that applies, the roughest first."""
    n, d, k = job.n_samples, job.n_features, job.n_outputs
    shapes: list[tuple[int, int | None]]
    if job.form is Form.SPARSE:  # a dense sketch would cost more than the data
        methods = [blocks(job, Classes.SHARED, 0, None)]
        shapes = [(head, None) for head in HEADS if head < d]
    else:
        methods = [blocks(job, Classes.SHARED, d, 0)]
        most = min(d // FEATURES_A_RANK, job.n_samples)
        # The ranks whose sketch fits in memory for one block, and for every class.
        fitting = [int(HESSIAN_BYTES / (12 * d * count)) for count in (1, k)]
        ranks = {min(rank, most, limit) for rank in SKETCH_RANKS for limit in fitting}
        shapes = [(d, rank) for rank in sorted(ranks) if rank >= LEAST_RANK]
    for classes in _treatments(job):
        methods += [blocks(job, classes, *shape) for shape in (*shapes, (d, None))]
    if job.form is Form.SPARSE and job.n_stored < THIN_DENSITY * n * d and d > HEADS[0]:
        # Each class curves along its own few rows, and a diagonal often does well.
        own = [each for each in methods if each.classes is Classes.OWN]
        methods[1:] = [each._replace(fewest_passes=SLOW_PASSES) for each in own]
    methods.append(blocks(job, Classes.OWN, d, None, n))  # a sample misses outliers
    if k > 1:
        methods += joints(job, job.n_weights, ROWS_A_JOINT_WEIGHT, float32=False)
    return methods


def _for_table(job: Job, methods: list[Method], n_common: int) -> list[Method]:
    """Return the methods with a narrow head in place of the diagonal.

    A table's numbers and common categories are correlated, and their block is cheap.
    """
    head = min(int(HEAD_A_COMMON * n_common), WIDEST_STACKED, job.n_features)
    narrow = [blocks(job, classes, head, None) for classes in _treatments(job)]
    return sorted([*narrow, *methods[1:]], key=lambda each: each.head > head)


@lru_cache(maxsize=32)
def ladder_for(job: Job, n_common: int = 0) -> tuple[Method, ...]:
    """Return the methods that are worth trying, the roughest first.

    ``n_common`` is the number of common columns, if the rows are a sparse table.
    """
    rungs: list[Method] = []
    methods = _methods(job)
    first, *others = _for_table(job, methods, n_common) if n_common else methods
    for method in reversed(others):
        is_cheaper = not rungs or method.price < CHEAPER * rungs[-1].price
        if method.nbytes <= HESSIAN_BYTES and is_cheaper:
            rungs.append(method)
    if job.is_small and rungs and rungs[0].price <= EXACT_PRICE:
        # At one price, so that weighted rows and repeated ones take the same steps.
        return (rungs[0]._replace(price=SMALL_JOB_PRICE),)
    return first, *reversed(rungs)


def with_sparse_factors(
    job: Job,
    ladder: tuple[Method, ...],
    present: Method,
    n_products: float,
    n_entries: float,
) -> tuple[Method, ...]:
    """Return the ladder with them in place of any dearer blocks, if they fit."""
    exact = sparse_factors(job, n_products, n_entries)
    n_done = ladder.index(present) + 1
    cheaper = [
        each for each in ladder[n_done:] if each.price < FAR_CHEAPER * exact.price
    ]
    has_as_good = any(
        each.is_newton and each.n_rows == job.n_samples for each in (present, *cheaper)
    )
    if has_as_good or exact.nbytes > SPARSE_FACTOR_BYTES:
        return ladder
    whole_joint = [each for each in ladder[-1:] if each.classes is Classes.JOINT]
    return *ladder[:n_done], *cheaper, exact, *whole_joint


def widest_block(n_blocks: int, float32: bool) -> int:
    return int((HESSIAN_BYTES / (4 if float32 else 8) / n_blocks) ** 0.5)


def _is_safe_start(method: Method) -> bool:
    """Tell whether it costs so little, and adds so little noise, that it cannot harm.

    Columns that look uncorrelated may still add up to others, as one-hot ones do.
    """
    is_sure = method.rank is None and method.n_rows > SURE_ROWS_A_COLUMN * method.head
    return is_sure and method.price <= SAFE_PRICE


def first_rung(ladder: tuple[Method, ...], redundancy: float | None) -> int:
    """Return where to start. The more alike the columns are, the more a block helps."""
    if redundancy is None:
        return 0
    if redundancy <= UNCORRELATED:
        return int(_is_safe_start(ladder[1]))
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
