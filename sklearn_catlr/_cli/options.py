"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option
from typer.models import OptionInfo


class Features(StrEnum):
    auto = "auto"
    pixels = "pixels"
    embedding = "embedding"


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < float("inf"):
        raise typer.BadParameter("it must be a positive number.")
    return value


def _in_file(help: str) -> OptionInfo:
    return Option(help=help, rich_help_panel="Where an .h5 file is ambiguous")


def _in_layout(
    help: str, low: int | None = None, high: int | None = None
) -> OptionInfo:
    panel = "Where a folder or a CSV is ambiguous"
    return Option(help=help, rich_help_panel=panel, min=low, max=high)


Data = Annotated[
    Path,
    Argument(help="A folder of photos, a CSV of files and labels, or an .h5 file."),
]
Model = Annotated[Path, Argument(help="A file that `catlr train -o` wrote.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that exist.")]
Scale = Annotated[
    float | None,
    Option(
        help="The value of white in images of over 8 bits, such as 4095.",
        callback=positive,
    ),
]
ImagesKey = Annotated[str | None, _in_file("The dataset that holds the images.")]
LabelsKey = Annotated[str | None, _in_file("The dataset that holds the labels.")]
ClassesKey = Annotated[str | None, _in_file("The dataset that holds the class names.")]
FirstLabel = Annotated[int | None, _in_file("The label of the first class: 0 or 1.")]
ClassLevel = Annotated[
    int | None, _in_layout("The level of folders that names the classes.", 1, 2)
]
Root = Annotated[Path | None, _in_layout("The folder of the photos that a CSV lists.")]
FileColumn = Annotated[str | None, _in_layout("The column of the photos' names.")]
LabelColumn = Annotated[str | None, _in_layout("The column of the labels.")]
FeaturesOption = Annotated[
    Features,
    Option(
        help="Raw pixels, or a pretrained network's features. auto embeds photo "
        "files, if the embed extra is installed."
    ),
]
Network = Annotated[
    str | None,
    Option(
        help="A Hugging Face name or a folder, to embed with.",
        show_default="facebook/dinov2-small",
    ),
]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither keep nor reuse the photos' features.")
]
SkipDamaged = Annotated[
    bool, Option("--skip-damaged", help="Go on without the files that cannot be read.")
]
Report = Annotated[Path | None, Option(help="Where to draw a report (PNG).")]
FormatOption = Annotated[Format, Option(help="How to print the results.")]
