"""Fixed-rate fits against the textbook loop, at equal weights."""

import warnings
from typing import Any

import numpy as np
from problems import PROBLEMS, noisy_labels
from textbook import descend
from timing import header, race, versus

from sklearn_catlr import GDLogisticRegression, course

SHAPES = [(100, 4), (1000, 4), (1000, 100), (100, 5000), (1000, 1000), (10_000, 50)]
SHAPES += [(10_000, 500), (2000, 10_000), (1_000_000, 20)]


def compare(label: str, X: Any, y: Any, rate: float, steps: int, dtype: type) -> None:
    ours, data = GDLogisticRegression(rate, steps), X.astype(dtype, copy=False)
    times = race(lambda: descend(X, y, rate, steps), lambda: ours.fit(data, y))
    w = descend(X, y, rate, steps)[0]
    error = np.abs(ours.coef_[0] - w).max() / np.abs(w).max()
    assert error < (1e-9 if dtype == np.float64 else 1e-4), error
    versus(label, *times)


def main() -> None:
    warnings.simplefilter("ignore")
    header("Fit", "Textbook loop", "Ours", "Ratio")
    X, y = PROBLEMS["cats"]()
    compare("Cats, 2,000 steps", X, y, 0.005, 2000, np.float64)
    w, b = course.initialize_with_zeros(X.shape[1])
    times = race(
        lambda: descend(X, y, 0.005, 2000),
        lambda: course.optimize(w, b, X.T, y[None], 2000, 0.005),
    )
    versus("The same, by `course.optimize`", *times)
    X, y = PROBLEMS["shirts"]()
    for dtype in (np.float64, np.float32):
        compare(f"Shirts, 50 steps, {dtype.__name__}", X, y, 0.01, 50, dtype)
    rng = np.random.default_rng(0)
    for n, d in SHAPES:
        X = rng.normal(size=(n, d))
        y = noisy_labels(X, rng)
        for steps in (1, 10, 1000 if X.size < 1e7 else 100):
            label = f"{n:,} x {d:,}, {steps:,} step{'s' * (steps > 1)}"
            compare(label, X, y, 0.001, steps, np.float64)


if __name__ == "__main__":
    main()
