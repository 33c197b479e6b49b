"""Write rows for a person to label in a spreadsheet."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..formats.delimited import Dialect
from ..formats.jsonl import to_text
from ..formats.rows import Row, Verbatim, match_column
from ..formats.tables import DELIMITERS, Source, output_format, write_rows
from ..system.files import open_output
from .annotator import ADDED_COLUMNS
from .inputs import as_text
from .unlabelled import LABEL, LabelColumns


def check_sheet(path: Path | None, labels: LabelColumns) -> None:
    """Refuse an output that cannot hold a label, or that someone has begun to fill in."""
    if output_format(path, "") in ("text", "spacy"):
        raise ValueError(
            f"'{path}' has no room for a label. Write .csv, .xlsx or .jsonl."
        )
    if path is not None and path.is_file() and path.stat().st_size:
        with Source(path, None, headers=[[LABEL]]).open() as table:
            if any(map(labels.has_label, table.rows)):
                raise ValueError(
                    f"'{path}' has labels, which would be lost. Choose another output, and "
                    f"give --exclude '{path}' to leave its rows out."
                )


def clear_rows(rows: Sequence[Row], labels: LabelColumns) -> list[Row]:
    """Give rows an empty label, and drop what `predict` added, which would sway a person."""
    cleared = []
    for row in rows:
        guesses = ADDED_COLUMNS if row.values.keys() >= {*ADDED_COLUMNS[:2]} else ()
        values = {key: x for key, x in row.values.items() if key not in guesses}
        blank = [*labels.find(row), match_column(values, LABEL) or LABEL]
        cleared.append(Row(row.place, values | dict.fromkeys(blank, "")))
    return cleared


def write_sheet(
    rows: Sequence[Row], path: Path | None, input_format: str, schema: Any
) -> None:
    """Write rows so that a spreadsheet runs none of their cells, and shows all letters."""
    kind = output_format(path, input_format)
    rows = [
        row._replace(values={_guard(key): _guard(x) for key, x in row.values.items()})
        for row in rows
    ]
    columns = list(dict.fromkeys(key for row in rows for key in row.values))
    dialect = schema if isinstance(schema, Dialect) else Dialect("", "", False)
    # Without a BOM, Excel reads only ASCII right.
    if kind in DELIMITERS and path and not to_text([x.values for x in rows]).isascii():
        dialect = dialect._replace(has_bom=True)
    with open_output(path) as stream:
        write_rows(rows, stream, kind, columns, dialect if kind in DELIMITERS else None)


def _guard(cell: Any) -> Any:
    """Treat the cells of a CSV file, which are else written back as they were, as text."""
    return as_text(cell) if isinstance(cell, Verbatim) else cell
