"""Data on Dask and in streams: memory, scaling, and the peers."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from dask.distributed import Client, wait
from dask_glm import algorithms
from dask_ml.linear_model import LogisticRegression
from peers import PEER_GAP, Task, lbfgs_without_iprint
from problems import fashion_images, flat, shirts
from sklearn.linear_model import SGDClassifier
from timing import duration, header, peak_of, row, seconds

from sklearn_catlr import GDLogisticRegression
from sklearn_catlr.io import ImageDataset, save_h5

TRAIN = """
from sklearn.pipeline import make_pipeline
from sklearn_catlr import GDLogisticRegression, ImageFlattener, io
data = io.load_h5(sys.argv[1], lazy=True)
pipe = make_pipeline(ImageFlattener(), GDLogisticRegression({!r}, {}))
pipe.fit(data.images, data.labels)
"""


def out_of_core(folder: Path) -> None:
    header("uint8 file", "A fixed-rate step", "Peak memory", 'Peak under "auto"')
    for n in (16_400, 164_000):
        rng, path = da.random.default_rng(0), folder / f"{n}.h5"
        images = rng.integers(
            0, 256, (n, 64, 64, 3), np.uint8, chunks=(2000, -1, -1, -1)
        )
        save_h5(path, ImageDataset(images, np.arange(n) % 2, np.array(["a", "b"])))
        (short, _), (long, peak) = (
            peak_of(TRAIN.format(1e-4, s), path) for s in (1, 7)
        )
        size = f"{n:,} x 64 x 64 x 3, {path.stat().st_size / 1e9:.1f} GB"
        row(
            size,
            duration((long - short) / 6),
            peak,
            peak_of(TRAIN.format("auto", 4), path)[1],
        )


def on_workers(client: Client, array: np.ndarray) -> da.Array:
    parts = np.split(array, 2)
    blocks = [
        da.from_delayed(f, parts[0].shape, array.dtype) for f in client.scatter(parts)
    ]
    # Copied, since an array that arrives unaligned is slow for both rivals.
    lazy = da.concatenate(blocks).map_blocks(np.copy).persist()
    wait(lazy)
    return lazy


def against_dask_ml() -> None:
    """dask-ml's Newton solver takes no penalty, so it is raced at alpha = 0."""
    X, y = shirts()
    header("On two worker processes", "alpha", "Time", "Gap")
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        data = on_workers(client, X), on_workers(client, y)
        GDLogisticRegression(0.01, 1).fit(*data)  # the workers' imports

        def run(label: str, model: Any, alpha: float, best: float) -> float:
            time = seconds(lambda: model.fit(*data))
            gap = Task(X, y, alpha).objective(model)[0] / best - 1
            row(label, alpha, duration(time), f"{max(gap, 0):.0e}")
            return gap

        for alpha, ladders in {
            1: {"lbfgs": [300], "proximal_grad": [100], "admm": [10]},
            0: {"newton": range(7, 13)},
        }.items():
            tight = GDLogisticRegression(alpha=alpha, tol=1e-9).fit(X, y)
            best = Task(X, y, alpha).objective(tight)[0]
            run("Ours", GDLogisticRegression(alpha=alpha), alpha, best)
            for solver, limits in ladders.items():
                for limit in limits:
                    model = LogisticRegression(
                        solver=solver,
                        max_iter=limit,
                        tol=1e-10,
                        # Left on, this would penalise standardised weights instead.
                        solver_kwargs={"normalize": False},
                    )
                    label = f"dask-ml, {solver}, {limit} iterations"
                    if run(label, model, alpha, best) <= PEER_GAP:
                        break


def streams() -> None:
    (X, y), test = flat(*fashion_images()), flat(*fashion_images("t10k"))
    header("Five passes in batches of 256", "Time", "Test accuracy")

    def feed(model: Any) -> None:
        rng = np.random.default_rng(0)
        for _ in range(5):
            for batch in np.split(rng.permutation(len(y)), range(256, len(y), 256)):
                model.partial_fit(X[batch], y[batch], classes=range(10))

    for model in (GDLogisticRegression(), SGDClassifier("log_loss", random_state=0)):
        time = seconds(lambda model=model: feed(model))
        row(f"`{type(model).__name__}`", duration(time), f"{model.score(*test):.4f}")


def main() -> None:
    warnings.simplefilter("ignore")
    algorithms.fmin_l_bfgs_b = lbfgs_without_iprint
    streams()
    with tempfile.TemporaryDirectory() as folder:
        out_of_core(Path(folder))
    against_dask_ml()


if __name__ == "__main__":
    main()
