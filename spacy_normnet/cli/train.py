from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo

from ..pipeline.loading import DEFAULT_PIPELINE
from . import options

Way = Literal["auto", "none", "names", "nouns", "unpredictable", "shortcuts", "random"]


def train(
    path: Annotated[Path, Argument(metavar="TRAIN", help="A labelled file.")],
    output: options.PipelineOutput,
    dev: Annotated[
        Path | None, Option(help="Labelled data like that to come, to judge hiding on.")
    ] = None,
    group_column: Annotated[
        str | None, Option(help="Without --dev, judge by leaving out these groups.")
    ] = None,
    test: Annotated[Path | None, Option(help="Labelled data to report on.")] = None,
    hide: Annotated[
        Way, Option(help="What to hide in half of the training rows.")
    ] = "auto",
    learner: Annotated[
        Literal["linear", "transformer"] | None,
        Option(help="Default: linear, unless --encoder or --steps is given."),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(help="The transformer to fine-tune. Default: all-MiniLM-L6-v2."),
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, help="The transformer's steps. Default: two passes.")
    ] = None,
    seed: Annotated[
        int, Option(help="Sets the splits, the order and random words.")
    ] = 0,
    pipeline: Annotated[
        str,
        Option(help="The spaCy pipeline that finds phrases, and sets the language."),
    ] = DEFAULT_PIPELINE,
    cache: Annotated[
        Path | None,
        Option(help="A folder in which to keep parses and models for later runs."),
    ] = None,
    column: options.FoundColumn = None,
    label_column: options.LabelColumn = None,
    pair_column: options.PairColumn = None,
    aspect_column: options.AspectColumn = None,
    missing: options.Missing = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a classifier, and hide phrases from it if that helps on new data.

    An interrupted run keeps its parses and finished models, and resumes when repeated.
    """
    from ..training import fitting, run

    nlp = run.train(
        path,
        output,
        dev=dev,
        group_column=group_column,
        test=test,
        hide=hide,
        learner=learner,
        encoder=encoder,
        steps=steps,
        seed=seed,
        pipeline=pipeline,
        cache=cache,
        column=column,
        label_column=label_column,
        pair_column=pair_column,
        aspect_column=aspect_column,
        missing=options.split_names(missing),
        encoding=encoding,
    )
    result = nlp.meta[fitting.META_KEY]
    echo(f"Saved '{output}'.", err=True)
    echo("\n\n".join(filter(None, [result["table"], result["summary"]])))
