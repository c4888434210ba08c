import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV, ImageFlattener
from sklearn_catlr.plot import (
    GridScoresDisplay,
    LossCurveDisplay,
    MistakesDisplay,
    WeightsDisplay,
)

IMAGES = np.random.default_rng(0).integers(0, 256, (60, 3, 2, 3), np.uint8)
NAMES = np.array([r"$\oops$", "_b", "c"])


@pytest.fixture(autouse=True)
def drawn():
    yield
    plt.gcf().canvas.draw()  # fails if a name is read as mathematics
    plt.close("all")


def pipeline(model):
    return Pipeline([("flat", ImageFlattener()), ("model", model)])


def fitted(k=2):
    labels = NAMES[np.arange(60) % k]
    return pipeline(GDLogisticRegression(0.1, 30)).fit(IMAGES, labels), labels


def test_loss_curves_show_every_step():
    models = dict(zip(NAMES, [fitted(2)[0], fitted(3)[0]], strict=False))
    display = LossCurveDisplay.from_estimator(models, lw=3)
    assert display.lines_[0].get_linewidth() == 3
    for line, model in zip(display.lines_, models.values(), strict=True):
        assert_array_equal(line.get_ydata(), model[-1].loss_curve_)
    assert display.ax_.get_legend().get_texts()[1].get_text() == "_b"
    assert (
        LossCurveDisplay.from_estimator(fitted()[0]).lines_[0].get_label() == "rate 0.1"
    )


@pytest.mark.parametrize("k", [2, 3])
def test_weights_are_folded_into_images(k):
    pipe, _ = fitted(k)
    maps = [image.get_array() for image in WeightsDisplay.from_estimator(pipe).images_]
    assert_allclose(maps, pipe[-1].coef_.reshape(-1, 3, 2, 3).sum(axis=3))
    with pytest.raises(ValueError, match="image_shape"):
        WeightsDisplay.from_estimator(pipe[-1])


def test_weights_are_found_inside_a_search_but_not_after_pca():
    labels = np.arange(60) % 2
    search = GridSearchCV(GDLogisticRegression(l1_ratio=1), {"alpha": [0.5]})
    pipe = pipeline(search).fit(IMAGES, labels)
    (image,) = WeightsDisplay.from_estimator(pipe).images_
    assert_allclose(image.get_array().sum(), search.best_estimator_.coef_.sum())
    pipe.steps.insert(1, ("pca", PCA()))
    with pytest.raises(ValueError, match="not those of an image's pixels"):
        WeightsDisplay.from_estimator(pipe.fit(IMAGES, labels))


def test_a_few_weights_among_zeros_keep_their_range():
    weights = np.zeros((1, 64, 64))
    weights[0, 0, :25] = np.geomspace(0.01, 1, 25)
    assert WeightsDisplay(weights, ["a"]).plot().images_[0].get_clim()[1] > 0.9


def test_labels_that_are_not_the_images_own_are_refused():
    pipe, labels = fitted()
    assert MistakesDisplay.from_estimator(pipe, IMAGES, labels).images_
    with pytest.raises(ValueError, match="none of the model's classes"):
        MistakesDisplay.from_estimator(pipe, IMAGES, np.arange(60) % 2)
    chances = pipe.predict_proba(IMAGES[:9])
    with pytest.raises(ValueError, match="60 images, but 9 labels"):
        MistakesDisplay.from_predictions(IMAGES, labels[:9], chances, pipe.classes_)


def test_the_most_confident_mistakes_come_first():
    pipe, labels = fitted(3)
    confidence = pipe.predict_proba(IMAGES).max(axis=1) * (
        pipe.predict(IMAGES) != labels
    )
    display = MistakesDisplay.from_estimator(pipe, IMAGES, labels, n_images=3)
    shown = [image.get_array() for image in display.images_]
    assert_array_equal(shown, IMAGES[np.argsort(-confidence)[:3]])
    flawless = MistakesDisplay.from_estimator(pipe, IMAGES, pipe.predict(IMAGES))
    assert flawless.ax_.texts[0].get_text() == "No mistakes"


@pytest.mark.parametrize(("white", "scale"), [(15, 15), (255, 1)])
def test_mistakes_are_drawn_from_flat_rows_and_at_their_own_white(white, scale):
    images, labels = IMAGES // (256 // (white + 1)), np.arange(60) % 3
    pipe = pipeline(GDLogisticRegression(0.1, 30)).set_params(flat__scale=scale)
    pipe.fit(images if scale == white else images / white, labels)
    display = MistakesDisplay.from_estimator(pipe, images.reshape(60, -1), labels)
    shown = display.images_[0].get_array()
    assert (shown == images * (255 // white)).all(axis=(1, 2, 3)).any()
    with pytest.raises(ValueError, match="pass image_shape"):
        MistakesDisplay.from_estimator(pipe[-1], pipe[0].transform(images), labels)


def test_both_kinds_of_search_give_the_same_heat_map():
    rates, steps, labels = [0.1, 0.01], [5, 50, 20], np.arange(60) % 2
    grid = {"model__learning_rate": rates, "model__num_iterations": steps}
    plain = GridSearchCV(pipeline(GDLogisticRegression()), grid).fit(IMAGES, labels)
    shared = pipeline(GDLogisticRegressionCV(rates, steps)).fit(IMAGES, labels)
    expected = plain.cv_results_["mean_test_score"].reshape(2, 3)[::-1, [0, 2, 1]]
    for search in (plain, shared):
        assert_allclose(
            GridScoresDisplay.from_estimator(search).im_.get_array(), expected
        )
