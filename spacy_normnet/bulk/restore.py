"""Undoing `normalize`, row for row."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..files import open_output
from ..formats.rows import Row, Verbatim, match_column, progress, require_column
from ..formats.spreadsheet import guard, unguard
from ..formats.tables import Source, output_format, write_rows
from ..slots import SlotMap
from .columns import ADDED_COLUMNS


def restore_file(source: Source, output: Path | None, column: str | None) -> None:
    """Write each row with its text restored, and without the added columns.

    column (str | None): Fill the slots of this column instead, and keep all others.
    """
    if source.path.is_dir():
        raise ValueError(f"'{source.path}' is a folder. Restore its files one by one.")
    columns: dict[str, None] = {}
    total = None
    if source.is_file:
        total = 0
        with source.open() as table:
            for row in table.rows:
                columns.update(dict.fromkeys(_restore(row, column).values))
                total += 1
    with source.open() as table, open_output(output) as stream, progress(total) as bar:

        def restored() -> Iterator[Row]:
            for row in table.rows:
                yield _restore(row, column)
                bar.update()

        rows = restored()
        first = list(islice(rows, 1))
        if first:
            columns.update(dict.fromkeys(first[0].values))
        else:
            added = set(chain(*ADDED_COLUMNS)) if column is None else set()
            columns = {name: None for name in table.columns or [] if name not in added}
        kind = output_format(output, table.format)
        write_rows(chain(first, rows), stream, kind, list(columns), table.schema)


def _restore(row: Row, column: str | None) -> Row:
    if row.doc is not None and column is None:
        return row  # A doc's own text is never changed.
    values = dict(row.values)
    if column is not None:
        name = require_column(row, column)
        _fill(values, name, values[name], _read_slots(row, "slots")[0], row.place)
        return row._replace(values=values)
    for i, (text_column, slots_column) in enumerate(ADDED_COLUMNS):
        if i > 0 and match_column(row.values, slots_column) is None:
            break
        slots, target = _read_slots(row, slots_column)
        del values[require_column(row, slots_column)]
        text = values.pop(require_column(row, text_column))
        target = target or ("text", "pair")[i]
        own = match_column(values, target) or match_column(values, guard(target))
        _fill(values, own or target, text, slots, row.place)
    return row._replace(values=values)


def _fill(
    values: dict[str, Any], column: str, text: Any, slots: SlotMap, place: str
) -> None:
    if not isinstance(text, str | None):
        raise ValueError(
            f"{place}: the text to restore must be a string, not {text!r:.40}."
        )
    if text is not None:
        text = slots.restore(unguard(text) if isinstance(text, Verbatim) else text)
    if column not in values or values[column] != text:
        values[column] = text


def _read_slots(row: Row, name: str) -> tuple[SlotMap, str | None]:
    """Read a row's SlotMap, and the name of the column that its text came from."""
    column = match_column(row.values, name)
    if column is None:
        raise ValueError(
            f"{row.place}: there is no column '{name}'. `restore` reads what "
            "`spacy-normnet normalize` wrote."
        )
    data = row.values[column]
    try:
        data = json.loads(data) if isinstance(data, str) else data
        return SlotMap.from_json(data), data.get("column")
    except ValueError as error:
        raise ValueError(f"{row.place}: cannot read '{column}'. {error}") from None
