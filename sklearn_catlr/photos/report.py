"""The picture that ``catlr train --report`` draws."""

from pathlib import Path

from sklearn.pipeline import Pipeline

from .._images.batches import is_image_shape
from .._support.extras import require
from ..io import written_aside
from ..plot import LossCurveDisplay, MistakesDisplay, WeightsDisplay
from .training import Tested


def check_report(path: Path) -> None:
    require("matplotlib", "plot")
    if path.suffix.lower() != ".png":
        raise ValueError(f"The report is a PNG, so {path} must end in .png.")


def draw_report(
    path: Path,
    overwrite: bool,
    pipeline: Pipeline,
    tested: Tested,
) -> None:
    classes = pipeline.classes_
    has_map = is_image_shape(getattr(pipeline[0], "image_shape_", ()))
    has_pictures = has_map or not hasattr(pipeline[0], "image_shape_")
    has_map = has_map and len(classes) <= 32
    layout = [["loss", "weights" if has_map else "loss"]]
    layout += [["mistakes", "mistakes"]] * has_pictures
    figure = require("matplotlib.figure", "plot").Figure(
        (12, 6.8), layout="constrained"
    )
    figure.get_layout_engine().set(hspace=0.08, wspace=0.05, h_pad=0.1, w_pad=0.15)
    widths, heights = [3, 2] if len(classes) == 2 else [2, 3], [5, 3][: len(layout)]
    axes = figure.subplot_mosaic(layout, width_ratios=widths, height_ratios=heights)

    LossCurveDisplay.from_estimator(pipeline, ax=axes["loss"])
    if has_map:
        WeightsDisplay.from_estimator(pipeline, ax=axes["weights"])
    if has_pictures:
        MistakesDisplay.from_predictions(
            tested.test.images,
            tested.test.labels,
            tested.probabilities,
            classes,
            scale=pipeline[0].scale,
            ax=axes["mistakes"],
            n_columns=8,
        )
    titles = {
        "loss": "Descent",
        "weights": "Weights",
        "mistakes": "Most confident mistakes",
    }
    for name, ax in axes.items():
        ax.set_title(titles[name], loc="left", fontweight="bold")
    score = tested.on_test
    figure.suptitle(
        f"{score.accuracy:.1%} right on {len(score.truth):,} test images "
        f"(the best constant answer gets {score.of_best_constant().accuracy:.1%})",
        fontsize=15,
    )
    with written_aside(path, overwrite) as file:
        figure.savefig(file, format="png", dpi=120)
