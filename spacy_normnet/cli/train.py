from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo

from . import options

Way = Literal[
    "auto", "none", "names", "values", "nouns", "unpredictable", "shortcuts", "random"
]


def train(
    path: Annotated[Path, Argument(metavar="TRAIN", help="A labelled file.")],
    output: options.PipelineOutput,
    new: Annotated[
        list[Path] | None,
        Option(
            help="Rows from where the model will be used, labelled or not. Repeatable."
        ),
    ] = None,
    dev: Annotated[
        Path | None, Option(help="Labelled data like that to come, to judge hiding on.")
    ] = None,
    group_column: Annotated[
        str | None, Option(help="Without --dev, judge by leaving out these groups.")
    ] = None,
    test: Annotated[Path | None, Option(help="Labelled data to report on.")] = None,
    hide: Annotated[
        Way,
        Option(help="What to hide. auto: names, unless the evidence is against it."),
    ] = "auto",
    learner: Annotated[
        Literal["embeddings", "linear", "transformer"] | None,
        Option(help="Default: embeddings, unless --encoder or --steps is given."),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(help="A pretrained encoder, by name or folder. Default: by language."),
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, help="The transformer's steps. Default: two passes.")
    ] = None,
    seed: Annotated[
        int, Option(help="Sets the splits, the order and random words.")
    ] = 0,
    pipeline: Annotated[
        str | None,
        Option(help="The spaCy pipeline that finds phrases. Default: by language."),
    ] = None,
    speed: options.Speed = None,
    cache: Annotated[
        Path | None,
        Option(help="A folder in which to keep work for later runs."),
    ] = None,
    column: options.FoundColumn = None,
    label_column: options.LabelColumn = None,
    pair_column: options.PairColumn = None,
    aspect_column: options.AspectColumn = None,
    multi_label: options.MultiLabel = None,
    label_separator: options.LabelSeparator = None,
    labels: options.Labels = None,
    missing: options.Missing = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a classifier that holds up on new data.

    An interrupted run keeps its finished work, and resumes when repeated.
    """
    from ..training import results, run

    nlp = run.train(
        path,
        output,
        new=new,
        dev=None if dev == Path() else dev,  # A spaCy project cannot leave out a flag.
        group_column=group_column,
        test=test,
        hide=hide,
        learner=learner,
        encoder=encoder,
        steps=steps,
        seed=seed,
        pipeline=pipeline,
        speed=speed,
        cache=cache,
        column=column,
        label_column=label_column,
        pair_column=pair_column,
        aspect_column=aspect_column,
        multi_label=multi_label,
        label_separator=label_separator,
        labels=labels,
        missing=missing,
        format=format,
        encoding=encoding,
    )
    result = nlp.meta[results.META_KEY]
    echo(f"Saved '{output}'.", err=True)
    echo("\n\n".join(filter(None, [result["table"], result["summary"]])))
