"""`ImageEmbedder`: accuracy by input size, and speed against the plain loop."""

import numpy as np
import torch
from problems import course_images
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from timing import duration, header, memory, race, reset_peak_memory, row, versus
from transformers import AutoImageProcessor, AutoModel

from sklearn_catlr import GDLogisticRegression, ImageEmbedder

MODEL = "facebook/dinov2-small"


def by_size(size: int) -> None:
    (cats, cat_y), (test, test_y), (signs, sign_y) = map(
        course_images, ("train_catvnoncat", "test_catvnoncat", "test_signs")
    )
    embed = ImageEmbedder(MODEL, size=size).fit(cats).transform
    (time,) = race(lambda: embed(test[:32]))
    model, folds = GDLogisticRegression(), RepeatedStratifiedKFold(random_state=0)
    X = embed(cats)
    scores = [
        model.fit(X, cat_y).score(embed(test), test_y),
        cross_val_score(model, X, cat_y, cv=folds).mean(),
        cross_val_score(model, embed(signs), sign_y, cv=folds).mean(),
    ]
    row(size, duration(time / 32), *(f"{score:.1%}" for score in scores))


def main() -> None:
    header("Size", "Time an image", "Cats, test", "Cats, CV", "Signs, CV")
    for size in (224, 168, 140, 112, 84, 56):
        by_size(size)

    images = course_images("train_catvnoncat")[0][:64]
    processor = AutoImageProcessor.from_pretrained(MODEL)
    network = AutoModel.from_pretrained(MODEL)

    @torch.inference_mode()
    def plain_loop() -> np.ndarray:
        batches = (processor(list(b), return_tensors="pt") for b in np.split(images, 4))
        return np.vstack([network(**batch).pooler_output for batch in batches])

    header("64 images", "transformers loop", "Ours", "Ratio")
    same, default = (ImageEmbedder(size=size).fit(images) for size in (224, "auto"))
    times = race(
        plain_loop, lambda: same.transform(images), lambda: default.transform(images)
    )
    versus("Both at 224", *times[:2])
    versus("Each at its default size", *times[::2])

    header("Images", "Peak memory added")
    for count in (64, 640):
        many = np.resize(images, (count, *images.shape[1:]))
        before = reset_peak_memory()
        default.transform(many)
        row(count, f"{memory() - before:.0f} MB")


if __name__ == "__main__":
    main()
