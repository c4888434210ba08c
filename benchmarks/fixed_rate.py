"""Fixed-rate fits against the textbook loop, at equal weights."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from problems import PROBLEMS, SHIRT, course_images, fashion_images, flat, noisy_labels
from sklearn.pipeline import make_pipeline
from textbook import descend
from textbook_jax import descend_in_jax
from timing import duration, header, race, versus

from sklearn_catlr import GDLogisticRegression, ImageFlattener, course

PIPELINE_STEPS = 300
SHAPES = [(100, 4), (1000, 4), (1000, 100), (100, 5000), (1000, 1000), (10_000, 50)]
SHAPES += [(10_000, 500), (2000, 10_000), (1_000_000, 20)]


def compare(label: str, X: Any, y: Any, rate: float, steps: int) -> None:
    ours = GDLogisticRegression(rate, steps)
    times = race(lambda: descend(X, y, rate, steps), lambda: ours.fit(X, y))
    w = descend(X, y, rate, steps)[0]
    error = np.abs(ours.coef_[0] - w).max() / np.abs(w).max()
    assert error < 1e-9, error
    versus(label, *times)


def through_pipeline(
    label: str, images: np.ndarray, y: np.ndarray, rate: float
) -> None:
    """Time 300 steps, with flattening on every side, and the same under `jax.jit`."""
    ours = make_pipeline(ImageFlattener(), GDLogisticRegression(rate, PIPELINE_STEPS))
    found = {}

    def peer(loop: Callable) -> None:
        found[loop] = loop(flat(images, y)[0], y, rate, PIPELINE_STEPS)[0]

    descend_in_jax(flat(images, y)[0], y, rate, 1)  # compiles
    times = race(
        lambda: peer(descend), lambda: ours.fit(images, y), lambda: peer(descend_in_jax)
    )
    for w in found.values():
        assert np.abs(ours[-1].coef_[0] - w).max() < 1e-10 * np.abs(w).max()
    versus(label, *times[:2], f"{duration(times[2])}, {times[2] / times[1]:.3g}x")


def on_images() -> None:
    header("300 steps on images", "Textbook loop", "Ours", "Ratio", "`jax.jit`")
    images, y = course_images("train_catvnoncat")
    through_pipeline("Cats", images, y, 0.002)
    images, y = fashion_images()
    through_pipeline("Shirts", images, (y == SHIRT).astype(int), 0.01)
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (10_000, 64, 64, 3), np.uint8)
    through_pipeline("10,000 x 64 x 64 x 3", images, rng.integers(2, size=10_000), 1e-3)


def main() -> None:
    warnings.simplefilter("ignore")
    on_images()
    header("Fit", "Textbook loop", "Ours", "Ratio")
    X, y = PROBLEMS["cats"]()
    compare("Cats, 2,000 steps", X, y, 0.005, 2000)
    w, b = course.initialize_with_zeros(X.shape[1])
    times = race(
        lambda: descend(X, y, 0.005, 2000),
        lambda: course.optimize(w, b, X.T, y[None], 2000, 0.005),
    )
    versus("The same, by `course.optimize`", *times)
    rng = np.random.default_rng(0)
    for n, d in SHAPES:
        X = rng.normal(size=(n, d))
        y = noisy_labels(X, rng)
        for steps in (10, 1000 if X.size < 1e7 else 100):
            label = f"{n:,} x {d:,}, {steps:,} steps"
            compare(label, X, y, 0.001, steps)


if __name__ == "__main__":
    main()
