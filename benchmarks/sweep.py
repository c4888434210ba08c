"""The default fit against the fastest peer, on real sets and many seeded problems."""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
from generated import clusters, generate, labels, mixed_table, word_counts
from numpy.random import default_rng
from peers import Task, contest
from problems import (
    PROBLEMS,
    Problem,
    clothing_embeddings,
    clothing_pixels,
    documents,
    fashion_images,
    flat,
    tall,
)
from scipy import sparse
from sklearn import datasets
from sklearn.preprocessing import scale
from timing import duration, header, row

SEEDS = *range(32), *range(192, 224)  # the solver was tuned on those under 192
PEER_LIMIT = 7  # times our own time


def fashion(n: int, form: Callable = np.asarray) -> Problem:
    X, y = flat(*(array[:n] for array in fashion_images()))
    return form(X), y


def scaled_digits() -> Problem:
    X, y = datasets.load_digits(return_X_y=True)
    return scale(X), y


def with_codes_for_missing() -> Problem:
    rng = default_rng(0)
    X = rng.normal(size=(5000, 30))
    y = labels(X, 5, rng)
    X[rng.random(X.shape) < 0.01] = -999_999
    return X, y


NAMED: dict[str, Callable[[], Problem]] = {
    **{name: PROBLEMS[name] for name in ("cats", "signs", "digits", "cancer")},
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "standardised digits": scaled_digits,
    "clothing embeddings": clothing_embeddings,
    "clothing pixels": lambda: clothing_pixels(32),
    "Fashion-MNIST": lambda: fashion(6000),
    "Fashion-MNIST as CSR": lambda: fashion(1000, sparse.csr_array),
    "word counts": lambda: word_counts(5000, 20_000, 5, default_rng(0)),
    "300 classes": lambda: clusters(6000, 384, 300, default_rng(0)),
    "1,000 classes": lambda: clusters(10_000, 384, 1000, default_rng(0)),
    "1,000 small classes": lambda: clusters(5000, 32, 1000, default_rng(0)),
    "wide": lambda: tall(900, 2100),
    "short documents": lambda: documents(20_000, 500, 10),
    "mixed table": lambda: mixed_table(10_000, 6, default_rng(0)),
    "-999999 for missing": with_codes_for_missing,
}


def problems(names: list[str]) -> Iterator[tuple[str, Problem]]:
    for name in names or [*NAMED, *map(str, SEEDS)]:
        yield generate(int(name)) if name.isdigit() else (name, NAMED[name]())


def compare(name: str, task: Task) -> float:
    result = contest(task, PEER_LIMIT)
    n, d = task.X.shape
    row(
        name,
        f"{n:,} x {d:,}, {task.y.max() + 1:,}",
        duration(result.ours.time),
        *result.cells(),
    )
    return result.ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", help="names or seeds")
    header("Problem", "Rows x features, classes", "Ours", "Fastest peer", "Ratio")
    chosen = problems(parser.parse_args().problems)
    ratios = [compare(name, Task(*problem)) for name, problem in chosen]
    print(
        "Least, quartiles, greatest:", np.percentile(ratios, range(0, 101, 25)).round(2)
    )


if __name__ == "__main__":
    main()
