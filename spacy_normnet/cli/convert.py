from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from ..data.columns import Columns, split_names
from ..formats.docbin import docs_to_bytes
from ..formats.multilexnorm import read_annotated
from ..formats.tables import Source
from ..system.files import refuse_overwriting, replacing_file
from . import options


def convert(
    path: options.Input,
    output: Annotated[Path, Option("--output", "-o", help="The .spacy file to write.")],
    dev: Annotated[
        Path | None,
        Option(help="Write a tenth of the texts to this .spacy file instead."),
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
        str | None, Option(help="The column that holds a number to predict.")
    ] = None,
    multi_label: options.MultiLabel = None,
    label_separator: options.LabelSeparator = None,
    keep: Annotated[
        str | None, Option(help="Further columns to store in the docs, with commas.")
    ] = None,
    missing: options.Missing = None,
) -> None:
    """Turn labelled data into spaCy's format. Common columns are found without flags."""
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

    from ..data.convert import read_docs, split_off_dev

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
