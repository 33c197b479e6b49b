"""CSV and TSV as spreadsheets and corpora write them, and the guard against formulas."""

import codecs
import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

from .headers import Header
from .jsonl import to_text
from .rows import Row, Verbatim, fold

logger = logging.getLogger(__name__)

# Apostrophes count too, so that adding one can always be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# The columns that commands add. In these, an apostrophe is known to be a guard.
_GUARDED = {"normalized_text", "normalized_pair", "standard_text", "standard_pair"}
_QUOTING_SAMPLE = 1000
_CSV_FIELD = re.compile(r'[^"]*|"(?:[^"]|"")*+"')


class Dialect(NamedTuple):
    """How a CSV or TSV file was saved. Excel needs the BOM, and often the semicolon."""

    format: str
    delimiter: str
    has_bom: bool


def guard(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def note_guards(values: Mapping[str, Any]) -> dict[str, list[str]]:
    """List the columns like formulas: "bare" if from CSV, where they stay so, else "guarded"."""
    notes: dict[str, list[str]] = {}
    for column, cell in values.items():
        if signed := [
            x for x in (cell, column) if isinstance(x, str) and _FORMULA.match(x)
        ]:
            key = "bare" if isinstance(signed[0], Verbatim) else "guarded"
            notes.setdefault(key, []).append(str(column))
    return notes


def undo_guards(values: Mapping[str, Any], notes: Mapping[str, Any]) -> dict[str, Any]:
    """Bring a row that was written and read again back to what `note_guards` saw."""
    bare, guarded = (set(notes.get(key, ())) for key in ("bare", "guarded"))
    restored = {}
    for column, cell in values.items():
        if column in bare:
            column, cell = (
                Verbatim(column),
                Verbatim(cell) if type(cell) is str else cell,
            )
        elif isinstance(column, Verbatim) and unguard(column) in guarded:
            column = str(unguard(column))
            cell = unguard(cell) if isinstance(cell, Verbatim) else cell
        restored[column] = cell
    return restored


def read_records(
    lines: Iterator[str], name: str, header: Header
) -> Iterator[tuple[str, list[str]]]:
    """Yield the place and the cells of each record in the lines below the header."""
    done, delimiter = header.line, header.delimiter
    guarded = {i for i, cell in enumerate(header.cells) if fold(cell) in _GUARDED}

    def wrap(cells: list[str]) -> list[str]:
        pairs = enumerate(map(Verbatim, cells))
        return [unguard(cell) if i in guarded else cell for i, cell in pairs]

    options: dict[str, Any] = {"skipinitialspace": header.has_spaces, "strict": True}
    if delimiter == "\t":
        # Some TSV files quote as CSV does and some never do. The first quotes tell.
        for line in lines:
            if '"' in line:
                sample = [line, *islice(lines, _QUOTING_SAMPLE)]
                if _quotes_are_literal(sample, len(header.cells), name):
                    options["quoting"] = csv.QUOTE_NONE
                lines = chain(sample, lines)
                break
            done += 1
            yield f"{name}, line {done}", wrap(next(csv.reader([line], "excel-tab")))
    reader = csv.reader(lines, delimiter=delimiter, **options)
    first = done + 1
    seen: set[str] = set()
    try:
        for cells in reader:
            place, last = f"{name}, line {first}", done + reader.line_num
            if last > first and _holds_rows(cells, header, seen):
                raise ValueError(
                    f"{place}: a quote joins the lines up to {last} into one row, though "
                    "each looks like a whole row. Write a stray quote twice, within quotes: "
                    '"a 2"" pipe". If the lines are one text, save the file as .xlsx or .jsonl.'
                )
            if len(seen) < _QUOTING_SAMPLE:
                seen.update(filter(None, cells))
            yield place, wrap(cells)
            first = last + 1
    except csv.Error as error:
        raise ValueError(
            f"{name}, line {first}: the quotes in this row do not pair up ({error}). "
            'Inside a quoted text, write each quote twice: "a ""quoted"" word".'
        ) from None


def _holds_rows(cells: Sequence[str], header: Header, seen: set[str]) -> bool:
    """Check whether a record of several lines is rows that two stray quotes have joined.

    seen (set[str]): Cells of earlier rows.
    """
    delimiter = header.delimiter
    joined = delimiter.join(cells)
    if not header.has_spaces:
        joined = joined.replace(f"{delimiter} ", " ")  # As in prose.
    rows = [line.split(delimiter) for line in re.split("[\r\n]+", joined) if line]
    if len(cells) < 2 or sum(len(x) == len(cells) for x in rows) < 0.8 * len(rows):
        return False
    # Two lines may fit by chance, so a cell that the quotes hide must be a known one.
    hidden = Counter(chain(*rows)) - Counter(cells)
    return len(rows) > 2 or not (seen | set(cells)).isdisjoint(filter(None, hidden))


def _quotes_are_literal(sample: Sequence[str], width: int, name: str) -> bool:
    rows = [line.rstrip("\r\n").split("\t") for line in sample if line.strip()]
    if any(len(x) != width for x in rows) or all(
        map(_CSV_FIELD.fullmatch, chain(*rows))
    ):
        return False
    try:
        records = csv.reader(sample, "excel-tab", strict=True)
        if sum(1 for cells in records if "".join(cells).strip()) < len(rows):
            logger.warning(
                "%s: each line is a whole row, so quotes are read as part of the text. If "
                "they enclose texts of several lines, save the file as CSV.",
                name,
            )
    except csv.Error:
        pass
    return True


def write_delimited(
    rows: Iterable[Row], stream: BinaryIO, columns: Sequence[str], dialect: Dialect
) -> None:
    text = codecs.getwriter("utf-8")(stream, "backslashreplace")
    text.write("\ufeff" * dialect.has_bom)
    records = ([row.values.get(column) for column in columns] for row in rows)
    csv.writer(text, delimiter=dialect.delimiter).writerows(
        map(_to_cell, cells) for cells in chain([columns] if columns else [], records)
    )


def _to_cell(value: Any) -> str:
    is_bare = isinstance(value, Verbatim | Decimal | int | float)
    return to_text(value) if is_bare else guard(to_text(value))
