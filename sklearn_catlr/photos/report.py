"""The pictures that ``--report`` draws."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix
from sklearn.pipeline import Pipeline

from .._images.transformer import pixels_for, shows_pictures
from .._support.extras import require
from ..io import check_target, written_aside
from ..plot import (
    LossCurveDisplay,
    MistakesDisplay,
    WeightsDisplay,
    grid_shape,
    plain,
    tail,
    tiles,
)
from .checking import Checked, Finding
from .scores import Score, Tested

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.typing import HashableList

WIDTH, DOTS_AN_INCH = 13, 110
MOST_CLASSES = 20  # in the confusion matrix, and with maps of their weights
N_MISTAKES, MISTAKES_A_ROW = 12, 4
TILES_A_ROW, ROWS_A_PROBLEM, TILE = 8, 2, (160, 160)
# Matplotlib's own font has no Chinese, Japanese or Korean. Systems often have these.
CJK_FONTS = ["Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS"]


def check_report(path: Path, overwrite: bool) -> None:
    check_target(path, overwrite)
    require("matplotlib", "plot")
    if path.suffix.lower() != ".png":
        raise ValueError(f"The report is a PNG, so {path} must end in .png.")


@contextmanager
def _cjk_fonts() -> Iterator[None]:
    installed = require("matplotlib.font_manager", "plot").get_font_names()
    families = ["sans-serif", *(font for font in CJK_FONTS if font in installed)]
    with require("matplotlib", "plot").rc_context({"font.family": families}):
        yield


def _figure(height: float, title: str) -> Figure:
    figure = require("matplotlib.figure", "plot").Figure(
        (WIDTH, height), layout="constrained"
    )
    figure.get_layout_engine().set(hspace=0.05, wspace=0.04, h_pad=0.1, w_pad=0.15)
    figure.suptitle(title, fontsize=15)
    return figure


def _title(ax: Axes, text: str) -> None:
    ax.set_title(text, loc="left", fontweight="bold", pad=10)


def _save(figure: Figure, path: Path, overwrite: bool) -> None:
    with written_aside(path, overwrite) as file:
        figure.savefig(file, format="png", dpi=DOTS_AN_INCH)


def _draw_confusion(ax: Axes, score: Score) -> None:
    names = np.union1d(score.truth, score.predicted)
    counts = (
        confusion_matrix(score.truth, score.predicted, labels=names)
        if len(names) > 1
        else np.array([[len(score.truth)]])
    )
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:MOST_CLASSES])
    labels = [plain(name, 14) for name in names[shown]]
    display = ConfusionMatrixDisplay(
        counts[np.ix_(shown, shown)], display_labels=labels
    )
    display.plot(
        ax=ax, cmap="Blues", colorbar=False, xticks_rotation=90, values_format="d"
    )
    for text in display.text_.flat:
        text.set(visible=text.get_text() != "0", fontsize=9)
    ax.set(xlabel="Answer", ylabel="Label")
    _title(
        ax,
        "Confusion"
        if len(shown) == len(names)
        else f"The {len(shown)} most confused classes",
    )


@_cjk_fonts()
def draw_report(
    path: Path, overwrite: bool, pipeline: Pipeline, tested: Tested
) -> None:
    (data, chances, score), first = tested, pipeline[0]
    has_pictures = shows_pictures(first)
    has_map = (
        has_pictures
        and hasattr(first, "image_shape_")
        and len(pipeline.classes_) <= MOST_CLASSES
    )
    low, high = score.interval()
    constant = score.of_best_constant().accuracy
    title = f"{score.accuracy:.1%} right ({low:.1%} to {high:.1%})"
    title += f" on {len(chances):,} images; a constant answer gets {constant:.1%}"
    figure = _figure(9.6, title)
    layout: list[HashableList[str]] = [
        ["confusion", "mistakes" if has_pictures else "confusion"],
        ["loss", "weights" if has_map else "loss"],
    ]
    axes = figure.subplot_mosaic(layout, width_ratios=[5, 7], height_ratios=[3, 1])
    _draw_confusion(axes["confusion"], score)
    LossCurveDisplay.from_estimator(pipeline, ax=axes["loss"])
    _title(axes["loss"], "Descent")
    if has_pictures:
        options = {
            "n_images": N_MISTAKES,
            "n_columns": MISTAKES_A_ROW,
            "scale": first.scale,
        }
        MistakesDisplay.from_predictions(
            data.images,
            data.labels,
            chances,
            pipeline.classes_,
            ax=axes["mistakes"],
            **options,
        )
        _title(axes["mistakes"], "Most confident mistakes")
    if has_map:
        WeightsDisplay.from_estimator(pipeline, ax=axes["weights"])
        _title(axes["weights"], "Weights")
    _save(figure, path, overwrite)


def _draw_finding(tile: Axes, checked: Checked, finding: Finding, place: int) -> None:
    """Draw a finding's own image or, at place 1, the one that it copies."""
    (data,), reader = checked.prepared.sets.values(), checked.prepared.transformer
    label = finding.label
    if finding.rows:
        row = finding.rows[place]
        label = data.target_names[data.target[row]]
        if shows_pictures(reader):
            image = data.paths[row] if data.paths else np.asarray(data.images[row])
            tile.imshow(pixels_for(reader, [image], TILE)[0])
    path = finding.other_path if place else finding.path
    lines = [f"label: {plain(label, 16)}", tail(path)]
    if finding.likelier is not None:
        lines.insert(0, f"looks like {plain(finding.likelier, 12)}")
    tile.set_title("\n".join(lines), fontsize=8, pad=3)


@_cjk_fonts()
def draw_findings(path: Path, overwrite: bool, checked: Checked) -> None:
    """Draw the first few of each problem."""
    counts = Counter(finding.problem for finding in checked.findings)
    shown: dict[str, list[tuple[Finding, int]]] = {problem: [] for problem in counts}
    for finding in checked.findings:
        if len(own := shown[finding.problem]) < TILES_A_ROW * ROWS_A_PROBLEM:
            own += [(finding, place) for place in range(len(finding.rows) or 1)]
    shapes = [grid_shape(len(own), TILES_A_ROW) for own in shown.values()]
    heights = [n_rows for n_rows, _ in shapes] or [1]
    title = f"{len(checked.findings):,} findings in {checked.n_images:,} images"
    figure = _figure(0.6 + 2.1 * sum(heights) + 0.5 * len(heights), title)
    grid = figure.add_gridspec(len(heights), height_ratios=heights)
    for number, (problem, own) in enumerate(shown.items()):
        ax = figure.add_subplot(grid[number])
        _title(ax, f"{problem.capitalize()}: {counts[problem]:,}")
        for tile, item in zip(
            tiles(ax, len(own), shapes[number], 0.28), own, strict=True
        ):
            _draw_finding(tile, checked, *item)
    _save(figure, path, overwrite)
