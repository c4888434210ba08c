"""Every cost model, and so the form of data and the method that a job gets.

Work is counted in units of the time to read one dense entry of ``X``. No choice made
here changes a result, beyond rounding or the tolerance.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

# What things cost.
SPARSE_ENTRY_WORK = 6
OUTPUTS_A_READ = 3  # multiplying an entry by this many takes as long as reading it
LOGIT_WORK = 40  # the exponential, and all else that is done to one logit
CALLS_WORK = 7e4  # the calls into NumPy that a pass makes beyond a sample-space step's
STEP_WORK = 6e5  # the Python of one automatic step
WEIGHT_WORK = 80  # all that such a step does to one weight
SPARSE_PRODUCT_WORK, FLOAT32_OUTPUTS_A_READ, FLOAT32_LOGIT_WORK = 3, 10, 10
GRAM_FIXED_WORK = 2e6
GRAM_ENTRY_WORK = 20  # allocating and copying one entry of a square matrix
GRAM_PRODUCTS_A_READ = 7

# Passes over the data.
BLOCK_BYTES = 2**22  # of X: still in cache when the backward product reads it again
TRACED_LOGITS = 2**15
BLOCK_LOGITS = 2**16  # keeps the temporary arrays in cache too
SHORT_BLOCK, SHORTEST_BLOCK, FORTRAN_BLOCK = 256, 16, 4096  # in rows
ROWS_AN_OUTPUT = 4  # with fewer in a block, adding up gradients outweighs finding them
THREADED_WORK = 4e6  # below it, waking threads costs more than it saves
UNINTERRUPTED_WORK = 4e8  # about a tenth of a second

# Blocks on a device, where each call takes microseconds however little it does.
DEVICE_ENTRIES, DEVICE_LOGITS = 2**21, 2**24
DEVICE_BLOCKS = 16  # of many rows, so that a cast block is still a small part of X

# Pixels as bytes.
BYTE_WORK, PACKING_WORK = 0.3, 5  # for each entry: in a pass for one output, and once
FURTHER_OUTPUT_WORK = 0.15  # in the fastest BLAS, which so wins from about seven
FORTRAN_PACKING = 2  # times as much
CAST_WORK = 1.5  # of an entry that is stored as a byte, to a float for BLAS
CACHED_BYTES = 16e6  # of floats, which are then read as fast as bytes are converted
NARROWEST_BYTES = 48  # columns: a shorter row does not fill the vector registers
BYTE_BLOCK_BYTES = 16_000_000  # they come from memory as fast as they are converted
NUMBA_LOADING_WORK = 2.5e9
PASSES_A_FIT = 15  # of an automatic one, at the least

# Working in the span of the rows.
SMALL_GRAM, LARGEST_BASIS = 1000, 3500  # in rows
BASIS_PRODUCTS_A_READ = 20
SPARSE_GRAM_WORK = 2  # for each stored entry and each row
# The steps of a fit on wide data, with its estimates of the Hessian counted as such.
STEPS_AT_UNIT_SIZE, STEPS_POWER, MOST_STEPS = 22, 1 / 3, 70

# L1 on some of the columns.
LISTED_WEIGHTS, SHORTEST_LIST = 15_000, 1000  # at first, for several classes
LISTED_ALONE = 200_000  # for two, where a list saves memory rather than time
COLUMNS_A_LISTED = 3  # with fewer, there is no list

# A search's batches of fixed-rate models.
BATCH_BYTES = 64e6
BATCH_OUTPUTS = 512  # a wider matrix product is no faster for each model
WORKING_COPIES = 4  # of the weights, in a step
RETRACED_STEPS = 100  # telling which rows a descent has costs up to three

# Automatic steps.
SMALL_STEP_WORK = 1e6
PAIR_WORK = 20  # for each weight, of one remembered step
HISTORY_BYTES = 60e6
SHORTEST_HISTORY, LONGEST_HISTORY = 5, 40
FLOAT32_WEIGHTS = 10_000  # with more, passes over the weights are much of a step
FLOAT32_WORK = 4e5  # a shorter pass gains too little from float32
CAST_OUTPUTS = 3  # with fewer, casting each block costs more than it saves
FLOAT32_COPY_BYTES = 32e6
DENSE_MARGIN = 2.2  # a dense step must be this much faster, to repay the copy
COPY_BYTES = 100e6  # the most that a dense or centred copy may add
SPARSE_MARGIN = 1.5  # and a sparse step, to repay the search for the nonzero entries
ENTRIES_A_COLUMN = 20  # with more on average, empty columns cost too little to look for
USED_COLUMNS = 0.8  # with a smaller share of them, the needless ones are dropped
MERGING_ROW_SIZE = 3  # two classes on smaller rows, such as tf-idf's, take few steps


class Form(Enum):
    DENSE = auto()
    SPARSE = auto()
    DASK = auto()
    DEVICE = auto()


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
    is_uint8: bool = False
    is_packed: bool = False  # the products read bytes
    in_row_basis: bool = False  # and so X is triangular

    @property
    def n_weights(self) -> int:
        return self.n_outputs * (self.n_features + 1)

    @property
    def pass_work(self) -> float:
        """The time of one `propagate` over all the rows."""
        reads = self.n_stored * (SPARSE_ENTRY_WORK if self.form is Form.SPARSE else 1)
        if self.is_packed:
            return BYTE_WORK * reads * self.n_outputs + self.logit_work
        return _product_work(reads, self.n_outputs) + self.logit_work

    @property
    def step_work(self) -> float:
        """The time of one automatic step, whose larger products are in float32."""
        k = self.n_outputs
        entry = 1.5 + (k > 1) + k / FLOAT32_OUTPUTS_A_READ
        if self.form is Form.SPARSE:
            entry = SPARSE_ENTRY_WORK + SPARSE_PRODUCT_WORK * k
        rows = self.n_samples * (LOGIT_WORK + FLOAT32_LOGIT_WORK * k)
        return (
            self.n_stored * entry + rows + WEIGHT_WORK * k * self.n_features + STEP_WORK
        )

    @property
    def is_in_memory(self) -> bool:
        return self.form in (Form.DENSE, Form.SPARSE)

    @property
    def is_small(self) -> bool:
        """Whether a step is mostly Python, so that exactness is nearly free."""
        return self.step_work < SMALL_STEP_WORK

    def as_dense(self, n_features: int) -> Job:
        """Return the job on a dense matrix of this width."""
        n_stored = self.n_samples * n_features
        return self._replace(form=Form.DENSE, n_features=n_features, n_stored=n_stored)

    @property
    def logit_work(self) -> float:
        return LOGIT_WORK * self.n_outputs * self.n_samples


def _product_work(reads: float, n_outputs: int) -> float:
    return reads * (1 + n_outputs / OUTPUTS_A_READ)


def useful_threads(job: Job) -> int:
    if job.pass_work <= THREADED_WORK:
        return 1
    return min(int(2 * job.pass_work / THREADED_WORK), job.n_samples)


def device_rows(n_samples: int, n_features: int, n_outputs: int) -> int:
    rows = max(DEVICE_ENTRIES // n_features, -(-n_samples // DEVICE_BLOCKS))
    return max(1, min(rows, DEVICE_LOGITS // n_outputs))


def block_rows(job: Job, itemsize: int) -> int:
    """Return how many rows one call of `propagate` takes, at this precision."""
    if job.form is Form.DEVICE:
        return device_rows(job.n_samples, job.n_features, job.n_outputs)
    rows = max(SHORT_BLOCK, BLOCK_LOGITS * 8 // itemsize // job.n_outputs)
    if job.form is Form.SPARSE:  # a block makes a whole gradient, so must be worth one
        return max(rows, job.n_features)
    if job.is_packed:
        return max(SHORT_BLOCK, BYTE_BLOCK_BYTES // job.n_features)
    if job.pass_work <= THREADED_WORK and not job.is_uint8:
        return rows
    fitting = BLOCK_BYTES // (job.n_features * itemsize)
    if job.fortran and itemsize == job.itemsize and not job.is_uint8:  # for long runs
        fitting = max(fitting, FORTRAN_BLOCK)
    return min(rows, max(SHORTEST_BLOCK, ROWS_AN_OUTPUT * job.n_outputs, fitting))


def packing_gain(job: Job, n_passes: int) -> float:
    """Return the work that bytes would save in these passes, if the rows are such."""
    uncached = 1 - CACHED_BYTES / max(1, job.n_stored * job.itemsize)
    if job.form is not Form.DENSE or uncached <= 0 or job.n_features < NARROWEST_BYTES:
        return 0
    a_pass = CAST_WORK if job.is_uint8 else job.itemsize / 8
    a_pass += job.n_outputs * (FURTHER_OUTPUT_WORK - BYTE_WORK)
    once = PACKING_WORK * (FORTRAN_PACKING if job.fortran else not job.is_uint8)
    return job.n_stored * (n_passes * uncached * a_pass - once)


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


def retraces(job: Job, n_steps: int) -> bool:
    """Tell whether a descent is long enough to look for its first steps in a memo."""
    return job.is_in_memory and n_steps >= RETRACED_STEPS


def prefers_dense(job: Job) -> bool:
    """Tell whether sparse rows are small or full enough to be faster as dense ones."""
    dense = job.as_dense(job.n_features)
    extra_bytes = job.itemsize * (dense.n_stored - job.n_stored)
    margin = 1 if dense.is_small else DENSE_MARGIN
    return extra_bytes <= COPY_BYTES and margin * dense.step_work < job.step_work


def affords_centring(job: Job, n_columns: int) -> bool:
    """Tell whether X, and these columns of it in full, are small enough to copy."""
    return job.itemsize * max(job.n_stored, job.n_samples * n_columns) <= COPY_BYTES


def most_sparse_entries(job: Job) -> float:
    """Return up to how many nonzero entries dense rows are faster as sparse ones."""
    empty = job._replace(form=Form.SPARSE, n_stored=0).step_work
    an_entry = job._replace(form=Form.SPARSE, n_stored=1).step_work - empty
    return (job.step_work / SPARSE_MARGIN - empty) / an_entry


def merges(job: Job, row_size: float) -> bool:
    """Tell whether a fit's steps repay merging the columns that only one row has."""
    return job.n_outputs > 1 or row_size > MERGING_ROW_SIZE


