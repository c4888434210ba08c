import pytest
from sklearn.utils.estimator_checks import check_estimator

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV, ImageFlattener

CLASSIFIER = {
    "check_classifiers_train",
    "check_sample_weight_equivalence_on_sparse_data",
}


# The checks fit on unscaled data, where a fixed rate rightly warns.
@pytest.mark.filterwarnings("ignore:At learning_rate")
@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize(
    ("estimator", "count", "among"),
    [
        (GDLogisticRegression(), 64, CLASSIFIER),
        (GDLogisticRegression(0.1, 300), 64, CLASSIFIER),
        (GDLogisticRegression(0.1, 300, alpha=0.5), 64, CLASSIFIER),
        (GDLogisticRegression(alpha=3.0, class_weight="balanced"), 64, CLASSIFIER),
        (GDLogisticRegression(l1_ratio=1), 64, CLASSIFIER),
        (GDLogisticRegression(l1_ratio=0.5), 64, CLASSIFIER),
        (GDLogisticRegression(0.1, 300, alpha=0.5, l1_ratio=1), 64, CLASSIFIER),
        (GDLogisticRegressionCV(), 64, CLASSIFIER),
        (GDLogisticRegressionCV([0.1, 0.2], [200, 300], cv=3), 64, CLASSIFIER),
        (ImageFlattener(), 47, {"check_transformer_general"}),
        (ImageFlattener(scale=16, dtype="float32"), 47, {"check_transformer_general"}),
    ],
    ids=lambda value: repr(value) if hasattr(value, "fit") else "",
)
def test_every_check_runs_and_passes(estimator, count, among):
    results = check_estimator(estimator)
    assert {result["status"] for result in results} == {"passed"}
    assert len(results) >= count
    assert among <= {result["check_name"] for result in results}
