"""Opening and writing a file of any supported format."""

import io
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from .delimited import has_header, read_delimited
from .docbin import read_docbin, write_docbin
from .jsonl import read_jsonl, write_jsonl
from .lines import read_lines
from .parquet import read_parquet, write_parquet
from .plain import read_plain, write_plain
from .rows import Row, Table
from .spreadsheet import write_delimited

SUFFIXES = {
    ".txt": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".spacy": "spacy",
    ".parquet": "parquet",
}
FORMATS = tuple(dict.fromkeys(SUFFIXES.values()))
DELIMITERS = {"csv": ",", "tsv": "\t"}


@dataclass(frozen=True)
class Source:
    """A file to read.

    path (Path): "-" is standard input.
    column (str): A column that it must have.
    format, encoding (str | None): None detects them.
    """

    path: Path
    column: str
    format: str | None = None
    encoding: str | None = None

    @property
    def is_file(self) -> bool:
        """Whether it is a regular file, which can be read twice, unlike a pipe."""
        return str(self.path) != "-" and self.path.is_file()

    @contextmanager
    def open(self) -> Iterator[Table]:
        if self.format not in (None, *FORMATS):
            raise ValueError(
                f"Unknown format '{self.format}'. Use one of: {', '.join(FORMATS)}."
            )
        with ExitStack() as stack:
            if str(self.path) == "-":
                stream: Any = sys.stdin.buffer
                yield self._read(io.BufferedReader(stream), "standard input")
            else:
                yield self._read(
                    stack.enter_context(self.path.open("rb")), str(self.path)
                )

    def _read(self, stream: io.BufferedReader, name: str) -> Table:
        kind = self.format or SUFFIXES.get(self.path.suffix.lower())
        if kind == "spacy":
            return Table(kind, None, read_docbin(stream, name))
        if kind == "parquet":
            return read_parquet(stream, name)
        lines = read_lines(stream, name, self.encoding)
        if kind is None:
            top = list(islice(lines, 1))
            kind, lines = self._guess_format("".join(top)), chain(top, lines)
        if kind == "jsonl":
            return Table(kind, None, read_jsonl(lines, name))
        if kind == "text":
            return Table(kind, ["text"], read_plain(lines, name))
        return Table(kind, *read_delimited(lines, name, DELIMITERS[kind], self.column))

    def _guess_format(self, line: str) -> str:
        try:
            if isinstance(json.loads(line), dict):
                return "jsonl"
        except (json.JSONDecodeError, RecursionError):
            if line.startswith('{"'):
                return "jsonl"  # Broken, but that is for the JSONL reader to say.
        if has_header(line, self.column):
            return "tsv" if "\t" in line else "csv"
        return "text"


def output_format(path: Path | None, input_format: str) -> str:
    """Choose the format by suffix. Standard output gets the input's CSV or TSV, else JSONL."""
    if path is None:
        return input_format if input_format in DELIMITERS else "jsonl"
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(
            f"Cannot tell which format to write from the name '{path}'. End it in one "
            f"of: {', '.join(SUFFIXES)}."
        )
    return SUFFIXES[path.suffix.lower()]


def write_rows(
    rows: Iterable[Row],
    stream: BinaryIO,
    kind: str,
    columns: Sequence[str],
    schema: Any,
) -> None:
    """Write rows in a format, in UTF-8 whatever the locale.

    columns (Sequence[str]): For formats with a header.
    schema (Any): The input's, if it was Parquet.
    """
    if kind in DELIMITERS:
        write_delimited(_fitting(rows, columns), stream, columns, DELIMITERS[kind])
    elif kind == "parquet":
        write_parquet(_fitting(rows, columns), stream, columns, schema)
    else:
        {"jsonl": write_jsonl, "spacy": write_docbin, "text": write_plain}[kind](
            rows, stream
        )


def _fitting(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[Row]:
    known = set(columns)
    for row in rows:
        if extra := row.values.keys() - known:
            raise ValueError(
                f"{row.place}: the key '{min(extra)}' is not in the first rows, so the "
                "header lacks it. Write .jsonl, or give the input as a file."
            )
        yield row
