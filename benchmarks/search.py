"""Grid searches and cross-validation, against their peers at equal results."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from generated import clusters
from problems import (
    PROBLEMS,
    SHIRT,
    clothing_embeddings,
    clothing_pixels,
    course_images,
    fashion_images,
    flat,
)
from sklearn.base import clone
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from textbook import Textbook
from timing import header, race, seconds, versus

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV, ImageFlattener

RATES = [0.0001, 0.0003, 0.001, 0.002, 0.003, 0.005]
STEPS = np.array([250, 500, 1000, 1500, 2000])
ALPHAS = np.logspace(4, -2, 7)


def grid_search(
    first: Any,
    model: Any,
    steps: np.ndarray,
    rates: list[float] = RATES,
    **options: Any,
) -> Any:
    grid = {"model__learning_rate": rates, "model__num_iterations": steps}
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


def on_shirts() -> None:
    (images, y), steps = fashion_images(), np.array([100, 300])
    reshape = FunctionTransformer(lambda x: x.reshape(len(x), -1) / 255)
    options = {"rates": RATES[-2:], "steps": steps, "cv": 3}
    peer = grid_search(reshape, Textbook(), **options)
    plain = grid_search(ImageFlattener(), GDLogisticRegression(), **options)
    shared = make_pipeline(
        ImageFlattener(), GDLogisticRegressionCV(RATES[-2:], steps, cv=3)
    )
    times = fit_times(images, y == SHIRT, peer, plain, shared)
    np.testing.assert_allclose([means(plain), means(shared)], [means(peer)] * 2)
    versus("Shirts: `GridSearchCV`, over the textbook loop and over ours", *times[:2])
    versus("Shirts: the same peer, and `GDLogisticRegressionCV`", *times[::2])


def default_search() -> None:
    (X, y), test = clothing_embeddings(), clothing_embeddings("test")
    ours, peer = GDLogisticRegressionCV(), LogisticRegressionCV(scoring="neg_log_loss")
    in_two_jobs = clone(peer).set_params(n_jobs=2)
    times = fit_times(X, y, ours, peer, in_two_jobs)
    losses = [log_loss(test[1], each.predict_proba(test[0])) for each in (peer, ours)]
    assert losses[1] < 1.01 * losses[0], losses
    label = "Clothing embeddings: both searches with their own alphas"
    versus(label, times[1], times[0])
    versus("The same, with two jobs for the peer", times[2], times[0])


def against_its_winner(label: str, X: np.ndarray, y: np.ndarray) -> None:
    search = GDLogisticRegressionCV()
    (time,) = fit_times(X, y, search)
    versus(label, time, *fit_times(X, y, search.best_estimator_))


def lasso_path(label: str, X: np.ndarray, y: np.ndarray) -> None:
    """Race adelie's warm path over the alphas that we find, on the same folds."""
    import adelie

    ours = GDLogisticRegressionCV(l1_ratios=[1])
    (our_time,) = fit_times(X, y, ours)
    alphas, losses = ours.cv_results_["param_alpha"].data, []

    def path(rows: np.ndarray, alphas: np.ndarray, tol: float) -> Any:
        glm = adelie.glm.binomial(y[rows].astype(float))
        options = {
            "tol": tol,
            "irls_tol": tol,
            "early_exit": False,
            "progress_bar": False,
        }
        return adelie.grpnet(
            np.asfortranarray(X[rows]), glm, lmda_path=alphas / len(rows), **options
        )

    def peer(tol: float) -> None:
        losses.clear()
        for train, test in StratifiedKFold().split(X, y):
            state = path(train, alphas, tol)
            Z = state.betas @ X[test].T + state.intercepts[:, None]
            losses.append(np.logaddexp(0, Z * (1 - 2 * y[test])).mean(axis=1))
        path(np.arange(len(y)), alphas[: ours.best_index_ + 1], tol)

    for tol in (1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9):
        time = seconds(partial(peer, tol))
        if np.allclose(np.mean(losses, axis=0), -means(ours), rtol=1e-3):
            break
    versus(f"{label}: the lasso's path, adelie", time, our_time)


def alpha_search(label: str, X: np.ndarray, y: np.ndarray, solvers: list[str]) -> None:
    """Time each solver at the loosest tolerance that matches our held-out losses."""
    ours = GDLogisticRegressionCV(alphas=ALPHAS, scoring="neg_log_loss")
    (our_time,), times = fit_times(X, y, ours), {}
    for solver in solvers:
        for tol in (1e-4, 1e-5, 1e-6, 1e-7, 1e-8):
            peer = LogisticRegressionCV(
                alphas=ALPHAS,
                solver=solver,
                tol=tol,
                max_iter=10_000,
                scoring="neg_log_loss",
                n_jobs=2,
            )
            (time,) = fit_times(X, y, peer)
            if np.allclose(peer.scores_.mean(axis=0).ravel(), means(ours), rtol=1e-3):
                times[solver] = time
            if solver in times or time > min(times.values(), default=np.inf):
                break
    best = min(times, key=times.__getitem__)
    versus(f"{label}: alphas, `LogisticRegressionCV` ({best})", times[best], our_time)


def main() -> None:
    warnings.simplefilter("ignore")
    header("Search", "Peer", "Ours", "Ratio")
    images, y = (array[:12_000] for array in fashion_images())
    on_cats()
    on_shirts()
    default_search()
    alpha_search(
        "Cats", *flat(*course_images("train_catvnoncat")), ["newton-cg", "lbfgs"]
    )
    alpha_search("Shirts", *flat(images, y == SHIRT), ["newton-cholesky", "newton-cg"])
    lasso_path("Cats", *PROBLEMS["cats"]())
    lasso_path("Shirts", *flat(images, y == SHIRT))
    header("The default search", "Time", "Its winning fit", "Ratio")
    against_its_winner("Clothing pixels, 3,068 x 12,288", *clothing_pixels())
    against_its_winner(
        "200 classes of 12, 384 features",
        *clusters(2400, 384, 200, np.random.default_rng(0)),
    )


if __name__ == "__main__":
    main()
