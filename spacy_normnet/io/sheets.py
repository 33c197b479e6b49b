"""Write rows as a sheet that a person opens in a spreadsheet."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

from .delimited import Dialect, as_text
from .jsonl import to_text
from .rows import Row, Verbatim
from .tables import DELIMITERS, output_format, write_rows


def check_sheet_format(path: Path | None) -> None:
    """Refuse an output that has no room for a label beside each text."""
    if output_format(path, "") in ("text", "spacy"):
        raise ValueError(
            f"'{path}' has no room for a label. Write .csv, .xlsx or .jsonl."
        )


def render_sheet(
    rows: Sequence[Row],
    path: Path | None,
    input_format: str = "",
    schema: Any = None,
    header: Sequence[str] = (),
) -> bytes:
    """Return the content of a sheet for this path, with formulas escaped.

    input_format (str), schema (Any): Those of the table that the rows came from.
    header (Sequence[str]): The columns, if there are no rows to tell them.
    """
    kind = output_format(path, input_format)
    rows = [
        row._replace(values={_escape(key): _escape(x) for key, x in row.values.items()})
        for row in rows
    ]
    columns = list(dict.fromkeys(key for row in rows for key in row.values))
    columns = columns or list(map(_escape, header))
    dialect = schema if isinstance(schema, Dialect) else Dialect("", "", False)
    # Without a BOM, Excel reads only ASCII right.
    if kind in DELIMITERS and path and not to_text([x.values for x in rows]).isascii():
        dialect = dialect._replace(has_bom=True)
    sheet = BytesIO()
    write_rows(rows, sheet, kind, columns, dialect if kind in DELIMITERS else None)
    return sheet.getvalue()


def has_content(path: Path) -> bool:
    """Check whether a path is a file that is not empty."""
    return path.is_file() and path.stat().st_size > 0


def _escape(cell: Any) -> Any:
    """Mark a CSV input's cell for formula escaping. By default it is copied verbatim."""
    return as_text(cell) if isinstance(cell, Verbatim) else cell
