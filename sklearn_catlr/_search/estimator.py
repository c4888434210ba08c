"""Cross-validated search over rates, step counts and penalties."""

from collections.abc import Sequence
from copy import copy
from numbers import Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from .._classifier import GDLogisticRegression
from .._classifier.checks import (
    check_weights,
)
from .._classifier.classes import ClassWeight
from .._classifier.predictions import LinearClassifier
from .._support.arrays import MatrixLike
from .._support.devices import fetched
from .._support.dispatch import answering_device
from .._support.guards import all_or_nothing
from .grid import Grid
from .preparing import Splits, prepare
from .progress import SearchProgress
from .results import Params, Results, check_edge, check_results, results_table
from .scorers import (
    SOLE,
    Judge,
    Scoring,
    as_scorer,
    chooser_of,
    is_several,
    route,
    router_for,
    wants_weights,
)
from .scoring import HeldOut, is_in_bulk
from .trials import WALKED_LOSS, Trials

LOG_LOSS = "neg_log_loss"


class GDLogisticRegressionCV(CallbackSupportMixin, LinearClassifier):
    """A search over `GDLogisticRegression` that shares work between its fits.

    With no arguments it finds ``alpha``: it starts from the scale of the data, and goes
    on until the least log loss is bracketed. Given ``alphas`` or numeric rates, it
    gives what ``GridSearchCV(GDLogisticRegression(), grid)`` gives, where the grid has
    a key for each list that is set. It refits the winner on all the data.

    Parameters
    ----------
    learning_rates : sequence of floats or "auto", default=None
        Values for ``learning_rate``. None leaves it at ``"auto"``.
    num_iterations : sequence of ints, default=None
        Values for ``num_iterations``. None leaves it at 2000.
    alphas : sequence of floats, default=None
        Values for ``alpha``. With None the search finds its own, unless some rate is
        numeric: then such rates have no penalty, and ``"auto"`` has 1.
    l1_ratios : sequence of floats, default=None
        Values for ``l1_ratio``. None leaves it at 0. Above 0, the alphas that the
        search finds go down from the one at which every weight is zero.
    cv : int, splitter or iterable of splits, default=5
        An int means that many stratified folds.
    scoring : str, callable, list or dict, default=None
        One scikit-learn scorer or several, as in ``GridSearchCV``. None is log loss if
        the search finds its own alphas, and accuracy otherwise.
    refit : True or str, default=True
        Of several scorers, the name of the one that chooses. True is the first.
    n_jobs : int, default=None
        How many folds or batches run at once, on threads. A large fit already uses
        every core, so this helps mid-sized data most.
    tol : float, default=1e-6
        As in `GDLogisticRegression`. While the search finds its own alphas, it solves
        the folds only as far as their ranking needs.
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
    scorer_ : callable or dict
        The scorer, or each of them by name.
    n_splits_ : int
        The number of folds.

    Warns
    -----
    ConvergenceWarning
        Once, naming the candidates whose own fits would have warned on some fold.
    UserWarning
        If the winner has the largest of the given ``alphas``, or the smallest above 0;
        or if most held-out rows are of classes that their fold never trains on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_catlr import GDLogisticRegressionCV
    >>> search = GDLogisticRegressionCV([0.001, 0.05], [10, 1000])
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'learning_rate': 0.05, 'num_iterations': 1000}
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    # For pickles that lack them.
    l1_ratios: Sequence[float] | None = None
    refit: bool | str = True

    def __init__(
        self,
        learning_rates: Sequence[float | str] | None = None,
        num_iterations: Sequence[int] | None = None,
        alphas: Sequence[float] | None = None,
        *,
        l1_ratios: Sequence[float] | None = None,
        cv: Splits = 5,
        scoring: Scoring | None = None,
        refit: bool | str = True,
        n_jobs: int | None = None,
        tol: float = 1e-6,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
    ) -> None:
        self.learning_rates = learning_rates
        self.num_iterations = num_iterations
        self.alphas = alphas
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.n_jobs = n_jobs
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight

    def _grid(self) -> Grid:
        return Grid(
            learning_rate=self.learning_rates,
            num_iterations=self.num_iterations,
            alpha=self.alphas,
            l1_ratio=self.l1_ratios,
        )

    def _scoring(self) -> Scoring:
        if self.scoring is not None:
            return self.scoring
        return LOG_LOSS if self._grid().finds_alphas else "accuracy"

    def _candidate(self, params: Params) -> GDLogisticRegression:
        model = GDLogisticRegression(
            tol=self.tol,
            fit_intercept=self.fit_intercept,
            class_weight=self.class_weight,
        )
        model.__dict__.update(params)
        model._check_params()
        return model

    @property
    def penalty(self) -> str | None:
        """That of the winner, once there is one."""
        return self.best_estimator_.penalty

    def _winner(self) -> GDLogisticRegression:
        """Return a copy with the search's own weights, which a user may have pruned."""
        model = copy(self.best_estimator_)
        model.coef_, model.intercept_ = fetched(self.coef_), fetched(self.intercept_)
        return model

    def get_metadata_routing(self) -> MetadataRouter:
        """Return where metadata goes: to the splitter, and to each scorer."""
        return router_for(self, self._scoring())

    def _choose(self, results: Results, failure: Exception | None) -> None:
        chooser = chooser_of(self.refit, results.scores)
        check_results(results, chooser, failure)
        means = results.scores[chooser].mean(axis=1)
        self.cv_results_ = results_table(results)
        self.best_index_ = int(np.nanargmax(means))
        self.best_params_ = results.params[self.best_index_]
        self.best_score_ = float(means[self.best_index_])

    @all_or_nothing
    @with_callbacks
    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **metadata: object,
    ) -> Self:
        """Score every candidate on every fold, then refit the best.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights, for both fitting and scoring. With metadata routing,
            ``set_fit_request`` or ``set_score_request`` can decline them for either.
        groups : array-like of shape (n_samples,), default=None
            For a splitter such as ``GroupKFold``.
        **metadata
            With metadata routing enabled, what the scorers or the splitter request.

        Returns
        -------
        self : GDLogisticRegressionCV
        """
        grid = self._grid().points()
        if isinstance(sample_weight, Real):  # which a scorer would not take
            sample_weight = np.full(np.shape(y)[:1], sample_weight)
        metadata |= {"sample_weight": sample_weight, "groups": groups}
        judges, for_splitter = route(self, self._scoring(), "fit", metadata)
        # Bad parameters are refused before any work.
        chooser_of(self.refit, judges)
        for params in grid:
            self._candidate(params)
        scorers = {name: judge.scorer for name, judge in judges.items()}
        self.scorer_ = scorers if is_several(self.scoring) else scorers[SOLE]
        for_splitter = {"groups": fetched(groups), **for_splitter}
        needs_weights = not all(map(is_in_bulk, judges.values()))
        to_fit = sample_weight if wants_weights(self, "fit") else None
        to_score = sample_weight if wants_weights(self, "score") else None
        setting, samples, given = prepare(
            self, X, y, to_fit, for_splitter, needs_weights
        )
        if walks := self._grid().finds_alphas:
            judges[WALKED_LOSS] = Judge(LOG_LOSS, as_scorer(self, LOG_LOSS), {})
        scored = samples._replace(weights=check_weights(to_score, len(samples.y)))
        held_out = HeldOut(setting.X, given, scored, judges)
        progress = SearchProgress(self, X, y)
        trials = Trials(setting, held_out, self._candidate, progress)
        if walks:
            results = trials.try_walks(grid, self.tol, self.refit)
        else:
            results = trials.try_grid(grid, self.tol)

        self.n_splits_ = len(setting.folds)
        self._choose(results, held_out.failure)
        if not walks:
            check_edge(results.params, self.best_params_)
        best = self._candidate(self.best_params_)
        best._join(setting.memo)
        labels = answering_device(y).put_labels(samples.classes[samples.y])
        self.best_estimator_ = best.fit(X, labels, to_fit)
        for name in ("coef_", "intercept_", "classes_", "n_iter_", "loss_curve_"):
            setattr(self, name, getattr(best, name))
        progress.finish()
        return self

    def score(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        **metadata: object,
    ) -> float:
        """Return the accuracy or, if ``scoring`` is given, the score that chooses.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
        **metadata
            With metadata routing enabled, what the scorer requests.

        Returns
        -------
        score : float
        """
        check_is_fitted(self)
        metadata["sample_weight"] = sample_weight
        judges, _ = route(self, self._scoring(), "score", metadata)
        if self.scoring is None:
            is_weighted = wants_weights(self, "score")
            return super().score(X, y, sample_weight if is_weighted else None)
        judge = judges[chooser_of(self.refit, judges)]
        model = self._winner()._answering_in_numpy()
        score = judge.scorer(model, X, fetched(y), **judge.metadata)
        return (
            score[chooser_of(self.refit, score)] if isinstance(score, dict) else score
        )
