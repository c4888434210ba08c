"""`ImageEmbedder`: accuracy by size and precision, and speed against the plain loop."""

import tempfile

import numpy as np
import torch
from PIL import Image
from problems import clothing_photos, course_images
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from timing import header, race, row, seconds, versus
from transformers import AutoImageProcessor, AutoModel

from sklearn_catlr import GDLogisticRegression, GDLogisticRegressionCV, ImageEmbedder

MODEL = "facebook/dinov2-small"


def accuracy(size: int, precision: str, with_clothing: bool) -> None:
    (cats, cat_y), (test, test_y), (signs, sign_y) = map(
        course_images, ("train_catvnoncat", "test_catvnoncat", "test_signs")
    )
    embed = ImageEmbedder(size=size, precision=precision).fit(cats).transform
    model, folds = GDLogisticRegression(), RepeatedStratifiedKFold(random_state=0)
    X = embed(cats)
    scores = [
        model.fit(X, cat_y).score(embed(test), test_y),
        cross_val_score(model, X, cat_y, cv=folds).mean(),
        cross_val_score(model, embed(signs), sign_y, cv=folds).mean(),
    ]
    if with_clothing:
        (paths, y), (others, other_y) = map(clothing_photos, ("train", "test"))
        search = GDLogisticRegressionCV(scoring=["neg_log_loss", "accuracy"]).fit(
            embed(paths), y
        )
        scores.append(np.mean(search.predict(embed(others)) == other_y))
        scores.append(search.cv_results_["mean_test_accuracy"][search.best_index_])
    cells = [f"{score:.1%}" for score in scores]
    row(size, precision, *cells, *[""] * (5 - len(cells)))


def speed() -> None:
    paths = clothing_photos("test")[0][:96]
    square = {"height": 168, "width": 168}
    processor = AutoImageProcessor.from_pretrained(
        MODEL, size=square, do_center_crop=False
    )
    network = AutoModel.from_pretrained(MODEL)

    @torch.inference_mode()
    def plain_loop() -> np.ndarray:
        features = []
        for batch in np.array_split(paths, len(paths) // 16):
            images = [Image.open(path).convert("RGB") for path in batch]
            features.append(
                network(**processor(images, return_tensors="pt")).pooler_output
            )
        return np.vstack(features)

    header("96 photos at 168 x 168", "transformers loop", "Ours", "Ratio")
    default, exact = (
        ImageEmbedder(precision=p).fit(paths) for p in ("auto", "float32")
    )
    times = race(
        plain_loop, lambda: default.transform(paths), lambda: exact.transform(paths)
    )
    versus("int8", *times[:2])
    versus("float32", *times[::2])

    header("3,068 photos", "First pass", "From the cache", "Ratio")
    paths = clothing_photos("train")[0]
    with tempfile.TemporaryDirectory() as folder:
        cached = ImageEmbedder(cache=folder)
        versus(
            "`fit_transform`",
            *(seconds(lambda: cached.fit_transform(paths)) for _ in range(2)),
        )


def main() -> None:
    speed()
    header(
        "Size",
        "Precision",
        "Cats, test",
        "Cats, CV",
        "Signs, CV",
        "Clothing, test",
        "Clothing, CV",
    )
    accuracy(224, "float32", with_clothing=False)
    for precision in ("float32", "int8"):
        accuracy(168, precision, with_clothing=True)


if __name__ == "__main__":
    main()
