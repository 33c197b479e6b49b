"""The `train` command, and those that prepare data: `example`, `check-labels`, `convert`."""

from collections import Counter
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo

from ..base.files import open_output, refuse_overwriting, replacing_file
from ..base.streams import inner_suffix
from ..io.binary import docs_to_bytes
from ..io.columns import Columns, split_names
from ..io.tables import Source
from ..io.tokens import read_annotated
from . import options

Strategy = Literal[
    "auto", "none", "names", "values", "nouns", "unpredictable", "shortcuts", "random"
]
Learner = Literal["embeddings", "linear", "transformer"]
Labelled = Annotated[Path, Argument(metavar="TRAIN", help="A labelled file.")]
Encoder = Annotated[
    str | None,
    Option(help="A pretrained encoder, by name or folder. Default: by language."),
]
Seed = Annotated[int, Option(help="The random seed.")]


def train(
    path: Labelled,
    output: options.PipelineOutput,
    new: Annotated[
        list[Path] | None,
        Option(help="Rows from the target domain, labelled or not. Repeatable."),
    ] = None,
    dev: Annotated[
        Path | None, Option(help="Labelled data on which to validate --hide.")
    ] = None,
    group_column: Annotated[
        str | None, Option(help="Without --dev, validate on these held-out groups.")
    ] = None,
    test: Annotated[Path | None, Option(help="Labelled data to score on.")] = None,
    hide: Annotated[
        Strategy,
        Option(help="What to hide. auto: names, unless the evidence is against it."),
    ] = "auto",
    learner: Annotated[
        Learner | None,
        Option(help="Default: transformer. embeddings is quicker."),
    ] = None,
    encoder: Encoder = None,
    steps: Annotated[
        int | None, Option(min=1, help="The transformer's steps. Default: by the data.")
    ] = None,
    seed: Seed = 0,
    pipeline: Annotated[
        str | None,
        Option(help="The spaCy pipeline that finds phrases. Default: by language."),
    ] = None,
    speed: options.Speed = None,
    cache: Annotated[
        Path | None, Option(help="A folder in which to keep work for later runs.")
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

    Saves a spaCy pipeline, and prints its scores. An interrupted run keeps its finished
    work, and resumes when the command is repeated.
    """
    from ..training import results, run

    dev = None if dev == Path() else dev  # A spaCy project cannot leave out a flag.
    nlp = options.forward(run.train, locals(), data=path)
    result = nlp.meta[results.META_KEY]
    echo(f"Saved '{output}'.", err=True)
    echo("\n\n".join(filter(None, [result["table"], result["summary"]])))


def check_labels(
    path: Labelled,
    output: options.Output = None,
    n: options.Rows = 50,
    learner: Annotated[
        Learner | None, Option(help="As for train, but nothing is fine-tuned.")
    ] = None,
    encoder: Encoder = None,
    seed: Seed = 0,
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
    """Write a sheet of the rows whose labels are most likely to be wrong.

    Correct the labels in the sheet, and give it to `train --new`.
    """
    from ..training.label_errors import check_labels

    options.forward(check_labels, locals(), data=path, output=output or "-")


def example(
    output: Annotated[
        Path | None, options.output("The CSV file. Default: standard output.")
    ] = None,
) -> None:
    """Write a small CSV file to try the commands on.

    It has 480 made-up posts about three storms, with the columns text, label and event.
    """
    if output is not None and output.exists():
        raise ValueError(f"'{output}' exists already. Choose another name.")
    if output is not None and inner_suffix(output) != ".csv":
        raise ValueError(f"The example is a CSV file. End the name '{output}' in .csv.")
    with open_output(output) as stream:
        stream.write((files("spacy_normnet.training") / "storms.csv").read_bytes())


def convert(
    path: options.Input,
    output: Annotated[Path, Option("--output", "-o", help="The .spacy file to write.")],
    dev: Annotated[
        Path | None, Option(help="Hold out a tenth of the texts in this .spacy file.")
    ] = None,
    column: options.FoundColumn = None,
    label_column: options.LabelColumn = None,
    pair_column: options.PairColumn = None,
    aspect_column: options.AspectColumn = None,
    labels: options.Labels = None,
    lang: Annotated[str, Option(help="The language whose tokenizer is used.")] = "en",
    format: options.Format = None,
    encoding: options.Encoding = None,
    score_column: Annotated[
        str | None, Option(help="The column of a number to predict.")
    ] = None,
    multi_label: options.MultiLabel = None,
    label_separator: options.LabelSeparator = None,
    keep: Annotated[
        str | None, Option(help="More columns to store, comma-separated.")
    ] = None,
    missing: options.Missing = None,
) -> None:
    """Convert labelled data to spaCy's format.

    The output is for `spacy train`. Common column names are found without flags.
    """
    outputs = [output] if dev is None else [output, dev]
    for file in outputs:
        if file.suffix != ".spacy":
            raise ValueError(
                f"End the name '{file}' in .spacy, or spaCy cannot read it."
            )
    refuse_overwriting(outputs, [path])
    columns = Columns(
        column,
        label_column,
        pair_column,
        aspect_column,
        multi_label=multi_label,
        separator=label_separator,
        missing=missing,
        labels=labels,
        score=score_column,
    )

    import spacy

    from ..io.convert import read_docs, split_off_dev

    if Source(path, None, format).named_format == "norm":
        from ..lexnorm.evaluation import make_post

        vocab = spacy.blank(lang).vocab
        docs = [make_post(vocab, post) for post in read_annotated(path, encoding)]
    else:
        docs = read_docs(path, columns, lang, split_names(keep), format, encoding)
    parts = [docs] if dev is None else split_off_dev(docs)
    with ExitStack() as stack:
        for file, part in zip(outputs, parts, strict=True):
            stack.enter_context(replacing_file(file)).write(docs_to_bytes(part))
    for file, part in zip(outputs, parts, strict=True):
        counts = Counter(x for doc in part for x, value in doc.cats.items() if value)
        shown = [f"{count:,} {label}" for label, count in counts.most_common(20)]
        if spans := sum(len(doc.ents) for doc in part):
            shown.append(f"{spans:,} spans")
        details = f": {', '.join(shown)}" if shown else ""
        echo(f"Wrote {len(part):,} examples to '{file}'{details}.", err=True)
