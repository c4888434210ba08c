"""Cross-validated search over rates, step counts and penalties."""

import warnings
from contextlib import nullcontext
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils import assert_all_finite
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._classifier import GDLogisticRegression, checks
from .._classifier.predictions import LinearClassifier
from .._engine.threads import serial_blas
from .._support.arrays import is_dask
from .._support.guards import all_or_nothing
from .grid import Candidate, Fold, Grid, Job
from .scoring import HeldOut, results_table

DEFAULT_ALPHAS = (1e4, 1e3, 1e2, 10.0, 1.0, 0.1, 0.01)  # a tie goes to the strongest


class GDLogisticRegressionCV(CallbackSupportMixin, LinearClassifier):
    """A grid search over `GDLogisticRegression` that shares work between its fits.

    It gives what ``GridSearchCV(GDLogisticRegression(), grid)`` gives, where the grid
    has a key for each of the first three parameters that is set, and it refits the
    winner on all the data.

    Parameters
    ----------
    learning_rates : sequence of floats or "auto", default=None
        Values for ``learning_rate``. None leaves it at ``"auto"``.
    num_iterations : sequence of ints, default=None
        Values for ``num_iterations``. None leaves it at 2000.
    alphas : sequence of floats, default=None
        Values for ``alpha``. With None, numeric rates have no penalty, and otherwise
        the powers of ten from 10,000 down to 0.01 are searched.
    cv : int, splitter or iterable of splits, default=5
        An int means that many stratified folds.
    scoring : str or callable, default=None
        One scikit-learn scorer. None is accuracy.
    n_jobs : int, default=None
        How many folds or batches run at once, on threads. A large fit already uses
        every core, so this helps mid-sized data most.
    tol : float, default=1e-6
        As in `GDLogisticRegression`.
    fit_intercept : bool, default=True
        As in `GDLogisticRegression`.
    class_weight : dict, "balanced" or None, default=None
        As in `GDLogisticRegression`; ``"balanced"`` is worked out on each fold.

    Attributes
    ----------
    cv_results_ : dict
        The parameters, test scores and ranks of ``GridSearchCV``. It has no timings,
        since candidates are fitted together. A candidate that overflows scores NaN.
    best_params_ : dict
        The winner's parameters.
    best_score_ : float
        Its mean score.
    best_index_ : int
        Its place in ``cv_results_``.
    best_estimator_ : GDLogisticRegression
        The winner, refitted. Its ``coef_``, ``intercept_``, ``classes_``, ``n_iter_``
        and ``loss_curve_`` are attributes of the search too.
    scorer_ : callable
        The scorer, which ``score`` also uses.
    n_splits_ : int
        The number of folds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_catlr import GDLogisticRegressionCV
    >>> search = GDLogisticRegressionCV([0.001, 0.05], [10, 1000])
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'learning_rate': 0.05, 'num_iterations': 1000}
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        learning_rates: Any = None,
        num_iterations: Any = None,
        alphas: Any = None,
        *,
        cv: Any = 5,
        scoring: Any = None,
        n_jobs: int | None = None,
        tol: float = 1e-6,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self.learning_rates = learning_rates
        self.num_iterations = num_iterations
        self.alphas = alphas
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight

    def _params(self) -> list[dict[str, Any]]:
        given = {
            "learning_rate": self.learning_rates,
            "num_iterations": self.num_iterations,
            "alpha": self.alphas,
        }
        grid = {
            name: [values] if np.isscalar(values) else list(values)
            for name, values in given.items()
            if values is not None
        }
        if grid.get("learning_rate", ["auto"]) == ["auto"]:
            grid.setdefault("alpha", list(DEFAULT_ALPHAS))
        return list(ParameterGrid(grid))

    def _candidate(self, params: dict[str, Any]) -> GDLogisticRegression:
        model = GDLogisticRegression(
            tol=self.tol,
            fit_intercept=self.fit_intercept,
            class_weight=self.class_weight,
            **params,
        )
        model._check_params()
        return model

    def _folds(
        self, splits: Any, labels: np.ndarray, weights: np.ndarray
    ) -> list[Fold]:
        def on_rows(train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            times_drawn = np.bincount(train, minlength=len(labels))
            return checks.classes_and_weights(
                labels, weights * times_drawn, self.class_weight
            )

        folds = []
        for number, (train, _) in enumerate(splits):
            try:
                classes = on_rows(train)[0]
            except ValueError as error:
                raise ValueError(f"Fold {number} cannot be fitted. {error}") from None
            train_weights = partial(lambda rows: on_rows(rows)[1], train)
            targets = checks.encode(labels, classes)
            folds.append(Fold(number, classes, targets, train_weights))
        return folds

    def _run(
        self, grid: Grid, folds: list[Fold], held_out: HeldOut, data: dict[str, Any]
    ) -> Any:
        """Run and score the jobs; return the callback context that counted them."""

        def run(job: Job) -> int:
            fitted = job()
            held_out.score(fitted)
            return sum(not fit.converged for fit in fitted)

        n_workers = grid.workers(effective_n_jobs(self.n_jobs))
        jobs = list(grid.jobs(folds, n_workers))
        context = self._init_callback_context(max_subtasks=len(jobs))
        context.call_on_fit_task_begin(estimator=self, **data)
        parallel = Parallel(n_workers, require="sharedmem", return_as="generator")
        n_short = 0
        with serial_blas() if n_workers > 1 else nullcontext():
            for count in parallel(delayed(run)(job) for job in jobs):
                n_short += count
                task = context.subcontext(task_name="candidates")
                task.call_on_fit_task_begin(estimator=self, **data)
                task.call_on_fit_task_end(estimator=self, **data)
        if n_short:
            message = f"{n_short} of the search's fits ended short of an optimum."
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        return context

    @all_or_nothing
    @with_callbacks
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Score every candidate on every fold, then refit the best.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights, for both fitting and scoring.
        groups : array-like of shape (n_samples,), default=None
            For a splitter such as ``GroupKFold``.

        Returns
        -------
        self : GDLogisticRegressionCV
        """
        params = self._params()
        models = [self._candidate(each) for each in params]
        if isinstance(self.scoring, list | tuple | set | dict):
            raise ValueError(
                "scoring must be one scorer. For several, use GridSearchCV."
            )
        self.scorer_ = check_scoring(models[0], self.scoring or "accuracy")
        if is_dask(X):
            raise TypeError(
                "The search needs X in memory: pass a sample, X[:n].compute()."
            )
        rows = checks.check_features(self, X, reset=True)
        assert_all_finite(rows, input_name="X")
        labels = checks.check_labels(y, rows.shape)
        weights = checks.check_weights(sample_weight, len(labels))
        checks.classes_and_weights(labels, weights, self.class_weight)

        index = np.arange(len(labels))  # a split may hold masks
        splitter = check_cv(self.cv, labels, classifier=True)
        splits = [(index[a], index[b]) for a, b in splitter.split(rows, labels, groups)]
        if not splits:
            raise ValueError("cv gave no splits. Was it an iterator, already used?")
        held_out = HeldOut(
            rows,
            X,
            labels,
            None if sample_weight is None else weights,
            [test for _, test in splits],
            None if self.scoring in (None, "accuracy") else self.scorer_,
            models,
        )
        plain = [
            Candidate(m.learning_rate, int(m.num_iterations), m._alpha())
            for m in models
        ]
        grid = Grid(rows, plain, self.tol, self.fit_intercept)
        folds = self._folds(splits, labels, weights)
        context = self._run(grid, folds, held_out, {"X": X, "y": y})

        self._choose(params, held_out.scores)
        self.best_estimator_ = models[self.best_index_].fit(X, labels, sample_weight)
        for name in ("coef_", "intercept_", "classes_", "n_iter_", "loss_curve_"):
            setattr(self, name, getattr(self.best_estimator_, name))
        context.call_on_fit_task_end(
            estimator=self, X=X, y=y, reconstruction_attributes={}
        )
        return self

    def _choose(self, params: list[dict[str, Any]], scores: np.ndarray) -> None:
        spoiled = np.isnan(scores).any(axis=1)
        if spoiled.all():
            raise ValueError(
                "No candidate has a score on every fold: the fits overflowed, or the "
                "scorer failed. Scale X down, lower the rates, or use fewer folds."
            )
        if spoiled.any():
            message = f"{spoiled.sum()} candidates overflowed or have no score."
            warnings.warn(message, FitFailedWarning, stacklevel=5)
        self.cv_results_, self.n_splits_ = (
            results_table(params, scores),
            scores.shape[1],
        )
        self.best_index_ = int(self.cv_results_["rank_test_score"].argmin())
        self.best_params_ = params[self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score with the search's own scorer, as ``GridSearchCV`` does.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        score : float
        """
        check_is_fitted(self)
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self.scorer_(self.best_estimator_, X, y, **weighted)
