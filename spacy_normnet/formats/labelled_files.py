"""Reading a labelled file, whatever its format and layout."""

import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .bio import is_bio, read_bio
from .delimited import HEADER_WITHIN, find_header, first_cells, read_delimited
from .json_document import read_json_document
from .jsonl import read_jsonl
from .known_datasets import LAYOUTS, Layout
from .labelled import LabelledRow, clean_label, read_labelled
from .lines import read_lines
from .objects import read_objects
from .parquet import read_parquet
from .rows import Row, check_size, match_column, require_column, show_columns
from .semeval import read_semeval
from .tables import Source

_MAX_BYTES = 1024**3


@dataclass(frozen=True)
class Columns:
    """The columns that the user named. Without text, pair or aspect, known layouts are tried.

    missing (tuple[str, ...]): Labels that stand for a missing value.
    """

    text: str | None = None
    label: str | None = None
    pair: str | None = None
    aspect: str | None = None
    labels: tuple[str, ...] | None = None
    score: str | None = None
    flags: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()

    def layouts(self) -> list[Layout]:
        if self.pair and self.aspect:
            raise ValueError("Give --pair-column or --aspect-column, not both.")
        if sum(map(bool, (self.label or self.labels, self.score, self.flags))) > 1:
            raise ValueError(
                "Give labels, --score-column or --multi-label: one of them."
            )
        layouts = LAYOUTS
        if self.text or self.pair or self.aspect:
            layouts = [Layout(self.text or "text", "label", self.pair, self.aspect)]
        if label := self.label or self.score or next(iter(self.flags), None):
            named = {"labels": None, "is_score": bool(self.score), "flags": self.flags}
            named["doubles_quotes"] = False
            layouts = [x._replace(label=label, **named) for x in layouts]  # type: ignore[arg-type]
        return [x._replace(labels=self.labels or x.labels) for x in layouts]


def read_labelled_data(
    data: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    columns: Columns,
    encoding: str | None = None,
) -> list[LabelledRow]:
    """Read examples from a file, dicts, a pandas DataFrame or a `datasets.Dataset`."""
    if isinstance(data, str | os.PathLike):
        return read_examples(Path(data), columns, encoding)
    return label_rows(list(read_objects(data)), "The data", columns)


def read_examples(
    path: Path, columns: Columns, encoding: str | None = None
) -> list[LabelledRow]:
    return label_rows(read_rows(path, columns, encoding), show_path(path), columns)


def show_path(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def label_rows(rows: Sequence[Row], name: str, columns: Columns) -> list[LabelledRow]:
    if not rows:
        raise ValueError(f"{name} holds no labelled rows.")
    layout = next((x for x in columns.layouts() if x.fits(rows[0].values)), None)
    if layout is None:
        raise _no_layout(name, list(rows[0].values))
    examples = read_labelled(rows, layout, columns.missing)
    if not examples:
        raise ValueError(f"{name} has no row with both a text and a label.")
    for example in examples:
        check_size((example.text, example.pair), example.row.place)
    return examples


def read_rows(path: Path, columns: Columns, encoding: str | None) -> list[Row]:
    return list(_read(path, show_path(path), columns.layouts(), encoding))


def _read(
    path: Path, name: str, layouts: Sequence[Layout], encoding: str | None
) -> Iterator[Row]:
    """Read rows, telling the format by content, since data sets name their files freely."""
    if str(path) == "-":
        data = sys.stdin.buffer.read(_MAX_BYTES + 1)
    else:
        data = path.read_bytes() if path.stat().st_size <= _MAX_BYTES else None
    if data is None or len(data) > _MAX_BYTES:
        raise ValueError(
            f"{name} is larger than 1 GB, and DocBin cannot stream. Split it."
        )
    if path.suffix.lower() == ".conllu":
        raise ValueError(
            f"{name} is CoNLL-U. Use spaCy's converter: python -m spacy convert"
        )
    stream: Any = io.BufferedReader(io.BytesIO(data))
    if path.suffix.lower() == ".parquet":
        return read_parquet(stream, name).rows
    lines = list(read_lines(stream, name, encoding))
    if path.suffix.lower() in (".bio", ".conll", ".iob") and is_bio(lines):
        return _read_tagged(lines, name)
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
    if is_bio(lines):
        return _read_tagged(lines, name)
    if not opening:
        return iter(())
    if (gold := path.with_stem(f"{path.stem}_gold")).is_file():
        return _join(
            read_delimited(iter(lines), name, delimiter, "ID")[1], gold, encoding
        )
    raise _no_layout(name, first_cells(lines))


def _read_tagged(lines: Sequence[str], name: str) -> Iterator[Row]:
    for x in read_bio(lines, name):
        cells = {"text": " ".join(x.words), "label": x.intent}
        yield Row(x.place, cells, tagged=x)


def _join(rows: Iterator[Row], gold: Path, encoding: str | None) -> Iterator[Row]:
    """Add labels from a gold file by ID, as SemEval-2022 has dev_gold.csv for dev.csv."""
    logging.getLogger(__name__).warning("The labels are taken from %s, by ID.", gold)
    with Source(gold, "ID", encoding=encoding).open() as table:
        labels = {x.values[require_column(x, "ID")]: x.values for x in table.rows}
    for row in rows:
        if (key := row.values[require_column(row, "ID")]) not in labels:
            raise ValueError(f"{row.place}: {gold} has no row with the ID {key!r:.40}.")
        yield row._replace(values=labels[key] | row.values)


def _no_layout(name: str, columns: Sequence[str]) -> ValueError:
    return ValueError(
        f"{name}: cannot find the text and the label among its columns ({show_columns(columns)}). "
        "Name them with --column and --label-column."
    )


def read_groups(examples: Sequence[LabelledRow], column: str) -> list[str]:
    """Read each example's group, such as its event or source. Empty cells are one group."""
    groups = []
    for example in examples:
        values = example.row.values
        if (name := match_column(values, column)) is None:
            raise ValueError(
                f"{example.row.place}: there is no column '{column}' for --group-column "
                f"(found: {show_columns(list(values))})."
            )
        groups.append(clean_label(values[name]))
    return groups
