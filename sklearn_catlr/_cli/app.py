"""The commands and their options. Each imports its work late, so that help is quick."""

import sys
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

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


Data = Annotated[
    Path, Argument(help="An .h5 file, or a folder with one folder a class.")
]
Model = Annotated[Path, Argument(help="A file that `catlr train -o` wrote.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that exist.")]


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
        Option(help="A fixed rate. Without it, alpha is chosen by cross-validation."),
    ] = None,
    iterations: Annotated[
        int, Option(help="The number of steps; with no rate, their limit.")
    ] = 2000,
    size: Annotated[
        int | None,
        Option(
            help="Resize images to this square.", show_default="64 for photos' pixels"
        ),
    ] = None,
    report: Annotated[Path | None, Option(help="Where to draw a report (PNG).")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit a classifier, and score it on images that it has not seen."""
    from .train import Settings, run

    settings = Settings(features is Features.embedding, learning_rate, iterations, size)
    run(data, test, settings, output, report, overwrite)


@app.command()
def evaluate(
    model: Model,
    data: Data,
    split: Annotated[
        str, Option(help="Which split, if the file has several.")
    ] = "test",
) -> None:
    """Score a saved model on labelled images."""
    from .evaluate import run

    run(model, data, split)


@app.command()
def predict(
    model: Model,
    paths: Annotated[list[Path], Argument(help="Photos, or folders of them.")],
    format: Annotated[Format, Option(help="How to print the answers.")] = Format.table,
) -> None:
    """Print the class of each photo, with its probability."""
    from .predict import run

    run(model, paths, format.value)


@app.command()
def pack(
    folder: Annotated[Path, Argument(help="A folder with one folder a class.")],
    out: Annotated[Path, Argument(help="The .h5 file to write.")],
    size: Annotated[int, Option(help="Resize photos to this square.")] = 64,
    split: Annotated[str, Option(help="The start of the file's keys.")] = "train",
    overwrite: Overwrite = False,
) -> None:
    """Pack a folder of photos into one HDF5 file, in the course's layout."""
    from .pack import run

    run(folder, out, size, split, overwrite)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends it with one line and a non-zero status."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: complain("Note", message)
        try:
            status = app(arguments, prog_name="catlr", standalone_mode=False)
        except typer.TyperException as error:
            if message := error.format_message():
                complain("Error", message)
            status = 2
        except (ValueError, OSError, ImportError, MemoryError) as error:
            message = str(error)
            if isinstance(error, OSError) and error.filename:
                message = f"{error.strerror}: {error.filename}"
            complain("Error", message)
            status = 1
    sys.exit(status or 0)
