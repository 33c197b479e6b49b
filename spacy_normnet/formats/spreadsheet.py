"""Writing CSV and TSV in which text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, BinaryIO

from .jsonl import to_json, to_text
from .rows import Row, Verbatim

# Apostrophes count too, so that adding one can always be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_delimited(
    rows: Iterable[Row], stream: BinaryIO, columns: Sequence[str], delimiter: str
) -> None:
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter)

    def write(cells: Iterable[Any]) -> None:
        writer.writerow(map(_to_cell, cells))
        stream.write(buffer.getvalue().encode("utf-8", "backslashreplace"))
        buffer.seek(0)
        buffer.truncate()

    if columns:
        write(columns)
    for row in rows:
        write(row.values.get(column) for column in columns)


def _to_cell(value: Any) -> str:
    if isinstance(value, Verbatim | Decimal):
        return str(value)
    if isinstance(value, dict | list | bool | int | float):
        return to_json(value)
    return "" if value is None else guard(to_text(value))
