"""``catlr demo``."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline

from .._classifier import GDLogisticRegression
from .._flattener import ImageFlattener
from ..photos.scores import Score
from .scores import show_scores
from .terminal import say


def run() -> None:
    digits = load_digits()
    images = np.rint(digits.images * 255 / 16).astype(np.uint8)
    train_x, test_x, train_y, test_y = train_test_split(
        images, digits.target, stratify=digits.target, random_state=0
    )
    pipeline = make_pipeline(ImageFlattener(), GDLogisticRegression())
    say("make_pipeline(ImageFlattener(), GDLogisticRegression())", "bold")
    say(f"on {len(images):,} handwritten digits of 8 x 8 pixels, from scikit-learn")
    say()
    scores = cross_val_score(pipeline, train_x, train_y, cv=5)
    say(f"5-fold cross-validation: {scores.mean():.2%} +/- {scores.std():.2%}")
    model = pipeline.fit(train_x, train_y)[-1]
    first, last = model.loss_curve_[[0, -1]]
    say(f"Fit: {model.n_iter_} steps took the loss from {first:.3f} to {last:.3f}")
    say()
    results = {
        "Train": Score(train_y, pipeline.predict(train_x)),
        "Test": Score(test_y, pipeline.predict(test_x)),
    }
    show_scores(results, pixels=True)
    say("Next: `catlr train FOLDER`, with a subfolder of photos for each class.")
