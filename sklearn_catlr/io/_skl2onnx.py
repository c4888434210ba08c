"""Our classifiers as skl2onnx sees them."""

from copy import copy
from typing import TYPE_CHECKING

from sklearn.linear_model import LogisticRegression

from .._classifier import GDLogisticRegression
from .._search import GDLogisticRegressionCV
from .._support.devices import fetched

if TYPE_CHECKING:
    from skl2onnx.common import _container, _topology

# Lazy, as skl2onnx reads the converter's signature.
type Scope = _topology.Scope
type Operator = _topology.Operator
type Container = _container.ModelComponentContainer

_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}


def _convert(scope: Scope, operator: Operator, container: Container) -> None:
    from skl2onnx.operator_converters.linear_classifier import (
        convert_sklearn_linear_classifier,
    )

    # The stock converter chooses its link by the model's class, so it gets that class.
    ours, twin, stand_in = operator.raw_operator, LogisticRegression(), copy(operator)
    for name in ("coef_", "intercept_", "classes_", "n_features_in_"):
        setattr(twin, name, fetched(getattr(ours, name)))
    stand_in.raw_operator = twin
    container.add_options(id(twin), container.get_options(ours))
    convert_sklearn_linear_classifier(scope, stand_in, container)


def register_with_skl2onnx() -> None:
    """Let skl2onnx's ``to_onnx`` convert both classifiers, in any Pipeline.

    Call it once, with skl2onnx installed. They then take the options of
    ``LogisticRegression``, such as ``zipmap``.
    """
    from skl2onnx import update_registered_converter
    from skl2onnx.common.shape_calculator import (
        calculate_linear_classifier_output_shapes as shapes,
    )

    for kind in (GDLogisticRegression, GDLogisticRegressionCV):
        update_registered_converter(
            kind, kind.__name__, shapes, _convert, options=_OPTIONS
        )
