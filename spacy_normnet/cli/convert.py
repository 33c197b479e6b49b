from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from ..files import replacing_file
from ..formats.docbin import docs_to_bytes
from ..jobs.convert import Columns, make_docs, read_examples, split_off_dev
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
) -> None:
    """Turn labelled data into spaCy's format. Common columns are found without flags."""
    outputs = [output] if dev is None else [output, dev]
    if any(file.suffix != ".spacy" for file in outputs):
        raise ValueError("spaCy reads only files whose names end in .spacy.")
    if dev is not None and dev.resolve() == output.resolve():
        raise ValueError("--output and --dev name the same file.")
    allowed = (
        tuple(x.strip() for x in labels.split(",") if x.strip()) if labels else None
    )
    columns = Columns(column, label_column, pair_column, aspect_column, allowed)
    examples = read_examples(path, columns, encoding)
    names = allowed or sorted({example.label for example in examples})
    parts = [examples] if dev is None else split_off_dev(examples)
    with ExitStack() as stack:
        for file, part in zip(outputs, parts, strict=True):
            stream = stack.enter_context(replacing_file(file))
            stream.write(docs_to_bytes(make_docs(part, names, lang)))
    for file, part in zip(outputs, parts, strict=True):
        counts = Counter(example.label for example in part).most_common()
        shown = ", ".join(f"{count:,} {label}" for label, count in counts[:20])
        echo(f"Wrote {len(part):,} examples to '{file}': {shown}.", err=True)
