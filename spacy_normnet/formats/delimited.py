"""Reading CSV and TSV as spreadsheets and corpora write them."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from .lines import MAX_LINE
from .rows import Row, Verbatim, fold, match_column, missing_column

logger = logging.getLogger(__name__)

_DELIMITERS = ",;\t|"
HEADER_WITHIN = 20
_QUOTING_SAMPLE = 1000
_BETWEEN_FIELDS = rf'[{_DELIMITERS}] ?(?=[^"]*(?:"[^"]*"[^"]*)*$)'
_CSV_FIELD = re.compile(r'[^"]*|"(?:[^"]|"")*+"')


class Header(NamedTuple):
    """A table's header row, which spans the lines `first_line` to `line`, counted from 1."""

    first_line: int
    line: int
    cells: list[str]
    delimiter: str
    has_spaces: bool


def read_delimited(
    lines: Iterator[str], name: str, delimiter: str, column: str
) -> tuple[list[str], Iterator[Row]]:
    """Read the header now, and the rows on demand.

    delimiter (str): The one to try first.
    column (str): A column that the header must have; that is how it is found.
    """
    top = list(islice(lines, HEADER_WITHIN))
    if not "".join(top).strip():
        raise ValueError(f"{name} is empty: it has no header row.")
    header = find_header(top, delimiter, column)
    if header is None:
        raise _no_header(top, name, column)
    if any(line.strip() for line in top[: header.first_line - 1]):
        logger.warning(
            "%s: the header is on line %d; the lines above it are left out.",
            name,
            header.first_line,
        )
    columns = _name_columns(header.cells, f"{name}, line {header.line}")
    return columns, _read_rows(chain(top[header.line :], lines), name, header, columns)


def find_header(top: Sequence[str], delimiter: str, column: str) -> Header | None:
    csv.field_size_limit(MAX_LINE)
    for i, line, end in _header_candidates(top):
        for candidate in delimiter + _DELIMITERS:
            cells = _split(line, candidate)
            if match_column(cells, column) is None:
                continue
            # Titles are narrower than the table; rows as wide as this one are data.
            if len(cells) > 1 and any(
                _filled(x, candidate) >= len(cells) for x in top[:i]
            ):
                return None
            has_spaces = (
                len(cells) > 1 and line.count(f"{candidate} ") >= len(cells) - 1
            )
            return Header(i + 1, end, cells, candidate, has_spaces)
    return None


def _header_candidates(top: Sequence[str]) -> Iterator[tuple[int, str, int]]:
    """Yield each line's index, its text, and its end. A wrapped heading spans lines."""
    for i, line in enumerate(top):
        if line.count('"') % 2:
            for end in range(i + 2, len(top) + 1):
                if (joined := "".join(top[i:end])).count('"') % 2 == 0:
                    if all(
                        map(
                            _CSV_FIELD.fullmatch,
                            re.split(_BETWEEN_FIELDS, joined.strip()),
                        )
                    ):
                        yield i, joined, end
                    break
        yield i, line, i + 1


def _no_header(top: Sequence[str], name: str, column: str) -> ValueError:
    error = missing_column(name, column, first_cells(top))
    for number, line in enumerate(top, 1):
        if has_header(line, column):
            return ValueError(
                f"{error} If line {number} is the header, remove the lines above it: they "
                "are as wide as the table, and so pass for a part of it."
            )
    return error


def first_cells(lines: Iterable[str]) -> list[str]:
    """Guess the header of a table in which the wanted column was not found."""
    first = next(line for line in lines if line.strip())
    return max((_split(first, d) for d in _DELIMITERS), key=len)


def _split(line: str, delimiter: str) -> list[str]:
    lines = line.splitlines(keepends=True) if "\n" in line[:-1] else [line]
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [])


def _filled(line: str, delimiter: str) -> int:
    return sum(1 for cell in _split(line, delimiter) if cell.strip())


def _name_columns(cells: Sequence[str], place: str) -> list[str]:
    columns: list[str] = []
    for i, cell in enumerate(cells, 1):
        column = cell.strip()
        if column and column in columns:
            raise ValueError(f"{place}: two columns are named '{column}'. Rename one.")
        columns.append(Verbatim(f"column {i}" if column in columns else column))
    return columns


def _read_rows(
    lines: Iterator[str], name: str, header: Header, columns: list[str]
) -> Iterator[Row]:
    width = len(columns)
    skipped = 0
    blank: list[Row] = []
    for number, cells in _read_records(lines, name, header):
        place = f"{name}, line {number}"
        is_blank = not "".join(cells).strip()
        if width == 1 and not cells:
            # With one column, a blank line is an empty cell, unless it ends the file.
            blank.append(Row(place, {columns[0]: Verbatim()}))
        elif width > 1 and is_blank:
            skipped += len(cells) > 1
        elif (
            len(cells) < width
            or "".join(cells[width:]).strip()
            or len(cells) > width == 1
        ):
            raise ValueError(
                f"{place}: this row has {len(cells)} field(s), but the header has {width}. "
                f"A text that holds {header.delimiter!r} or a line break needs double "
                "quotes around it."
            )
        else:
            yield from blank
            blank.clear()
            yield Row(place, dict(zip(columns, map(Verbatim, cells), strict=False)))
    if skipped:
        logger.warning(
            "%s: %d row(s) with only empty cells are left out.", name, skipped
        )


def _read_records(
    lines: Iterator[str], name: str, header: Header
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each record's first line, and its cells."""
    done = header.line
    quoting: int = csv.QUOTE_MINIMAL
    if header.delimiter == "\t":
        # Some TSV files quote as CSV does and some never do. The first quotes tell.
        for line in lines:
            if '"' in line:
                sample = [line, *islice(lines, _QUOTING_SAMPLE)]
                if _quotes_are_literal(sample, len(header.cells), name):
                    quoting = csv.QUOTE_NONE
                lines = chain(sample, lines)
                break
            done += 1
            yield done, next(csv.reader([line], delimiter="\t"), [])
    reader = csv.reader(
        lines,
        delimiter=header.delimiter,
        quoting=quoting,  # type: ignore[arg-type]
        skipinitialspace=header.has_spaces,
        strict=True,
    )
    number = done + 1
    try:
        for cells in reader:
            yield number, cells
            number = done + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{name}, line {number}: the quotes in this row do not pair up ({error}). "
            'Inside a quoted text, write each quote twice: "a ""quoted"" word".'
        ) from None


def _quotes_are_literal(sample: Sequence[str], width: int, name: str) -> bool:
    rows = [line.rstrip("\r\n").split("\t") for line in sample if line.strip()]
    if any(len(row) != width for row in rows):
        return False
    if all(_CSV_FIELD.fullmatch(cell) for row in rows for cell in row):
        return False
    try:
        records = csv.reader(sample, delimiter="\t", strict=True)
        joins_lines = sum(1 for cells in records if "".join(cells).strip()) < len(rows)
    except csv.Error:
        return True
    if joins_lines:
        logger.warning(
            "%s: each line is a whole row, so quotes are read as part of the text. If "
            "they enclose texts of several lines, save the file as CSV.",
            name,
        )
    return True


def has_header(line: str, column: str) -> bool:
    """Check whether a line of unknown format looks like a header of several columns."""
    candidates: Iterable[list[str]] = (_split(line, d) for d in _DELIMITERS)
    return any(
        len(cells) > 1 and fold(column) in map(fold, cells) for cells in candidates
    )
