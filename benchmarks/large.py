"""Data on Dask and in streams: memory, scaling, and the peers."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from convergence import PEER_GAP, objective
from dask.distributed import Client, wait
from dask_ml.linear_model import LogisticRegression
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


def against_dask_ml() -> None:
    X, y = shirts()
    best = objective(GDLogisticRegression(tol=1e-12).fit(X, y), X, y)[0]
    header("On two worker processes", "Time", "Gap")
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        blocks = [
            [
                da.from_delayed(f, p.shape, p.dtype)
                for f, p in zip(client.scatter(parts), parts, strict=True)
            ]
            for parts in (np.split(X, 2), np.split(y, 2))
        ]
        lazy_X, lazy_y = (da.concatenate(parts).persist() for parts in blocks)
        wait([lazy_X, lazy_y])

        def run(label: str, model: Any) -> tuple[float, float]:
            time = seconds(lambda: model.fit(lazy_X, lazy_y))
            gap = objective(model, X, y)[0] / best - 1
            row(label, duration(time), f"{gap:.0e}")
            return time, gap

        GDLogisticRegression(0.01, 1).fit(lazy_X, lazy_y)  # the workers' imports
        run("Ours", GDLogisticRegression())
        ladders = {"lbfgs": (100, 1000), "admm": (1, 3), "newton": (8,)}
        for solver, limits in ladders.items():
            for max_iter in limits:
                model = LogisticRegression(solver=solver, max_iter=max_iter, tol=1e-10)
                time, gap = run(f"dask-ml, {solver}, `max_iter={max_iter}`", model)
                if gap <= PEER_GAP or time > 60:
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
    streams()
    with tempfile.TemporaryDirectory() as folder:
        out_of_core(Path(folder))
    against_dask_ml()


if __name__ == "__main__":
    main()
