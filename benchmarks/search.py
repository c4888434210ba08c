"""Grid searches and cross-validation, against their peers at equal results."""

import warnings
from typing import Any

import numpy as np
from problems import SHIRT, course_images, fashion_images, flat
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from textbook import Textbook
from timing import header, race, versus

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV, ImageFlattener

RATES = [0.0001, 0.0003, 0.001, 0.002, 0.003, 0.005]
STEPS = np.array([250, 500, 1000, 1500, 2000])
ALPHAS = np.logspace(4, -2, 7)


def grid_search(first: Any, model: Any, steps: np.ndarray, **options: Any) -> Any:
    grid = {"model__learning_rate": RATES, "model__num_iterations": steps}
    return GridSearchCV(Pipeline([("flat", first), ("model", model)]), grid, **options)


def fit_times(X: Any, y: Any, *searches: Any) -> list[float]:
    return race(*(lambda search=search: search.fit(X, y) for search in searches))


def means(search: Any) -> np.ndarray:
    search = search[-1] if isinstance(search, Pipeline) else search
    return search.cv_results_["mean_test_score"]


def on_cats() -> None:
    images, y = course_images("train_catvnoncat")
    reshape = FunctionTransformer(lambda x: x.reshape(len(x), -1) / 255)
    peer = grid_search(reshape, Textbook(), STEPS)
    plain = grid_search(ImageFlattener(), GDLogisticRegression(), STEPS)
    shared = make_pipeline(ImageFlattener(), GDLogisticRegressionCV(RATES, STEPS))
    times = fit_times(images, y, peer, plain, shared)
    np.testing.assert_allclose([means(plain), means(shared)], [means(peer)] * 2)
    versus("Cats: `GridSearchCV`, over the textbook loop and over ours", *times[:2])
    versus("Cats: the same peer, and `GDLogisticRegressionCV`", *times[::2])


def on_fashion(label: str, images: np.ndarray, y: np.ndarray) -> None:
    steps = STEPS // 10
    plain = grid_search(ImageFlattener(), GDLogisticRegression(), steps)
    shared = make_pipeline(ImageFlattener(), GDLogisticRegressionCV(RATES, steps))
    times = fit_times(images, y, plain, shared)
    np.testing.assert_allclose(means(shared), means(plain))
    versus(f"{label}: `GridSearchCV` over ours, and `GDLogisticRegressionCV`", *times)


def alpha_search(label: str, X: np.ndarray, y: np.ndarray, solvers: list[str]) -> None:
    """Time each solver at the loosest tolerance that matches our held-out losses."""
    ours = GDLogisticRegressionCV(alphas=ALPHAS, scoring="neg_log_loss")
    (our_time,), times = fit_times(X, y, ours), {}
    for solver in solvers:
        for tol in (1e-4, 1e-5, 1e-6, 1e-7, 1e-8):
            peer = LogisticRegressionCV(
                Cs=1 / ALPHAS,
                l1_ratios=(0,),
                solver=solver,
                tol=tol,
                max_iter=10_000,
                scoring="neg_log_loss",
                n_jobs=2,
                use_legacy_attributes=False,
            )
            (time,) = fit_times(X, y, peer)
            if np.allclose(peer.scores_.mean(axis=0).ravel(), means(ours), rtol=1e-3):
                times[solver] = time
            if solver in times or time > min(times.values(), default=np.inf):
                break
    best = min(times, key=times.__getitem__)
    versus(f"{label}: alphas, `LogisticRegressionCV` ({best})", times[best], our_time)


def with_two_jobs(images: np.ndarray, y: np.ndarray) -> None:
    X, y = flat(images, y)
    for label, grid in (("alphas", ()), ("rates and steps", (RATES, STEPS // 10))):
        searches = (GDLogisticRegressionCV(*grid, n_jobs=n) for n in (1, 2))
        label = f"Ten classes: {label}, `n_jobs=1` and `n_jobs=2`"
        versus(label, *fit_times(X, y, *searches))
    model, steps = GDLogisticRegression(), STEPS // 10
    searches = (grid_search(ImageFlattener(), model, steps, n_jobs=n) for n in (1, 2))
    label = "Shirts: `GridSearchCV` over ours, `n_jobs=1` and `n_jobs=2`"
    versus(label, *fit_times(images, y == SHIRT, *searches))


def main() -> None:
    warnings.simplefilter("ignore")
    header("Search", "Peer", "Ours", "Ratio")
    images, y = (array[:12_000] for array in fashion_images())
    on_cats()
    on_fashion("Shirts", images, y == SHIRT)
    on_fashion("Ten classes", images, y)
    with_two_jobs(images, y)
    alpha_search(
        "Cats", *flat(*course_images("train_catvnoncat")), ["newton-cg", "lbfgs"]
    )
    alpha_search("Shirts", *flat(images, y == SHIRT), ["newton-cholesky", "newton-cg"])


if __name__ == "__main__":
    main()
