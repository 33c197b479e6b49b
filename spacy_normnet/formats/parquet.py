"""Parquet, through the optional pyarrow."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, BinaryIO

from ..extras import require
from .jsonl import to_json
from .rows import Row, Table

_GROUP_ROWS = 4096


def read_parquet(stream: BinaryIO, name: str) -> Table:
    arrow, parquet = _import()
    try:
        file = parquet.ParquetFile(stream)
    except (arrow.ArrowException, OSError) as error:
        raise ValueError(
            f"{name} is not a Parquet file, or it is damaged: {error}"
        ) from None

    def rows() -> Iterator[Row]:
        batches = file.iter_batches(_GROUP_ROWS)
        for number, values in enumerate((v for b in batches for v in b.to_pylist()), 1):
            yield Row(f"{name}, row {number}", values)

    return Table("parquet", file.schema_arrow.names, rows(), file.schema_arrow)


def write_parquet(
    rows: Iterable[Row], stream: BinaryIO, columns: Sequence[str], source_schema: Any
) -> None:
    """Write rows as Parquet. Columns of a Parquet input keep their types.

    Others hold strings or JSON, since a stream's first rows cannot tell the later types.

    The first rows of a stream cannot vouch for the types of the later ones.
    """
    arrow, parquet = _import()
    typed = {field.name: field for field in source_schema or []}
    schema = arrow.schema(typed.get(c, arrow.field(c, arrow.string())) for c in columns)
    if source_schema is not None:
        schema = schema.with_metadata(source_schema.metadata or {})
    remaining = iter(rows)
    with parquet.ParquetWriter(stream, schema) as writer:
        while group := list(islice(remaining, _GROUP_ROWS)):
            cells = {c: [row.values.get(c) for row in group] for c in columns}
            for column in cells.keys() - typed.keys():
                cells[column] = list(map(_to_string, cells[column]))
            writer.write_table(arrow.table(cells, schema))


def _to_string(value: Any) -> bytes | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else to_json(value)
    return text.encode("utf-8", "backslashreplace")


def _import() -> tuple[Any, Any]:
    return tuple(
        require(m, "Parquet", "parquet") for m in ("pyarrow", "pyarrow.parquet")
    )
