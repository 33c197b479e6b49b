"""Plain text: one text a line."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from .rows import Row


def read_plain(lines: Iterable[str], name: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        yield Row(f"{name}, line {number}", {"text": line.rstrip("\r\n")})


def write_plain(rows: Iterable[Row], stream: BinaryIO) -> None:
    for row in rows:
        if len(row.values) != 1:
            raise ValueError(
                f"Plain text holds one column, but the output has these: "
                f"{', '.join(row.values)}. Write .jsonl, .csv or .tsv instead."
            )
        (value,) = row.values.values()
        text = value or ""
        if "\n" in text or "\r" in text:
            raise ValueError(
                f"{row.place}: the text has a line break, so plain text would split "
                "the row. Write .jsonl, .csv or .tsv instead."
            )
        stream.write(f"{text}\n".encode())
