"""Every cost model, and so the form of data and the method that a job gets.

Work is counted in units of the time to read one dense entry of ``X``. No choice made
here changes a result, beyond rounding or the tolerance.
"""

from enum import Enum, auto
from typing import NamedTuple

# What things cost.
SPARSE_ENTRY_WORK = 6
OUTPUTS_A_READ = (
    3  # multiplying an entry by this many outputs takes as long as reading it
)
LOGIT_WORK = 40  # the exponential, and all else that is done to one logit
CALLS_WORK = 7e4  # the calls into NumPy that a pass makes beyond a sample-space step's
STEP_WORK = 3e5  # the Python of one automatic step
GRAM_FIXED_WORK = 2e6
GRAM_ENTRY_WORK = 20  # allocating and copying one entry of a square matrix
GRAM_PRODUCTS_A_READ = 7

# Passes over the data.
BLOCK_BYTES = 2**22  # of X: still in cache when the backward product reads it again
BLOCK_LOGITS = 2**15  # keeps the temporary arrays in cache too
SHORT_BLOCK, SHORTEST_BLOCK, FORTRAN_BLOCK = 256, 16, 4096  # in rows
ROWS_AN_OUTPUT = 4  # with fewer in a block, adding up gradients outweighs finding them
THREADED_WORK = 4e6  # below it, waking threads costs more than it saves
UNINTERRUPTED_WORK = 4e8  # about a tenth of a second

# Working in the span of the rows.
SMALL_GRAM, LARGEST_BASIS = 1000, 2500  # in rows

# A search's batches of fixed-rate models.
BATCH_BYTES = 64e6
BATCH_OUTPUTS = 512  # a wider matrix product is no faster for each model
WORKING_COPIES = 4  # of the weights, in a step

# The Hessian.
HESSIAN_BYTES = 64e6
MAX_HESSIAN_PASSES = 40  # dense blocks give way to sketches if they cost more than this
CHEAP_HESSIAN_WORK = 2e8  # but never below this
CHEAP_SAMPLE_PRODUCTS = 2e7
FLOAT32_PAYS_PRODUCTS = 1e6
ROWS_A_DIRECTION = 6
MAX_RANK, FEWEST_SKETCHED_ROWS = 200, 1000


class Form(Enum):
    DENSE = auto()
    SPARSE = auto()
    DASK = auto()


class Space(Enum):
    """What a descent's coordinates stand for."""

    FEATURES = auto()
    SAMPLES = auto()  # each row's amount in the weights
    ROW_BASIS = auto()  # an orthonormal basis of the rows


class Job(NamedTuple):
    """All that the cost models know of a fit."""

    form: Form
    n_samples: int
    n_features: int
    n_stored: int  # entries of X
    n_outputs: int  # of all the models that are fitted at once
    itemsize: int = 8
    fortran: bool = False

    @property
    def pass_work(self) -> float:
        """The time of one `propagate` over all the rows."""
        reads = self.n_stored * (SPARSE_ENTRY_WORK if self.form is Form.SPARSE else 1)
        return _product_work(reads, self.n_outputs) + self.logit_work

    @property
    def logit_work(self) -> float:
        return LOGIT_WORK * self.n_outputs * self.n_samples


def _product_work(reads: float, n_outputs: int) -> float:
    return reads * (1 + n_outputs / OUTPUTS_A_READ)


def useful_threads(job: Job) -> int:
    if job.pass_work <= THREADED_WORK:
        return 1
    return min(int(2 * job.pass_work / THREADED_WORK), job.n_samples)


def block_rows(job: Job, itemsize: int) -> int:
    """Return how many rows one call of `propagate` takes, at this precision."""
    rows = max(SHORT_BLOCK, BLOCK_LOGITS // job.n_outputs)
    if (
        job.form is Form.SPARSE
    ):  # each block makes a whole gradient, so must be worth one
        return max(rows, job.n_features)
    if job.pass_work <= THREADED_WORK:
        return rows
    fitting = BLOCK_BYTES // (job.n_features * itemsize)
    if job.fortran and itemsize == job.itemsize:  # it needs long runs of a column
        fitting = max(fitting, FORTRAN_BLOCK)
    return min(rows, max(SHORTEST_BLOCK, ROWS_AN_OUTPUT * job.n_outputs, fitting))


def _sample_step_work(job: Job) -> float:
    return _product_work(job.n_samples**2, job.n_outputs) / 2 + job.logit_work


def fixed_rate_space(job: Job, n_steps: int) -> Space:
    """Return where ``n_steps`` cost least, with the rows' inner products included."""
    n, d = job.n_samples, job.n_features
    if job.form is not Form.DENSE or n > max(d, SMALL_GRAM):
        return Space.FEATURES
    setup = GRAM_FIXED_WORK + n * n * (d / GRAM_PRODUCTS_A_READ + GRAM_ENTRY_WORK)
    saved_a_step = job.pass_work + CALLS_WORK - _sample_step_work(job)
    return Space.SAMPLES if n_steps * saved_a_step > setup else Space.FEATURES


def automatic_space(job: Job) -> Space:
    is_wide = job.n_samples <= min(job.n_features / 2, LARGEST_BASIS)
    return Space.ROW_BASIS if job.form is Form.DENSE and is_wide else Space.FEATURES


def uninterrupted_steps(job: Job, space: Space) -> int:
    """Return how many fixed-rate steps to take before looking for an interruption."""
    work = _sample_step_work(job) if space is Space.SAMPLES else job.pass_work
    return max(1, int(UNINTERRUPTED_WORK / (work + CALLS_WORK)))


def models_a_batch(job: Job, n_checkpoints: int) -> int:
    """Return how many fixed-rate models of this job to step together."""
    n_weights = (n_checkpoints + WORKING_COPIES) * job.n_outputs * job.n_features
    model_bytes = 8 * (3 * job.n_samples + n_weights)
    return max(1, int(min(BATCH_BYTES / model_bytes, BATCH_OUTPUTS / job.n_outputs)))


class HessianPlan(NamedTuple):
    rank: int | None  # of each block's sketch; None for dense blocks
    fraction: float  # of the rows, to estimate it from
    price: float  # of one estimate, in steps
    float32: bool


def hessian_plan(job: Job) -> HessianPlan:
    n, d, k = job.n_samples, job.n_features, job.n_outputs
    rank = None
    n_rows = min(n, max(ROWS_A_DIRECTION * d, CHEAP_SAMPLE_PRODUCTS / (k * d * d)))
    work = k * d * (n_rows * (d / 20 + 10) + d * d / 40 + 20 * d)
    affordable = max(MAX_HESSIAN_PASSES * job.pass_work, CHEAP_HESSIAN_WORK)
    if 4 * k * d * d > HESSIAN_BYTES or work > affordable:
        rank = int(min(MAX_RANK, n, d, HESSIAN_BYTES / (12 * k * d)))
        n_rows = min(n, max(ROWS_A_DIRECTION * rank, FEWEST_SKETCHED_ROWS))
        work = k * d * (n_rows * (rank / 5 + 10) + rank**2)
        if job.form is Form.SPARSE:  # a dense sketch would cost more than the data
            rank, work = 0, job.pass_work
    price = 1 + work / (job.pass_work + STEP_WORK)
    return HessianPlan(rank, n_rows / n, price, n * d * d * k >= FLOAT32_PAYS_PRODUCTS)
