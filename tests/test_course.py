import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import plain_loop, table
from sklearn.pipeline import make_pipeline

from sklearn_catlr import GDLogisticRegression, ImageFlattener, course

# The course's published results.
COSTS = """0.693147 0.584508 0.466949 0.376007 0.331463 0.303273 0.279880 0.260042
0.242941 0.228004 0.214820 0.203078 0.192544 0.183033 0.174399 0.166521 0.159305
0.152667 0.146542 0.140872"""
W, B = np.array([[1.0], [2.0]]), 2.0
X, Y = np.array([[1, 2, -1], [3, 4, -3.2]]), np.array([[1, 0, 1]])


def in_course_layout(data):
    return data.images.reshape(len(data.images), -1).T / 255, data.target[None]


def test_the_pipeline_reproduces_the_course(cats):
    train, test = cats
    pipe = make_pipeline(ImageFlattener(), GDLogisticRegression(0.005, 2000))
    pipe.fit(train.images, train.labels)
    assert [f"{cost:.6f}" for cost in pipe[-1].loss_curve_[::100]] == COSTS.split()
    assert pipe.score(train.images, train.labels) == 207 / 209
    assert pipe.score(test.images, test.labels) == 35 / 50


def test_model_reproduces_the_course(cats, capsys):
    train, test = map(in_course_layout, cats)
    result = course.model(*train, *test, 2000, 0.005, print_cost=True)
    assert [f"{cost:.6f}" for cost in result["costs"]] == COSTS.split()
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == "Cost after iteration 100: 0.584508"
    assert lines[-2:] == [
        "train accuracy: 99.04306220095694 %",
        "test accuracy: 70.0 %",
    ]


def test_the_default_rate_on_the_cats_stays_finite(cats):
    train, test = map(in_course_layout, cats)
    assert np.isfinite(course.model(*train, *test)["costs"]).all()


def test_propagate():
    grads, cost = course.propagate(W, B, X, Y)
    assert_allclose(grads["dw"], [[0.99845601], [2.39507239]], atol=1e-8)
    assert_allclose([grads["db"], cost], [0.00145557814, 5.80154532], atol=1e-8)


def test_optimize_returns_the_last_gradient_and_leaves_its_arguments():
    params, grads, costs = course.optimize(W, B, X, Y)
    assert_allclose(params["w"], [[0.19033591], [0.12259159]], atol=1e-8)
    assert_allclose(grads["dw"], [[0.67752042], [1.41625495]], atol=1e-8)
    assert_allclose([params["b"], grads["db"]], [1.92535983, 0.21919450], atol=1e-8)
    assert_allclose(costs, [5.80154532])
    assert_array_equal(W, [[1], [2]])


def test_model_matches_a_plain_loop():
    X, y = table(30, 200)
    result = course.model(X.T, y[None], X.T[:, :5], y[None, :5], 250, 0.01)
    expected, costs = plain_loop(X, y, 0.01, 250)
    assert_allclose(np.append(result["w"], result["b"]), expected[0], atol=1e-12)
    assert_allclose(result["costs"], costs[::100])
    assert_array_equal(
        result["Y_prediction_test"], [X[:5] @ expected[0, :-1] + expected[0, -1] > 0]
    )
    assert (result["learning_rate"], result["num_iterations"]) == (0.01, 250)


def test_small_functions():
    assert_array_equal(course.sigmoid(np.array([-1000, 0, 1000])), [0, 0.5, 1])
    w, b = course.initialize_with_zeros(2)
    assert type(b) is float
    assert_array_equal(course.predict(w, b, X), np.zeros((1, 3)), strict=True)
    assert course.propagate([[1000.0]], 0, [[1, -1]], [[0, 1]])[1] == 1000


def test_a_wrong_layout_is_explained():
    with pytest.raises(ValueError, match=r"X\.T"):
        course.propagate(W, B, X.T, Y)
    with pytest.raises(ValueError, match="of 0 and 1"):
        course.optimize(W, B, X, Y + 1)
