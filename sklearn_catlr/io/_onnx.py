"""A fitted Pipeline as one ONNX file."""

import json

import numpy as np
from sklearn.base import BaseEstimator

from .._classifier import GDLogisticRegression
from .._embedder import ImageEmbedder
from .._flattener import ImageFlattener
from .._images.transformer import white_of_bytes
from .._support.graph import Graph, Port
from ._files import StrPath
from ._model import own_steps
from ._writing import check_target, written_aside

LARGEST_TERMS = 2e5  # of a logit: float32 features would move it by over 0.01


def _require_float32_digits(classifier: GDLogisticRegression) -> None:
    if max(classifier._term_size, np.abs(classifier.intercept_).max()) > LARGEST_TERMS:
        raise ValueError(
            "The file's input is float32, which would round away what this model sees "
            "in features with a large offset, such as times. Subtract it, and refit."
        )


def _class_names(model: GDLogisticRegression) -> list[object]:
    names = model.classes_.tolist()
    return [name.decode() if isinstance(name, bytes) else name for name in names]


def _rows(graph: Graph, steps: list[BaseEstimator]) -> tuple[Port, str]:
    """Return the graph's input, and the classifier's rows in float64."""
    *transformers, classifier = steps
    if not transformers:
        _require_float32_digits(classifier)
        source = "X", np.float32, ("n", classifier.n_features_in_)
        return source, graph.cast("X", np.float64)
    first = transformers[0]
    if len(transformers) > 1 or not isinstance(first, ImageFlattener | ImageEmbedder):
        raise ValueError("Only an ImageFlattener or an ImageEmbedder can come first.")
    white = white_of_bytes(first)
    if isinstance(first, ImageFlattener):
        shape = first.image_shape_
        rows = graph(
            "Div", graph.cast(graph("Flatten", "images"), np.float64), float(white)
        )
        return ("images", np.uint8, ("n", *shape, *[1] * (len(shape) == 2))), rows
    images = "images"
    if white != 255:
        levels = np.rint((np.arange(256) / white).clip(0, 1) * 255).astype(np.uint8)
        images = graph("Gather", levels, graph.cast(images, np.int64))
    rows = graph.cast(first._add_to(graph, images), np.float64)
    return ("images", np.uint8, ("n", *first.size_, 3)), rows


def _answers(graph: Graph, rows: str, model: GDLogisticRegression) -> dict[str, Port]:
    weights = np.column_stack((np.atleast_2d(model.coef_), model.intercept_))
    classes = model.classes_
    if len(weights) == 1:  # a sigmoid is a softmax against zero
        weights = np.vstack((0 * weights, weights))
    w, b = weights[:, :-1].T.astype(float), weights[:, -1].astype(float)
    logits = graph("Add", graph("MatMul", rows, w), b)
    if classes.dtype.kind not in "biuf":
        classes = np.array([str(name) for name in _class_names(model)], object)
    label = graph("Gather", classes, graph("ArgMax", logits, axis=1, keepdims=0))
    probabilities = graph.cast(graph("Softmax", logits), np.float32)
    return {
        label: ("label", classes.dtype, ["n"]),
        probabilities: ("probabilities", np.float32, ("n", len(classes))),
    }


def save_onnx(
    path: StrPath, pipeline: BaseEstimator, *, overwrite: bool = False
) -> None:
    """Write a fitted Pipeline as one ONNX file, which runs without this package.

    The file takes ``images``, uint8 of (n, height, width, channels) at the fitted size,
    or for a lone classifier, float32 ``X``. It returns ``label`` and ``probabilities``.
    Its metadata has the ``classes`` as JSON, and the ``white`` of the images. A save
    that fails or is killed leaves any old file whole. It needs the ``onnx`` extra, or
    ``embed``.

    Parameters
    ----------
    path : path
        The file to make.
    pipeline : Pipeline
        A classifier, alone or after an `ImageFlattener` or an `ImageEmbedder` of the
        DINOv2 family, whose weights are included.
    overwrite : bool, default=False
        Whether to replace an existing file.
    """
    steps = [step for _, step in own_steps(pipeline, "skl2onnx")]
    check_target(path, overwrite)
    graph = Graph("pipeline")
    source, rows = _rows(graph, steps)
    model = graph.model(source, _answers(graph, rows, steps[-1]))
    classes = json.dumps(_class_names(steps[-1]), default=str)
    model.metadata_props.add(key="classes", value=classes)
    if len(steps) > 1:
        model.metadata_props.add(key="white", value=f"{white_of_bytes(steps[0]):g}")
    with written_aside(path, overwrite) as file:
        file.write(model.SerializeToString())
