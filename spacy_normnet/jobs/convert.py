"""Turning a labelled file into docs for `spacy train`."""

import io
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..formats.delimited import HEADER_WITHIN, find_header, first_cells, read_delimited
from ..formats.json_document import read_json_document
from ..formats.jsonl import read_jsonl
from ..formats.labelled import Labelled, read_labelled
from ..formats.layouts import LAYOUTS, Layout
from ..formats.lines import read_lines
from ..formats.parquet import read_parquet
from ..formats.rows import Row, show_columns
from ..formats.semeval import read_semeval
from ..prompts.tasks import Item
from .corpus import check_size

if TYPE_CHECKING:
    from spacy.tokens import Doc

DEV_SHARE = 0.1
_MAX_BYTES = 1024**3


@dataclass(frozen=True)
class Columns:
    """What the user has named. With none of the four columns, a known layout is sought."""

    text: str | None = None
    label: str | None = None
    pair: str | None = None
    aspect: str | None = None
    labels: tuple[str, ...] | None = None

    def layouts(self) -> list[Layout]:
        if self.pair and self.aspect:
            raise ValueError("Give --pair-column or --aspect-column, not both.")
        layouts = LAYOUTS
        if self.text or self.pair or self.aspect:
            layouts = [Layout(self.text or "text", "label", self.pair, self.aspect)]
        if self.label:
            layouts = [x._replace(label=self.label, labels=None) for x in layouts]
        return [x._replace(labels=self.labels or x.labels) for x in layouts]


def read_examples(
    path: Path, columns: Columns, encoding: str | None = None
) -> list[Labelled]:
    layouts = columns.layouts()
    name = "standard input" if str(path) == "-" else str(path)
    return label_rows(list(_read_rows(path, name, layouts, encoding)), name, columns)


def label_rows(rows: Sequence[Row], name: str, columns: Columns) -> list[Labelled]:
    if not rows:
        raise ValueError(f"{name} holds no labelled rows.")
    layout = next((x for x in columns.layouts() if x.fits(rows[0].values)), None)
    if layout is None:
        raise _no_layout(name, list(rows[0].values))
    examples = read_labelled(rows, layout)
    if not examples:
        raise ValueError(f"{name} has no row with both a text and a label.")
    for example in examples:
        check_size((example.text, example.pair), example.row.place)
    return examples


def split_off_dev(
    examples: Sequence[Labelled],
) -> tuple[list[Labelled], list[Labelled]]:
    """A fixed random tenth of the texts. All aspects of a text stay on one side."""
    texts = list(dict.fromkeys(map(_texts, examples)))
    if len(texts) < 2:
        raise ValueError("One text cannot be split into a training and a dev part.")
    dev = set(random.Random(0).sample(texts, max(1, round(DEV_SHARE * len(texts)))))
    return (
        [example for example in examples if _texts(example) not in dev],
        [example for example in examples if _texts(example) in dev],
    )


def make_docs(
    examples: Sequence[Labelled], labels: Sequence[str], lang: str
) -> Iterator["Doc"]:
    import spacy

    from ..formats.docbin import keep_columns
    from ..pipeline.inputs import make_input

    nlp = spacy.blank(lang)
    for example in examples:
        doc = make_input(nlp, to_item(example))
        doc.cats = {label: float(label == example.label) for label in labels}
        keep_columns(doc, example.row)
        yield doc


def to_item(example: Labelled) -> Item:
    return Item(example.text, example.pair, example.aspect)


def _texts(example: Labelled) -> tuple[str, str]:
    return example.text.strip().casefold(), (example.pair or "").strip().casefold()


def _read_rows(
    path: Path, name: str, layouts: Sequence[Layout], encoding: str | None
) -> Iterator[Row]:
    """The content tells the format, since public data sets name their files freely."""
    if str(path) == "-":
        data = sys.stdin.buffer.read(_MAX_BYTES + 1)
    else:
        data = path.read_bytes() if path.stat().st_size <= _MAX_BYTES else None
    if data is None or len(data) > _MAX_BYTES:
        raise ValueError(
            f"{name} is larger than 1 GB, and DocBin cannot stream. Split it."
        )
    stream: Any = io.BufferedReader(io.BytesIO(data))
    if path.suffix.lower() == ".parquet":
        return read_parquet(stream, name).rows
    lines = list(read_lines(stream, name, encoding))
    opening = next((line.lstrip()[0] for line in lines if line.strip()), "")
    if path.suffix.lower() not in (".csv", ".tsv"):
        if opening == "<":
            return read_semeval("".join(lines), name)
        if opening in ("{", "["):
            is_lines = path.suffix.lower() in (".jsonl", ".ndjson")
            rows = None if is_lines else read_json_document("".join(lines), name)
            return read_jsonl(lines, name) if rows is None else iter(rows)
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    for layout in layouts:
        header = find_header(lines[:HEADER_WITHIN], delimiter, layout.text)
        if header is not None and layout.fits(header.cells):
            return read_delimited(iter(lines), name, delimiter, layout.text)[1]
    if not opening:
        return iter(())
    raise _no_layout(name, first_cells(lines))


def _no_layout(name: str, columns: Sequence[str]) -> ValueError:
    return ValueError(
        f"{name}: cannot find the text and the label among its columns ({show_columns(columns)}). "
        "Name them with --column and --label-column."
    )
