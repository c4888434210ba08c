"""The commands and their options. Each imports its work late, so that help is quick."""

import sys
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option
from typer.models import OptionInfo

from .._support.advice import for_command
from .terminal import complain

app = typer.Typer(
    help="Train and use logistic regression on images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


class Features(StrEnum):
    pixels = "pixels"
    embedding = "embedding"


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < float("inf"):
        raise typer.BadParameter("it must be a positive number.")
    return value


def _in_file(help: str) -> OptionInfo:
    return Option(help=help, rich_help_panel="Where an .h5 file is ambiguous")


Data = Annotated[
    Path, Argument(help="An .h5 file, or a folder with one folder a class.")
]
Model = Annotated[Path, Argument(help="A file that `catlr train -o` wrote.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that exist.")]
Scale = Annotated[
    float | None,
    Option(
        help="The value of white in images of over 8 bits, such as 4095.",
        callback=_positive,
    ),
]
ImagesKey = Annotated[str | None, _in_file("The dataset that holds the images.")]
LabelsKey = Annotated[str | None, _in_file("The dataset that holds the labels.")]
ClassesKey = Annotated[str | None, _in_file("The dataset that holds the class names.")]
FirstLabel = Annotated[int | None, _in_file("The label of the first class: 0 or 1.")]


@app.command()
def demo() -> None:
    """Train, cross-validate and score on the bundled digits. Downloads nothing."""
    from .demo import run

    run()


@app.command()
def train(
    data: Data,
    test: Annotated[
        Path | None,
        Option(help="Data to score on.", show_default="DATA's test split, or a fifth"),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Where to save the model.")
    ] = None,
    features: Annotated[
        Features, Option(help="Raw pixels, or a pretrained network's features.")
    ] = Features.pixels,
    learning_rate: Annotated[
        float | None,
        Option(
            help="A fixed rate. Without it, alpha is chosen by cross-validation.",
            callback=_positive,
        ),
    ] = None,
    iterations: Annotated[
        int, Option(help="The number of steps; with no rate, their limit.", min=1)
    ] = 2000,
    size: Annotated[
        int | None,
        Option(
            help="Resize images to this square.",
            show_default="64 for photos' pixels",
            min=1,
        ),
    ] = None,
    report: Annotated[Path | None, Option(help="Where to draw a report (PNG).")] = None,
    scale: Scale = None,
    overwrite: Overwrite = False,
    images_key: ImagesKey = None,
    labels_key: LabelsKey = None,
    classes_key: ClassesKey = None,
    first_label: FirstLabel = None,
) -> None:
    """Fit a classifier, and score it on images that it has not seen."""
    from ..io import Keys
    from ..photos.sources import Source
    from ..photos.training import Settings
    from .train import run

    source = Source(data, None, Keys(images_key, labels_key, classes_key), first_label)
    embedding = features is Features.embedding
    settings = Settings(embedding, learning_rate, iterations, size, scale)
    run(source, test, settings, output, report, overwrite)


@app.command()
def evaluate(
    model: Model,
    data: Data,
    split: Annotated[
        str, Option(help="Which split, if the file has several.")
    ] = "test",
    scale: Scale = None,
    images_key: ImagesKey = None,
    labels_key: LabelsKey = None,
    classes_key: ClassesKey = None,
    first_label: FirstLabel = None,
) -> None:
    """Score a saved model on labelled images."""
    from ..io import Keys
    from ..photos.sources import Source
    from .evaluate import run

    source = Source(data, None, Keys(images_key, labels_key, classes_key), first_label)
    run(model, source, split, scale)


@app.command()
def predict(
    model: Model,
    paths: Annotated[list[Path], Argument(help="Photos, or folders of them.")],
    format: Annotated[Format, Option(help="How to print the answers.")] = Format.table,
    scale: Scale = None,
) -> None:
    """Print the class of each photo, with its probability."""
    from .predict import run

    run(model, paths, format.value, scale)


@app.command()
def pack(
    folder: Annotated[Path, Argument(help="A folder with one folder a class.")],
    out: Annotated[Path, Argument(help="The .h5 file to write, or to add to.")],
    size: Annotated[int, Option(help="Resize photos to this square.", min=1)] = 64,
    scale: Scale = None,
    split: Annotated[str, Option(help="The split that these photos are.")] = "train",
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace that split, if the file has it.")
    ] = False,
) -> None:
    """Pack a folder of photos into one HDF5 file, in the course's layout."""
    from .pack import run

    run(folder, out, size, scale, split, overwrite)


def _note(warning: Warning | str) -> None:
    complain("Note", for_command(warning) if isinstance(warning, Warning) else warning)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends it with one line and a non-zero status."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: _note(message)
        try:
            status = app(arguments, prog_name="catlr", standalone_mode=False)
        except typer.TyperException as error:
            if message := error.format_message():
                complain("Error", message)
            status = 2
        except (ValueError, OSError, ImportError, MemoryError) as error:
            message = for_command(error)
            if isinstance(error, OSError) and error.filename:
                message = f"{error.strerror}: {error.filename}"
            complain("Error", message)
            status = 1
    sys.exit(status or 0)
