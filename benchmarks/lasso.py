"""L1 and elastic net, against the fastest peer that gets within 1e-5."""

import argparse
import os
import tempfile

from generated import word_counts
from numpy.random import default_rng
from peers import Task, contest
from problems import PROBLEMS, Problem, clothing_embeddings, documents
from sklearn.feature_extraction.text import TfidfTransformer
from sweep import fashion
from timing import duration, header, peak_of, row

PEER_LIMIT = 6  # times our own time
USUAL_RATIOS = 1, 0.5


def topics() -> Problem:
    counts, y = word_counts(10_000, 200_000, 20, default_rng(0))
    return TfidfTransformer().fit_transform(counts), y


# Each problem, with its alphas and its l1_ratios.
CASES = {
    "cats": (PROBLEMS["cats"], (0.1, 3), USUAL_RATIOS),
    "shirts": (PROBLEMS["shirts"], (1, 100), USUAL_RATIOS),
    "embeddings": (clothing_embeddings, (1, 10), USUAL_RATIOS),
    "fashion": (lambda: fashion(12_000), (1, 10), USUAL_RATIOS),
    "sparse": (PROBLEMS["sparse"], (0.3, 3), USUAL_RATIOS),
    "cats-ridged": (PROBLEMS["cats"], (1,), (0.1, 0.01)),
    "signs": (PROBLEMS["signs"], (1,), (0.1, 0.01)),
    "rare-words": (lambda: documents(10_000, 200_000, 40), (0.1, 0.01), (1,)),
    "counts": (
        lambda: word_counts(10_000, 30_000, 2, default_rng(0)),
        (1,),
        USUAL_RATIOS,
    ),
    "topics": (topics, (1,), USUAL_RATIOS),
}


def compare(name: str, task: Task) -> None:
    result = contest(task, PEER_LIMIT)
    ours = f"{duration(result.ours.time)}, {result.ours.megabytes:.0f} MB"
    row(name, task.alpha, task.l1_ratio, ours, *result.cells())


def start_up() -> None:
    data = "import numpy as np; X, y = np.eye(9), np.arange(9) % 2\n"
    ours = "from sklearn_catlr import GDLogisticRegression as M\n"
    theirs = "from skglm import SparseLogisticRegression as M\n"
    runs = {
        "Ours, L2": ours + "M().fit(X, y)",
        "Ours, L1, compiling": ours + "M(alpha=0.1, l1_ratio=1).fit(X, y)",
        "Ours, L1, compiled before": ours + "M(alpha=0.1, l1_ratio=1).fit(X, y)",
        "skglm, which always compiles": theirs + "M(0.01).fit(X, y)",
    }
    header("A tiny fit in a new process", "Time")
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        for label, code in runs.items():
            row(label, duration(peak_of(data + code)[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", help=f"any of {', '.join(CASES)}")
    header("Problem", "alpha", "l1_ratio", "Ours", "Fastest peer", "Ratio")
    for name in parser.parse_args().problems or CASES:
        load, alphas, l1_ratios = CASES[name]
        X, y = load()
        for alpha in alphas:
            for l1_ratio in l1_ratios:
                compare(name, Task(X, y, alpha, l1_ratio))
    start_up()


if __name__ == "__main__":
    main()
