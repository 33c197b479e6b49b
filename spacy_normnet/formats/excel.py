"""Excel workbooks, through the optional openpyxl."""

import datetime
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO
from zipfile import ZipFile

from ..system.extras import require
from ..system.streams import check_unpacked_size, reading
from .headers import HEADER_WITHIN, Wanted, choose_header, find_header, make_table
from .jsonl import to_text
from .rows import Row, Table, fold

_MAX_ROWS, _MAX_COLUMNS, _MAX_CELL = 1_048_576, 16_384, 32_767
# What the format spells as _x000D_, since XML would refuse or change it.
_UNSAFE = re.compile(
    "[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
)


def read_excel(
    stream: BinaryIO, name: str, wanted: Wanted, texts: Iterable[str]
) -> Table:
    """Read the first sheet that has the wanted columns. Those in `texts` become strings."""
    openpyxl = require("openpyxl", "Excel", "excel")
    with reading(name, Exception):
        size = sum(part.file_size for part in ZipFile(stream).infolist())
    check_unpacked_size(size, name)
    with reading(name, Exception):
        sheets = openpyxl.load_workbook(
            stream, read_only=True, data_only=True
        ).worksheets
        sheet = sheets[0]
    sheet = next((x for x in sheets if find_header(_top(x, name), "\t", wanted)), sheet)
    if len(sheets) > 1:
        logging.getLogger(__name__).warning("%s: only '%s' is read.", name, sheet.title)
    header = choose_header(_top(sheet, name), name, "\t", wanted)
    names = set(map(fold, texts))
    strings = {i for i, cell in enumerate(header.cells) if fold(cell) in names}

    def records() -> Iterator[tuple[str, list[Any]]]:
        for number, cells in islice(
            enumerate(_read(sheet, name), 1), header.line, None
        ):
            cells += [""] * (len(header.cells) - len(cells)) if cells else []
            cells = [to_text(x) if i in strings else x for i, x in enumerate(cells)]
            yield f"{name}, row {number}", cells

    return make_table("xlsx", name, header, records())


def _top(sheet: Any, name: str) -> list[str]:
    """Spell the first rows as lines of TSV."""
    rows = islice(_read(sheet, name), HEADER_WITHIN)
    return [
        "\t".join('"{}"'.format(str(x).replace('"', '""')) for x in y) for y in rows
    ]


def _read(sheet: Any, name: str) -> Iterator[list[Any]]:
    unescape = require("openpyxl.utils.escape", "Excel", "excel").unescape
    sheet.reset_dimensions()  # Some programs state too small a size.
    with reading(name, Exception):
        for number, row in enumerate(sheet.values):
            if number == _MAX_ROWS:
                raise ValueError(f"it has more than {_MAX_ROWS:,} rows")
            cells = [unescape(x or "") if isinstance(x, str | None) else x for x in row]
            while cells and cells[-1] == "":
                cells.pop()
            yield cells


def write_excel(rows: Iterable[Row], stream: BinaryIO, columns: Sequence[str]) -> None:
    openpyxl = require("openpyxl", "Excel", "excel")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def to_cell(value: Any, place: str, number: int) -> Any:
        if isinstance(value, int | float) and abs(value) < 1e15:
            return value
        if isinstance(value, datetime.date) and not getattr(value, "tzinfo", None):
            return value
        text = _UNSAFE.sub(lambda x: f"_x{ord(x[0]):04X}_", to_text(value))
        if len(text) > _MAX_CELL or number > _MAX_ROWS or len(columns) > _MAX_COLUMNS:
            raise ValueError(
                f"{place}: Excel holds {_MAX_CELL:,} characters in a cell, {_MAX_ROWS:,} "
                f"rows and {_MAX_COLUMNS:,} columns at most. Write .jsonl or .csv."
            )
        cell = openpyxl.cell.WriteOnlyCell(sheet, text or None)
        cell.data_type = "s"  # Never a formula.
        return cell

    header = Row("The header", {column: column for column in columns})
    try:
        for number, row in enumerate(chain([header], rows), 1):
            sheet.append(
                [to_cell(row.values.get(x), row.place, number) for x in columns]
            )
    finally:
        book.save(stream)  # Only saving removes openpyxl's temporary file.
