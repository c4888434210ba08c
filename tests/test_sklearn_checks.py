import re
from importlib.util import find_spec

import pytest
from sklearn.utils.estimator_checks import check_estimator

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV, ImageFlattener

HAS_TORCH = bool(find_spec("torch"))
ABSENT = "(cupy|dpnp|torch) is not installed|cuda|CUDA|MPS|XPU"  # libraries and devices
CLASSIFIER = {
    "check_classifiers_train",
    "check_sample_weight_equivalence_on_sparse_data",
}


@pytest.fixture(autouse=True)
def _cuda_only_with_a_gpu(monkeypatch):
    """scikit-learn tries CUDA wherever PyTorch was built for it, GPU or none."""
    if HAS_TORCH:
        import torch

        monkeypatch.setattr(torch.backends.cuda, "is_built", torch.cuda.is_available)


# The checks fit on unscaled data, where a fixed rate rightly warns.
@pytest.mark.filterwarnings("ignore:At learning_rate")
@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize(
    ("estimator", "count", "among"),
    [
        (GDLogisticRegression(), 64, CLASSIFIER),
        (GDLogisticRegression(0.1, 150), 64, CLASSIFIER),
        (GDLogisticRegression(0.1, 150, alpha=0.5), 64, CLASSIFIER),
        (GDLogisticRegression(alpha=3.0, class_weight="balanced"), 64, CLASSIFIER),
        (GDLogisticRegression(l1_ratio=1), 64, CLASSIFIER),
        (GDLogisticRegression(l1_ratio=0.5), 64, CLASSIFIER),
        (GDLogisticRegression(0.1, 150, alpha=0.5, l1_ratio=1), 64, CLASSIFIER),
        (GDLogisticRegressionCV(), 64, CLASSIFIER),
        (GDLogisticRegressionCV([0.1, 0.2], [100, 150], cv=3), 64, CLASSIFIER),
        (ImageFlattener(), 47, {"check_transformer_general"}),
        (ImageFlattener(scale=16, dtype="float32"), 47, {"check_transformer_general"}),
    ],
    ids=lambda value: repr(value) if hasattr(value, "fit") else "",
)
def test_every_check_runs_and_passes(estimator, count, among):
    results = check_estimator(estimator, on_skip=None)
    passed = [each["check_name"] for each in results if each["status"] == "passed"]
    for result in results:
        if result["status"] != "passed":
            assert re.search(ABSENT, str(result["exception"]))
    assert len(passed) >= count
    assert among | {"check_array_api_same_namespace"} <= set(passed)
    # NumPy, array-api-strict's two devices, and PyTorch in two precisions.
    assert passed.count("check_array_api_input") >= 3 + 2 * HAS_TORCH
