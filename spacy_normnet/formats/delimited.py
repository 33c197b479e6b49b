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
_MOST_STRAY_PAIRS = 2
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
    first, quotes = done + 1, _StrayQuotes(name, header)
    try:
        for cells in reader:
            last = done + reader.line_num
            quotes.check(cells, first, last)
            yield f"{name}, line {first}", wrap(cells)
            first = last + 1
    except csv.Error as error:
        raise ValueError(
            f"{name}, line {first}: the quotes in this row do not pair up ({error}). "
            'Inside a quoted text, write each quote twice: "a ""quoted"" word".'
        ) from None
    quotes.finish()


class _StrayQuotes:
    """Tells rows that two stray quotes have joined from cells with line breaks."""

    def __init__(self, name: str, header: Header) -> None:
        self._name, self._header = name, header
        self._seen: set[str] = set()
        # With one column, any line passes for a row, so the rest of the file must tell.
        self._doubts: list[tuple[int, int]] = []
        self._quotes_well = False

    def check(self, cells: Sequence[str], first: int, last: int) -> None:
        """Look at the record that stands on these lines."""
        if len(self._header.cells) == 1:
            self._check_text("".join(cells), first, last)
        elif last > first and self._holds_rows(cells):
            self._refuse(first, last)
        elif len(self._seen) < _QUOTING_SAMPLE:
            self._seen.update(filter(None, cells))

    def finish(self) -> None:
        if self._doubts and not self._quotes_well:
            self._refuse(*self._doubts[0])

    def _holds_rows(self, cells: Sequence[str]) -> bool:
        delimiter = self._header.delimiter
        joined = delimiter.join(cells)
        if not self._header.has_spaces:
            joined = joined.replace(f"{delimiter} ", " ")  # As in prose.
        rows = [line.split(delimiter) for line in re.split("[\r\n]+", joined) if line]
        if len(cells) < 2 or not _are_most(len(x) == len(cells) for x in rows):
            return False
        # Two lines may fit by chance, so a cell that the quotes hide must be a known one.
        hidden = Counter(chain(*rows)) - Counter(cells)
        known = self._seen | set(cells)
        return len(rows) > 2 or not known.isdisjoint(filter(None, hidden))

    def _check_text(self, text: str, first: int, last: int) -> None:
        """Doubt a text of several lines, unless others show that its writer quotes well."""
        delimiter = self._header.delimiter
        if self._quotes_well or (last == first and delimiter not in text):
            return
        is_long = last - first > 1
        ends_in_inches = last > first and text[-1:].isdigit()
        lines = (bool(x.strip()) and delimiter not in x for x in text.splitlines())
        if (is_long or ends_in_inches) and _are_most(lines):
            self._doubts.append((first, last))
            self._quotes_well = len(self._doubts) > _MOST_STRAY_PAIRS
        else:
            self._quotes_well = True

    def _refuse(self, first: int, last: int) -> None:
        raise ValueError(
            f"{self._name}, line {first}: a quote joins the lines up to {last} into one row, "
            "though each looks like a whole row. Write a stray quote twice, within quotes: "
            '"a 2"" pipe". If the lines are one text, save the file as .xlsx or .jsonl.'
        )


def _are_most(flags: Iterable[bool]) -> bool:
    counts = Counter(flags)
    return counts[True] >= 4 * counts[False]


def _quotes_are_literal(sample: Sequence[str], width: int, name: str) -> bool:
    rows = [line.rstrip("\r\n").split("\t") for line in sample if line.strip()]
    if any(len(x) != width for x in rows) or all(
        map(_CSV_FIELD.fullmatch, chain(*rows))
    ):
        return False
    try:
        records = csv.reader(sample, "excel-tab", strict=True)
        if sum(1 for cells in records if "".join(cells).strip()) < len(rows):
            if width == 1:
                return False  # Any line is a whole row, so that tells nothing.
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