def automatic_space(job: Job, row_size: float, n_fits: int = 1) -> Space:
    """Return where this many fits cost least, with the making of a basis included.

    ``row_size`` is a row's squared norm over ``alpha``. The more that the penalty
    outweighs the rows, the fewer steps there are to repay a basis.
    """
    n = job.n_samples
    if not job.is_in_memory or n > min(job.n_features, LARGEST_BASIS):
        return Space.FEATURES
    gram = n * job.n_stored / BASIS_PRODUCTS_A_READ
    if job.form is Form.SPARSE:
        gram = n * job.n_stored * SPARSE_GRAM_WORK
    setup = (
        GRAM_FIXED_WORK + gram + n * n * (n / BASIS_PRODUCTS_A_READ + GRAM_ENTRY_WORK)
    )
    n_steps = STEPS_AT_UNIT_SIZE * (row_size / job.n_outputs) ** STEPS_POWER
    n_steps = n_fits * min(MOST_STEPS, n_steps)
    saved = n_steps * (job.step_work - job.as_dense(n).step_work)
    return Space.ROW_BASIS if saved > setup else Space.FEATURES


def first_shortlist(job: Job) -> int:
    """Return how many columns an L1 descent begins with, if it `shortlists`."""
    if job.n_outputs == 1:
        return LISTED_ALONE
    return max(SHORTEST_LIST, LISTED_WEIGHTS // job.n_outputs)


def shortlists(job: Job) -> bool:
    """Tell whether an L1 descent is faster on a copy of the likeliest columns."""
    return job.is_in_memory and job.n_features > COLUMNS_A_LISTED * first_shortlist(job)


def uninterrupted_steps(job: Job, space: Space) -> int:
    """Return how many fixed-rate steps to take before looking for an interruption."""
    work = _sample_step_work(job) if space is Space.SAMPLES else job.pass_work
    return max(1, int(UNINTERRUPTED_WORK / (work + CALLS_WORK)))


def models_a_batch(job: Job, n_checkpoints: int) -> int:
    """Return how many fixed-rate models of this job to step together."""
    n_weights = (n_checkpoints + WORKING_COPIES) * job.n_outputs * job.n_features
    model_bytes = 8 * (3 * job.n_samples + n_weights)
    return max(1, int(min(BATCH_BYTES / model_bytes, BATCH_OUTPUTS / job.n_outputs)))


def history_length(job: Job) -> int:
    """Return how many steps L-BFGS remembers: no more than a pass's time can read."""
    affordable = min(job.step_work / PAIR_WORK, HISTORY_BYTES / 16) / job.n_weights
    return int(min(max(affordable, SHORTEST_HISTORY), LONGEST_HISTORY))


def step_type(job: Job) -> type:
    """Return the precision of those steps, and of the weights in a float32 descent."""
    return np.float32 if job.n_weights > FLOAT32_WEIGHTS else np.float64


def copies_to_float32(job: Job) -> bool:
    return job.is_in_memory and 4 * job.n_stored <= FLOAT32_COPY_BYTES


def descends_in_float32(job: Job) -> bool:
    if job.is_packed or job.is_small:
        return False
    is_cheap = (
        job.itemsize == 4 or job.n_outputs >= CAST_OUTPUTS or copies_to_float32(job)
    )
    return is_cheap and job.pass_work > FLOAT32_WORK
