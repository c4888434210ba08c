"""Every public call, on inputs that nothing was tuned to, beside the obvious way."""

import io
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import joblib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from photos import make_folder
from PIL import Image
from problems import documents, many_classes, tall
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from timing import catlr, duration, header, peak_of, race, row, versus

from sklearn_catlr import (
    GDLogisticRegression,
    GDLogisticRegressionCV,
    ImageFlattener,
    plot,
)
from sklearn_catlr.io import ImageDataset, load_h5, load_model, save_h5, save_model


def compare(label: str, peer: Callable[[], Any], ours: Callable[[], Any]) -> None:
    versus(label, *race(peer, ours, budget=0.3))


def fit_and_predict(label: str, X: Any, y: Any, solver: str, *methods: str) -> None:
    peer, ours = LogisticRegression(solver=solver, tol=1e-5), GDLogisticRegression()
    compare(
        f"`fit`, {label} ({solver})", lambda: peer.fit(X, y), lambda: ours.fit(X, y)
    )
    for method in methods:
        for rows, part in (("one row", X[:1]), ("all rows", X)):
            calls = (partial(getattr(model, method), part) for model in (peer, ours))
            compare(f"`{method}`, {rows} of that", *calls)


def classifier() -> None:
    header("Call", "`LogisticRegression`", "Ours", "Ratio")
    newton = "newton-cholesky"
    fit_and_predict("150 x 7", *tall(150, 7), newton)
    X, y = tall(1_000_000, 33)
    fit_and_predict("1,000,000 x 33", X, y, newton, "predict", "predict_proba")
    X, y = tall(40_000, 300)
    fit_and_predict("40,000 x 300", X, y, newton)
    fit_and_predict("Fortran order", np.asfortranarray(X), y, newton)
    fit_and_predict("float32", X.astype(np.float32), y, newton)
    fit_and_predict("DataFrame", pd.DataFrame(X).add_prefix("x"), y, newton, "predict")
    fit_and_predict("900 x 2,100", *tall(900, 2100), "newton-cg")
    X, y = documents(200_000, 30_000, 40)
    fit_and_predict("sparse 200,000 x 30,000", X, y, "newton-cg", "predict")
    fit_and_predict("sparse 20,000 x 500", *documents(20_000, 500, 10), "newton-cg")
    X, y = many_classes(15_000, 90, 37)
    fit_and_predict(
        "15,000 x 90, 37 classes", X, y, "newton-cg", "predict", "predict_proba"
    )
    peer, ours = SGDClassifier("log_loss"), GDLogisticRegression()
    calls = (partial(m.partial_fit, X[:64], y[:64], range(37)) for m in (peer, ours))
    compare("`partial_fit`, 64 rows of that (`SGDClassifier`)", *calls)


def images_and_files(folder: Path) -> None:
    header("Call", "NumPy, h5py or joblib", "Ours", "Ratio")
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (20_000, 40, 50, 3), np.uint8)
    y = rng.integers(0, 2, len(images))
    for label, part in {
        "one image": images[:1],
        "20,000 images": images,
        "the same as float32": images.astype(np.float32),
        "a list of 2,000": list(images[:2000]),
    }.items():
        compare(
            f"`transform`, {label}",
            lambda part=part: np.reshape(part, (len(part), -1)) / np.float64(255),
            partial(ImageFlattener().fit(part).transform, part),
        )

    def plain_save() -> None:
        with h5py.File(folder / "plain.h5", "w") as file:
            file["x"], file["y"] = images, y

    def plain_load() -> Any:
        with h5py.File(folder / "plain.h5") as file:
            return file["x"][:], file["y"][:]

    data, path = ImageDataset(images, y, np.array(["a", "b"])), folder / "data.h5"
    compare(
        "`save_h5`, 120 MB", plain_save, lambda: save_h5(path, data, overwrite=True)
    )
    compare("`load_h5`, that file", plain_load, lambda: load_h5(path))
    pipe = make_pipeline(ImageFlattener(), GDLogisticRegression()).fit(
        images[:99], y[:99]
    )
    pickled, path = folder / "model.pkl", folder / "model.h5"
    save = partial(save_model, path, pipe, overwrite=True)
    compare("`save_model`", lambda: joblib.dump(pipe, pickled), save)
    compare("`load_model`", lambda: joblib.load(pickled), lambda: load_model(path))

    def drawn(draw: Callable[..., Any]) -> Callable[[], None]:
        def render() -> None:
            figure = Figure(layout="constrained")
            draw(ax=figure.subplots())
            figure.savefig(io.BytesIO())

        return render

    header("Plot, saved as PNG", "One `Axes.plot`", "Ours", "Ratio")
    search = GDLogisticRegressionCV([0.01, 0.1], [10, 20]).fit(*tall(150, 7))
    for display, *arguments in (
        (plot.LossCurveDisplay, pipe),
        (plot.WeightsDisplay, pipe),
        (plot.MistakesDisplay, pipe, images[:2000], y[:2000]),
        (plot.GridScoresDisplay, search),
    ):
        ours = drawn(partial(display.from_estimator, *arguments))
        compare(f"`{display.__name__}`", drawn(lambda ax: ax.plot([1, 0])), ours)


def commands(folder: Path) -> None:
    header("In a new process", "Time", "Peak memory")
    photos, model = folder / "photos", folder / "photos.h5"
    first = make_folder(photos, 200, (800, 600))[0]
    for index, path in enumerate(photos.glob("*/*")):  # so that no two are copies
        photo = Image.open(path).rotate(index / 10)
        path.unlink()
        photo.save(path)
    imports = (
        "sklearn.linear_model import LogisticRegression",
        "sklearn_catlr import GDLogisticRegression",
    )
    runs = {f"`from {what}`": partial(peak_of, f"from {what}") for what in imports}
    runs |= {
        "`catlr --help`": partial(catlr, "--help"),
        "`catlr demo`": partial(catlr, "demo"),
        "`catlr train`, 200 photos": partial(
            catlr, "train", photos, "--features", "pixels", "-o", model, "--overwrite"
        ),
        "`catlr evaluate`, the same": partial(catlr, "evaluate", model, photos),
        "`catlr predict`, one photo": partial(catlr, "predict", model, first),
    }
    for label, run in runs.items():
        time, peak = min(run() for _ in range(3))
        row(label, duration(time), peak)


def main() -> None:
    warnings.simplefilter("ignore")
    classifier()
    with tempfile.TemporaryDirectory() as folder:
        images_and_files(Path(folder))
        commands(Path(folder))


if __name__ == "__main__":
    main()
