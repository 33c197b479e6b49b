"""The commands that take a trained model: `predict`, `suggest`, `label` and `export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from . import options

Model = Annotated[
    str, Argument(help="A spaCy pipeline that sets doc.cats, by folder or name.")
]
Component = Annotated[
    str | None, Option(help="The classifier to use, if the pipeline has several.")
]
AnyLanguage = Annotated[
    bool,
    Option("--any-language", help="Accept text in another language than the model's."),
]
Exclude = Annotated[
    list[Path] | None,
    Option(help="Leave out this file's texts, as of earlier sheets. Repeatable."),
]


def predict(
    model: Model,
    path: options.Input,
    output: options.Output = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the phrases that each prediction rests on.")
    ] = False,
    min_confidence: Annotated[
        float, Option(help="Give no prediction to rows with a lower confidence.")
    ] = 0.0,
    summary: Annotated[
        Path | None, Option(help="Write the run's summary to this JSON file.")
    ] = None,
    column: options.FoundColumn = None,
    pair_column: options.PairColumn = None,
    aspect_column: options.AspectColumn = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    component: Component = None,
    any_language: AnyLanguage = False,
    device: options.Device = None,
    precision: options.Precision = None,
    ray: options.Ray = False,
    ray_address: options.RayAddress = None,
    workers: options.Workers = None,
) -> None:
    """Add a prediction and a confidence to each row.

    The input is a file or a folder of files. With --output, an interrupted run resumes
    when the command is repeated.
    """
    from ..workflows.predict import predict

    options.forward(predict, locals(), data=path, output=output or "-")


def suggest(
    model: Model,
    path: options.Input,
    output: options.Output = None,
    n: options.Rows = 50,
    random: Annotated[
        bool, Option("--random", help="Draw a fair sample instead, for evaluate.")
    ] = False,
    seed: Annotated[int, Option(help="Another seed draws another sample.")] = 0,
    sample: options.Sample = 20_000,
    exclude: Exclude = None,
    column: options.FoundColumn = None,
    label_column: options.LabelColumn = None,
    pair_column: options.PairColumn = None,
    aspect_column: options.AspectColumn = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    component: Component = None,
    any_language: AnyLanguage = False,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Write a sheet of the rows that are most worth labelling."""
    from ..workflows.suggest import suggest

    options.forward(suggest, locals(), data=path, output=output or "-")


def label(
    model: Model,
    path: Annotated[Path, Argument(metavar="INPUT", help="A file of rows to label.")],
    output: Annotated[
        Path, Option("--output", "-o", help="The sheet that gets the answers.")
    ],
    n: options.Rows = 50,
    sample: options.Sample = 20_000,
    exclude: Exclude = None,
    column: options.FoundColumn = None,
    label_column: options.LabelColumn = None,
    pair_column: options.PairColumn = None,
    aspect_column: options.AspectColumn = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    component: Component = None,
    any_language: AnyLanguage = False,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Ask for labels in the terminal, and choose each row by the answers so far.

    Every answer is saved at once. Repeat the command to go on, until the sheet has -n
    labels. Then give it to `train --new`.
    """
    from ..workflows.label import label

    options.forward(label, locals(), data=path)


def export(
    model: Annotated[str, Argument(help="A model from train, by folder or name.")],
    output: options.PipelineOutput,
    data: Annotated[
        Path | None, Option(help="Rows on which to compare it with the original.")
    ] = None,
    precision: Annotated[
        Literal["auto", "int8", "float32"],
        Option(help="auto: int8, unless it agrees on under 99% of the rows."),
    ] = "auto",
    column: options.FoundColumn = None,
    pair_column: options.PairColumn = None,
    aspect_column: options.AspectColumn = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
) -> None:
    """Save a small, quick copy of a model that runs without torch.

    The folder is for spacy.load. Its requirements.txt installs all that it needs.
    """
    from ..workflows.export import export

    options.forward(export, locals())
