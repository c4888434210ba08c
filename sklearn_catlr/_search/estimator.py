"""Cross-validated search over rates, step counts and penalties."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Self, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.callback import CallbackContext, CallbackSupportMixin, with_callbacks
from sklearn.metrics import check_scoring
from sklearn.model_selection import BaseCrossValidator, ParameterGrid, check_cv
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from .._classifier import GDLogisticRegression
from .._classifier.checks import check_features, check_labels, check_weights
from .._classifier.classes import ClassWeight, encode, sorted_classes
from .._classifier.predictions import LinearClassifier
from .._classifier.progress import MAX_TASKS
from .._support.arrays import Matrix, MatrixLike, is_dask
from .._support.guards import all_or_nothing
from .folds import Fold, Samples, make_folds
from .grid import Candidate, Grid
from .results import Params, check_results, results_table
from .running import results_of
from .scoring import HeldOut, Scorer

Splits: TypeAlias = int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]]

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

    Warns
    -----
    ConvergenceWarning
        Once, naming the candidates whose own fits would have warned on some fold.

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
        learning_rates: Sequence[float | str] | None = None,
        num_iterations: Sequence[int] | None = None,
        alphas: Sequence[float] | None = None,
        *,
        cv: Splits = 5,
        scoring: str | Scorer | None = None,
        n_jobs: int | None = None,
        tol: float = 1e-6,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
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

    def _params(self) -> list[Params]:
        given = {
            "learning_rate": self.learning_rates,
            "num_iterations": self.num_iterations,
            "alpha": self.alphas,
        }
        grid: dict[str, list[object]] = {
            name: [values] if np.isscalar(values) else list(values)
            for name, values in given.items()
            if values is not None
        }
        if grid.get("learning_rate", ["auto"]) == ["auto"]:
            grid.setdefault("alpha", list(DEFAULT_ALPHAS))
        return list(ParameterGrid(grid))

    def _candidate(self, params: Params) -> GDLogisticRegression:
        model = GDLogisticRegression(
            tol=self.tol,
            fit_intercept=self.fit_intercept,
            class_weight=self.class_weight,
        )
        model.__dict__.update(params)
        model._check_params()
        return model

    def _run(
        self,
        X: Matrix,
        models: list[GDLogisticRegression],
        folds: list[Fold],
        held_out: HeldOut,
        data: dict[str, object],
    ) -> tuple[np.ndarray, np.ndarray, CallbackContext]:
        """Return each fit's score and soundness, and the callback context."""
        plain = [
            Candidate(m.learning_rate, int(m.num_iterations), m._alpha())
            for m in models
        ]
        grid = Grid(X, plain, self.tol, self.fit_intercept)
        n_workers = grid.workers(effective_n_jobs(self.n_jobs))
        tasks = list(grid.tasks(folds, n_workers))
        stride = -(-len(tasks) // MAX_TASKS)
        context = self._init_callback_context(max_subtasks=len(tasks) // stride)
        context.call_on_fit_task_begin(estimator=self, **data)
        scores = np.full((len(models), len(folds)), np.nan)
        sound = np.ones(scores.shape, bool)
        with results_of(tasks, n_workers) as results:
            for count, fitted in enumerate(results, 1):
                cells = [f.candidate for f in fitted], [f.fold.number for f in fitted]
                scores[cells] = held_out.scores(fitted, models)
                sound[cells] = [fit.sound for fit in fitted]
                if not count % stride:
                    task = context.subcontext(task_name="candidates")
                    task.call_on_fit_task_begin(estimator=self, **data)
                    task.call_on_fit_task_end(estimator=self, **data)
        return scores, sound, context

    @all_or_nothing
    @with_callbacks
    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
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
        rows = check_features(self, X, reset=True)
        assert_all_finite(rows, input_name="X")
        labels = check_labels(y, rows.shape)
        weights, classes = (
            check_weights(sample_weight, len(labels)),
            sorted_classes(labels),
        )
        samples = Samples(classes, encode(labels, classes), weights, self.class_weight)
        splitter = check_cv(self.cv, labels, classifier=True)
        folds = make_folds(splitter.split(rows, labels, groups), samples)
        scorer = None if self.scoring in (None, "accuracy") else self.scorer_
        held_out = HeldOut(rows, X, samples, sample_weight is not None, scorer)
        scores, sound, context = self._run(
            rows, models, folds, held_out, {"X": X, "y": y}
        )

        check_results(params, scores, sound)
        self.cv_results_, self.n_splits_ = results_table(params, scores), len(folds)
        self.best_index_ = int(np.nanargmax(scores.mean(axis=1)))
        self.best_params_ = params[self.best_index_]
        self.best_score_ = float(scores.mean(axis=1)[self.best_index_])
        self.best_estimator_ = models[self.best_index_].fit(X, labels, sample_weight)
        for name in ("coef_", "intercept_", "classes_", "n_iter_", "loss_curve_"):
            setattr(self, name, getattr(self.best_estimator_, name))
        context.call_on_fit_task_end(
            estimator=self, X=X, y=y, reconstruction_attributes={}
        )
        return self

    def score(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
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
