"""The commands and their options. Each imports its work late, so that help is quick."""

import io
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Context, Option

from .._support.advice import for_command
from .options import (
    ClassesKey,
    ClassLevel,
    Data,
    Features,
    FeaturesOption,
    FileColumn,
    FirstLabel,
    Format,
    FormatOption,
    ImagesKey,
    LabelColumn,
    LabelsKey,
    Model,
    Network,
    NoCache,
    Overwrite,
    Report,
    Root,
    Scale,
    SkipDamaged,
    positive,
)
from .terminal import complain

if TYPE_CHECKING:
    from ..photos.sources import Source

app = typer.Typer(
    help="Train and use logistic regression on images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _source(path: Path, context: Context) -> Source:
    """Return DATA, with whichever options the command has to settle its layout."""
    from ..io import Keys
    from ..photos.sources import Layout, Source

    given = context.params
    keys = Keys(*(given.get(f"{name}_key") for name in Keys._fields))
    layout = Layout(*(given.get(name) for name in Layout._fields))
    return Source(path, None, keys, given.get("first_label"), layout)


@app.command()
def demo() -> None:
    """Train, cross-validate and score on the bundled digits. Downloads nothing."""
    from .demo import run

    run()


@app.command()
def train(
    context: Context,
    data: Data,
    test: Annotated[
        Path | None,
        Option(
            help="Data to score on.", show_default="DATA's test split, or its own folds"
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Where to save the model.")
    ] = None,
    features: FeaturesOption = Features.auto,
    network: Network = None,
    alpha: Annotated[
        float | None,
        Option(help="The penalty.", show_default="chosen, or 0 at a fixed rate", min=0),
    ] = None,
    balanced: Annotated[
        bool, Option("--balanced", help="Give each class the same weight.")
    ] = False,
    learning_rate: Annotated[
        float | None,
        Option(help="A fixed rate, for textbook descent.", callback=positive),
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
    report: Report = None,
    skip_damaged: SkipDamaged = False,
    no_cache: NoCache = False,
    scale: Scale = None,
    overwrite: Overwrite = False,
    class_level: ClassLevel = None,
    root: Root = None,
    file_column: FileColumn = None,
    label_column: LabelColumn = None,
    images_key: ImagesKey = None,
    labels_key: LabelsKey = None,
    classes_key: ClassesKey = None,
    first_label: FirstLabel = None,
) -> None:
    """Fit a classifier, and score it on images that it has not seen."""
    from ..photos.preparing import Reading
    from ..photos.training import Fitting
    from .train import run

    reading = Reading(features.value, network, size, scale, not no_cache, skip_damaged)
    fitting = Fitting(learning_rate, iterations, alpha, balanced)
    run(_source(data, context), test, reading, fitting, output, report, overwrite)


@app.command()
def check(
    context: Context,
    data: Data,
    format: FormatOption = Format.table,
    report: Report = None,
    features: FeaturesOption = Features.auto,
    network: Network = None,
    no_cache: NoCache = False,
    scale: Scale = None,
    overwrite: Overwrite = False,
    class_level: ClassLevel = None,
    root: Root = None,
    file_column: FileColumn = None,
    label_column: LabelColumn = None,
    images_key: ImagesKey = None,
    labels_key: LabelsKey = None,
    classes_key: ClassesKey = None,
    first_label: FirstLabel = None,
) -> None:
    """List damaged files, copies and likely wrong labels. Changes nothing."""
    from ..photos.preparing import Reading
    from .check import run

    reading = Reading(features.value, network, None, scale, not no_cache)
    run(_source(data, context), reading, format.value, report, overwrite)


@app.command()
def evaluate(
    context: Context,
    model: Model,
    data: Data,
    split: Annotated[str, Option(help="Which split, if DATA has several.")] = "test",
    report: Report = None,
    skip_damaged: SkipDamaged = False,
    scale: Scale = None,
    overwrite: Overwrite = False,
    class_level: ClassLevel = None,
    root: Root = None,
    file_column: FileColumn = None,
    label_column: LabelColumn = None,
    images_key: ImagesKey = None,
    labels_key: LabelsKey = None,
    classes_key: ClassesKey = None,
    first_label: FirstLabel = None,
) -> None:
    """Score a saved model on labelled images."""
    from .evaluate import run

    run(model, _source(data, context), split, scale, skip_damaged, report, overwrite)


@app.command()
def predict(
    model: Model,
    paths: Annotated[list[Path], Argument(help="Photos, or folders of them.")],
    format: FormatOption = Format.table,
    min_confidence: Annotated[
        float, Option(help="Under this probability, an answer is unsure.", min=0, max=1)
    ] = 0.4,
    sort_into: Annotated[
        Path | None,
        Option(help="Copy each photo into its class's folder here, or unsure/."),
    ] = None,
    scale: Scale = None,
) -> int:
    """Print the class of each photo, with its probability and the runner-up."""
    from .predict import run

    return run(model, paths, format.value, scale, min_confidence, sort_into)


@app.command()
def pack(
    context: Context,
    folder: Annotated[
        Path, Argument(help="A folder of photos, or a CSV of files and labels.")
    ],
    out: Annotated[Path, Argument(help="The .h5 file to write, or to add to.")],
    size: Annotated[int, Option(help="Resize photos to this square.", min=1)] = 64,
    scale: Scale = None,
    split: Annotated[str, Option(help="The split that these photos are.")] = "train",
    skip_damaged: SkipDamaged = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace that split, if the file has it.")
    ] = False,
    class_level: ClassLevel = None,
    root: Root = None,
    file_column: FileColumn = None,
    label_column: LabelColumn = None,
) -> None:
    """Pack photos into one HDF5 file, in the course's layout."""
    from .pack import run

    run(_source(folder, context), out, size, scale, split, overwrite, skip_damaged)


@app.command()
def export(
    model: Model,
    out: Annotated[Path, Argument(help="The .onnx file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Write a model as one ONNX file, which runs without this package."""
    from .export import run

    run(model, out, overwrite)


def _note(warning: Warning | str) -> None:
    complain("Note", for_command(warning) if isinstance(warning, Warning) else warning)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends it with one line and a non-zero status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would redirect in cp1252
        sys.stdout.reconfigure(encoding="utf-8")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: _note(message)
        try:
            status = app(arguments, prog_name="catlr", standalone_mode=False)
        except typer.TyperException as error:
            if message := error.format_message():
                complain("Error", message)
            status = 2
        except (ValueError, OSError, ImportError, MemoryError) as error:
            for damage in getattr(error, "damaged", ()):
                complain("Damaged", damage.message)
            complain("Error", for_command(error))
            status = 1
    sys.exit(status or 0)
