from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from ..bulk.convert import read_docs, split_off_dev
from ..data.labelled_files import Columns
from ..formats.docbin import docs_to_bytes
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
    labels: Annotated[
        str | None, Option(help="The labels that may occur, with commas between them.")
    ] = None,
    lang: Annotated[str, Option(help="The language whose tokenizer is used.")] = "en",
    encoding: options.Encoding = None,
    score_column: Annotated[
        str | None, Option(help="The column that holds a number to predict.")
    ] = None,
    multi_label: Annotated[
        str | None, Option(help="Columns of 0 and 1, one for each label, with commas.")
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
        options.split_names(labels) or None,
        score_column,
        options.split_names(multi_label),
        options.split_names(missing),
    )
    docs = read_docs(path, columns, lang, encoding)

    from ..pipeline.doc_inputs import read_input

    parts = [docs] if dev is None else split_off_dev(docs, read_input)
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
