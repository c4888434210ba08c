"""The estimator, which validates, assembles the engine's parts and runs them."""

import warnings
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.exceptions import ConvergenceWarning

from .._engine.optimize import optimize
from .._engine.solve import fit_rule, make_objective, stream_rule
from .._engine.stream import StreamState
from .._support.arrays import MatrixLike
from .._support.devices import HOST, fetched
from .._support.dispatch import answering_device
from .._support.guards import all_or_nothing, check_flag, check_number
from .checks import check_features, check_labels, check_weights
from .classes import (
    ClassWeight,
    WeightedClasses,
    encode,
    revived,
    sorted_classes,
    stream_classes,
    weigh_classes,
)
from .clones import SharingClones
from .outcome import require_finite, warning_about
from .predictions import LinearClassifier, fitted_attributes, term_size
from .progress import FitProgress


class GDLogisticRegression(CallbackSupportMixin, LinearClassifier, SharingClones):
    """Logistic regression by gradient descent, at your rate or at its own.

    It minimises the weighted mean log loss plus ``alpha / (sum of weights)`` times
    ``l1_ratio * |coef_|_1 + (1 - l1_ratio) / 2 * |coef_|**2``, with a sigmoid for two
    classes and a softmax for more. The intercept is not penalised. Results are
    deterministic.

    Under scikit-learn's ``array_api_dispatch``, ``X`` may be a PyTorch, CuPy or other
    array API array. It stays on its device, where ``coef_``, ``intercept_``,
    ``loss_curve_`` and the predictions are too. ``classes_`` is where ``y`` is. Text
    labels are always NumPy's.

    Parameters
    ----------
    learning_rate : float or "auto", default="auto"
        A number takes exactly ``num_iterations`` textbook full-batch steps.
        ``"auto"`` descends to the optimum with steps of its own.
    num_iterations : int, default=2000
        The number of steps, or under ``"auto"`` their limit.
    alpha : float or "auto", default="auto"
        The strength of the penalty, ``1 / C``. ``"auto"`` is 0 at a fixed rate, as in
        the course, and otherwise 1, as in scikit-learn.
    l1_ratio : float, default=0.0
        The share of L1 in the penalty, from 0 (ridge) to 1 (lasso). Above 0, weights
        can be exactly zero, and a fixed-rate step ends with soft thresholding. At a
        fixed rate, also set ``alpha``, or there is no penalty to share.
    tol : float, default=1e-6
        How near the optimal objective to end, relative to it. Unused at a fixed rate.
    fit_intercept : bool, default=True
        Whether to learn an intercept.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's samples.
    warm_start : bool, default=False
        Whether ``fit`` starts from the previous fit's weights, not from zero.
    verbose : int, default=0
        If positive, print the cost: every 100th step's, or under ``"auto"`` each one's.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights: float32 if ``X`` was and has no large offset, else float64.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels of ``y``. A class with no weight gets no probability.
    n_iter_ : int
        The number of steps taken.
    loss_curve_ : ndarray of shape (n_iter_,)
        The objective before every step.
    n_features_in_ : int
        The number of columns of ``X``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if ``X`` had them.

    Warns
    -----
    ConvergenceWarning
        At a fixed rate, if the loss ends oscillating or above its start. Under
        ``"auto"``, if the optimum was not reached or does not exist.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_catlr import GDLogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> round(GDLogisticRegression().fit(X, y).score(X, y), 2)
    0.97
    """

    l1_ratio = 0.0  # for pickles that lack it
    _term_size = 0.0  # unless `fit` has measured it

    def __init__(
        self,
        learning_rate: float | str = "auto",
        num_iterations: int = 2000,
        *,
        alpha: float | str = "auto",
        l1_ratio: float = 0.0,
        tol: float = 1e-6,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.learning_rate = learning_rate
        self.num_iterations = num_iterations
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.verbose = verbose

    def _check_params(self) -> None:
        check_number("learning_rate", self.learning_rate, auto=True)
        check_number("num_iterations", self.num_iterations, whole=True)
        check_number("alpha", self.alpha, zero=True, auto=True)
        check_number("l1_ratio", self.l1_ratio, zero=True)
        if self.l1_ratio > 1:
            raise ValueError(f"l1_ratio must be from 0 to 1, got {self.l1_ratio!r}.")
        check_number("tol", self.tol)
        if not isinstance(self.class_weight, dict | str | None):
            kind = type(self.class_weight).__name__
            raise TypeError(f'class_weight must be a dict or "balanced", got {kind}.')
        check_flag("fit_intercept", self.fit_intercept)
        check_flag("warm_start", self.warm_start)
        if not isinstance(self.verbose, bool):
            check_number("verbose", self.verbose, whole=True, zero=True)

    def _alpha(self) -> float:
        return float(
            self.learning_rate == "auto" if self.alpha == "auto" else self.alpha
        )

    @property
    def penalty(self) -> str | None:
        """The penalty's name in scikit-learn, which ``SelectFromModel`` looks for."""
        if not self._alpha():
            return None
        return {0.0: "l2", 1.0: "l1"}.get(self.l1_ratio, "elasticnet")

    def _weights(self) -> np.ndarray:
        intercept = fetched(self.intercept_) * self.fit_intercept
        coef = np.atleast_2d(fetched(self.coef_))
        return np.column_stack((coef, intercept)).astype(float)

    @all_or_nothing
    @with_callbacks
    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn the weights. Large float or uint8 ``X`` is neither cast nor changed.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask array of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 acts as a repeated row, and 0 as a dropped one.

        Returns
        -------
        self : GDLogisticRegression
        """
        self._check_params()
        warm = self.warm_start and hasattr(self, "coef_")
        rows = check_features(self, X, reset=not warm)
        labels = check_labels(y, rows.shape)
        weights, classes = (
            check_weights(sample_weight, len(labels)),
            sorted_classes(labels),
        )
        if warm and not np.array_equal(classes, known := fetched(self.classes_)):
            raise ValueError(
                f"warm_start needs the earlier classes, {known.tolist()}, "
                f"but y has {classes.tolist()}."
            )
        self.classes_ = answering_device(y).put_labels(classes)
        indices = encode(labels, classes)
        weights = weigh_classes(self.class_weight, classes, indices, weights)
        weighted = WeightedClasses.of(indices, weights, len(classes))
        objective = make_objective(
            rows,
            weighted.targets(indices),
            weighted.number,
            weights,
            self._alpha(),
            self.fit_intercept,
            float(self.l1_ratio),
            self._take_memo(),
        )
        device = answering_device(X)

        def attributes(weights: np.ndarray) -> dict[str, np.ndarray]:
            return fitted_attributes(weighted.widen(weights), objective.dtype, device)

        start = weighted.narrow(self._weights()) if warm else objective.zeros()
        rate, n_steps = self.learning_rate, int(self.num_iterations)
        rule = fit_rule(objective, start, rate, n_steps, self.tol)
        del start  # which can be larger than all that a descent under L1 holds
        seen: dict[str, object] = {"X": rows if device is HOST else X, "y": labels}
        progress = FitProgress(self, rule, attributes, seen)
        solution = optimize(rule, n_steps, progress.report)
        require_finite(solution.weights, rows)
        self.__dict__.update(attributes(solution.weights))
        self.loss_curve_ = device.put(solution.costs[:, 0])
        self.n_iter_ = len(solution.costs)
        self._stream = StreamState.after_fit(weights.sum())
        self._term_size = term_size(solution.weights, rows)
        progress.finish()
        if message := warning_about(solution, rule, objective, rate):
            warnings.warn(ConvergenceWarning(message), stacklevel=4)
        return self

    @all_or_nothing
    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Take one step on one batch of a stream.

        At a fixed rate it is a textbook step. Under ``"auto"`` each weight gets a
        shrinking step of its own, whatever the scale of the features. The penalty is
        ``alpha`` over the total weight of all batches so far, and
        ``class_weight="balanced"`` goes by their labels.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The batch's features.
        y : array-like of shape (n_samples,)
            Its labels.
        classes : array-like of shape (n_classes,), default=None
            Every label of the stream. Required on the first call.
        sample_weight : array-like of shape (n_samples,), default=None
            The weights of the batch's rows.

        Returns
        -------
        self : GDLogisticRegression
        """
        self._check_params()
        first = not hasattr(self, "coef_")
        rows = check_features(self, X, reset=first)
        labels = check_labels(y, rows.shape)
        known = stream_classes(
            classes, None if first else fetched(self.classes_), labels
        )
        self.classes_ = answering_device(y).put_labels(known)
        indices = encode(labels, known)
        weights = check_weights(sample_weight, len(labels))
        stream = self._stream = copy(getattr(self, "_stream", StreamState()))
        if self.class_weight == "balanced":
            weights = stream.balance(indices, weights, len(known))
        else:
            weights = weigh_classes(self.class_weight, known, indices, weights)
        alpha = self._alpha() * stream.add(weights.sum())
        objective = make_objective(
            rows,
            indices,
            len(known),
            weights,
            alpha,
            self.fit_intercept,
            float(self.l1_ratio),
        )
        start = objective.zeros()
        if not first:
            start = revived(
                self._weights(), np.bincount(indices, weights, len(known)) > 0
            )
        solution = optimize(
            stream_rule(objective, start, self.learning_rate, stream), 1
        )
        require_finite(solution.weights, rows)
        device = answering_device(X)
        fitted = fitted_attributes(solution.weights, objective.dtype, device)
        self.__dict__.update(fitted)
        costs = np.append([] if first else fetched(self.loss_curve_), solution.costs)
        self.loss_curve_, self.n_iter_ = device.put(costs), len(costs)
        return self
