"""Read and write CSV and TSV, as spreadsheets and corpora save them.

A spreadsheet runs a cell that starts with "=", "+", "-" or "@" as a formula. So such a cell
is escaped with an apostrophe, unless it came unchanged from CSV or TSV. Rows can note
which of their cells were escaped, so that `restore` gives the original cells back.
"""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, islice, pairwise
from typing import Any, BinaryIO, NamedTuple

from .headers import Header
from .jsonl import to_text
from .rows import Renamed, Row, Verbatim, fold, heading_of

# Apostrophes count too, so that adding one can always be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# The columns that commands add. In these, an apostrophe is known to be an escape.
_ESCAPED = {"normalized_text", "normalized_pair", "standard_text", "standard_pair"}
_PLAIN_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_QUOTING_SAMPLE = 1000
_CSV_FIELD = re.compile(r'[^"]*|"(?:[^"]|"")*+"')


class Dialect(NamedTuple):
    """How a CSV or TSV file was saved. Excel needs the BOM, and often the semicolon."""

    format: str
    delimiter: str
    has_bom: bool


def escape_formula(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(cell: str) -> str:
    """Take off the apostrophe that `escape_formula` added, if there is one."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def note_escapes(values: Mapping[str, Any]) -> dict[str, list[str]]:
    """List the columns whose cell or heading looks like a formula.

    RETURNS (dict[str, list[str]]): Under "bare", those that came from CSV or TSV and are
        written as they are. Under "guarded", those that get an apostrophe.
    """
    notes: dict[str, list[str]] = {}
    for column, cell in values.items():
        if signed := [
            x for x in (cell, column) if isinstance(x, str) and _FORMULA.match(x)
        ]:
            key = "bare" if isinstance(signed[0], Verbatim) else "guarded"
            notes.setdefault(key, []).append(str(column))
    return notes


def undo_escapes(values: Mapping[str, Any], notes: Mapping[str, Any]) -> dict[str, Any]:
    """Bring a row that was written and read again back to what `note_escapes` saw."""
    bare, guarded = (set(notes.get(key, ())) for key in ("bare", "guarded"))
    restored = {}
    for column, cell in values.items():
        if column in bare:
            column, cell = (
                column if isinstance(column, Verbatim) else Verbatim(column),
                Verbatim(cell) if type(cell) is str else cell,
            )
        elif isinstance(column, Verbatim) and unescape_formula(column) in guarded:
            column = str(unescape_formula(column))
            cell = unescape_formula(cell) if isinstance(cell, Verbatim) else cell
        restored[column] = cell
    return restored


def read_records(
    lines: Iterator[str], name: str, header: Header
) -> Iterator[tuple[str, list[str]]]:
    """Yield the place and the cells of each record in the lines below the header."""
    done, delimiter = header.line, header.delimiter
    escaped = {i for i, cell in enumerate(header.cells) if fold(cell) in _ESCAPED}

    def wrap(cells: list[str]) -> list[str]:
        pairs = enumerate(map(Verbatim, cells))
        return [unescape_formula(cell) if i in escaped else cell for i, cell in pairs]

    options: dict[str, Any] = {"skipinitialspace": header.has_spaces, "strict": True}
    if delimiter == "\t":
        # Some TSV files quote as CSV does and some never do. The first quotes tell.
        for line in lines:
            if '"' in line:
                sample = [line, *islice(lines, _QUOTING_SAMPLE)]
                if _quotes_are_literal(sample, len(header.cells)):
                    options["quoting"] = csv.QUOTE_NONE
                lines = chain(sample, lines)
                break
            done += 1
            yield f"{name}, line {done}", wrap(next(csv.reader([line], "excel-tab")))
    quotes = _StrayQuotes(name, header)
    reader = csv.reader(quotes.watch(lines), delimiter=delimiter, **options)
    first = done + 1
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
    """Refuses rows that two stray quotes have joined into one cell.

    Such rows are valid CSV: a cell with line breaks looks the same. So each record of
    several lines is tested against the other reading, in which every line is a row.
    That reading fails if the lines end otherwise than rows do (Excel ends rows with CRLF
    and breaks cells with LF), or if they do not have the table's width.

    In a table of one column, nearly any line has that width. There, the file must show
    that such cells are usual in it. A cell may hide one row of average length for each
    cell of several lines in the file, and one more if any other cell is quoted. So a long
    run of joined rows is refused, however many other rows are quoted correctly.
    """

    def __init__(self, name: str, header: Header) -> None:
        self._name, self._header = name, header
        self._lines: list[str] = []
        self._seen: set[str] = set()
        self._multi_line_cells = 0
        self._has_quoted_row = False
        # Some programs quote every cell, the header's too, and so leave no quote stray.
        self._quotes_all = header.raw.startswith('"')
        self._rows = self._characters = 0
        # The joins, characters, first line and last line of each suspect cell.
        self._suspects: list[tuple[int, int, int, int]] = []

    def watch(self, lines: Iterable[str]) -> Iterator[str]:
        """Pass the lines on to the CSV reader, and keep those of the current record."""
        for line in lines:
            self._lines.append(line)
            yield line

    def check(self, cells: Sequence[str], first: int, last: int) -> None:
        """Test the record that was just read from these lines."""
        lines, self._lines = self._lines, []
        if last == first:
            is_quoted = lines[0].startswith('"')
            self._has_quoted_row |= is_quoted
            self._quotes_all &= is_quoted or not cells
            self._rows += 1
            self._characters += len(lines[0])
            if first < _QUOTING_SAMPLE:
                self._seen.update(map(_shape, cells))
            return
        self._multi_line_cells += 1
        row_end = _line_end(lines[-1]) or _line_end(self._header.raw)
        if row_end not in map(_line_end, lines[:-1]):
            return
        if len(self._header.cells) == 1:
            if (joins := self._count_joins(cells[0])) > self._multi_line_cells:
                self._suspects.append((joins, sum(map(len, lines)), first, last))
        elif self._holds_rows(cells):
            self._refuse(first, last)

    def finish(self) -> None:
        """Judge the cells of a single column, now that the whole file is known."""
        allowed = self._multi_line_cells + self._has_quoted_row
        mean = self._characters / self._rows if self._rows else 1
        for joins, characters, first, last in self._suspects:
            # The lines of a list or a verse are too short to be that many rows.
            if min(joins, characters / mean - 1) > allowed and not self._quotes_all:
                self._refuse(first, last)

    def _holds_rows(self, cells: Sequence[str]) -> bool:
        """Check whether four lines in five have as many fields as the record."""
        delimiter = self._header.delimiter
        joined = delimiter.join(cells)
        if not self._header.has_spaces:
            joined = joined.replace(f"{delimiter} ", " ")  # As in prose.
        rows = [line.split(delimiter) for line in re.split("[\r\n]+", joined) if line]
        if len(cells) < 2 or sum(len(x) == len(cells) for x in rows) < 0.8 * len(rows):
            return False
        # Two lines may fit by chance, so a cell that the quotes hide must be a known one.
        hidden = Counter(chain(*rows)) - Counter(cells)
        known = self._seen | set(map(_shape, cells))
        return len(rows) > 2 or any(_shape(x) in known for x in hidden if x)

    def _count_joins(self, text: str) -> int:
        """Count the line breaks between two lines that could each be a row of one cell."""
        if re.search(r'"\w', text):  # Only a CSV writer doubles the quotes in a text.
            return 0
        lines = re.split("\r\n?|\n", text)
        are_rows = (bool(x.strip()) and self._header.delimiter not in x for x in lines)
        joins = sum(map(all, pairwise(are_rows)))
        # After a digit, the closing quote may well stand for inches.
        return 2 if joins == 1 and text[-1].isdigit() else joins

    def _refuse(self, first: int, last: int) -> None:
        raise ValueError(
            f"{self._name}, line {first}: a quote joins the lines up to {last} into one row, "
            "though each looks like a whole row. Write a stray quote twice, within quotes: "
            '"a 2"" pipe". If the lines are one text, save the file as .xlsx or .jsonl.'
        )


def _line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _shape(cell: str) -> str:
    """Write each digit as 0, so that one row's ID or date matches another's."""
    return re.sub(r"\d", "0", cell)


def _quotes_are_literal(sample: Sequence[str], width: int) -> bool:
    """Check whether the lines of a TSV file are whole rows that no CSV writer has quoted."""
    rows = [line.rstrip("\r\n").split("\t") for line in sample if line.strip()]
    if any(len(x) != width for x in rows) or all(
        map(_CSV_FIELD.fullmatch, chain(*rows))
    ):
        return False
    if width > 1:
        return True
    # With one column any line is a whole row, so only a broken quotation tells.
    try:
        list(csv.reader(sample, "excel-tab", strict=True))
    except csv.Error:
        return True
    return False


def as_text(cell: str) -> str:
    """Mark a cell for formula escaping in CSV, unless it is a number or escaped already."""
    if isinstance(cell, Renamed):
        return Renamed.of(cell, as_text(cell.heading))
    is_safe = cell.startswith("'") or _PLAIN_NUMBER.fullmatch(cell)
    return Verbatim(cell) if is_safe else str(cell)


def write_delimited(
    rows: Iterable[Row], stream: BinaryIO, columns: Sequence[str], dialect: Dialect
) -> None:
    """Write a header and rows as CSV or TSV, in UTF-8."""
    text = codecs.getwriter("utf-8")(stream, "backslashreplace")
    text.write("\ufeff" * dialect.has_bom)
    headings: list[Any] = list(map(heading_of, columns))
    records = ([row.values.get(column) for column in columns] for row in rows)
    csv.writer(text, delimiter=dialect.delimiter).writerows(
        map(_to_cell, cells) for cells in chain([headings] if columns else [], records)
    )


def _to_cell(value: Any) -> str:
    is_bare = isinstance(value, Verbatim | Decimal | int | float)
    return to_text(value) if is_bare else escape_formula(to_text(value))
