"""Parquet, through the optional pyarrow."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO

from ..system.extras import require
from ..system.streams import reading
from .jsonl import to_text
from .rows import Row, Table

_GROUP_ROWS = 4096


class _ArrowCell(str):
    """A value that Python has no type for: its text, with the value itself for Parquet."""

    scalar: Any


def read_parquet(stream: BinaryIO, name: str) -> Table:
    parquet = require("pyarrow.parquet", "Parquet", "parquet")
    with reading(name, Exception):
        file = parquet.ParquetFile(stream)
    names = file.schema_arrow.names

    def rows() -> Iterator[Row]:
        batches = file.iter_batches(_GROUP_ROWS)
        records = (zip(*map(_to_python, x.columns), strict=True) for x in batches)
        with reading(name, Exception):
            for number, cells in enumerate(chain.from_iterable(records), 1):
                yield Row(f"{name}, row {number}", dict(zip(names, cells, strict=True)))

    return Table("parquet", names, rows(), file.schema_arrow, is_whole=True)


def _to_python(column: Any) -> Iterator[Any]:
    if "[ns" not in str(column.type):  # Python's times end at microseconds.
        yield from column.to_pylist()
        return
    for i, scalar in enumerate(column):
        if column.type.num_fields:
            cell = _ArrowCell(column[i : i + 1].to_string(container_window=2**30))
        else:
            cell = _ArrowCell(scalar.cast("string").as_py())
        cell.scalar = scalar
        yield cell if scalar.is_valid else None


def write_parquet(
    rows: Iterator[Row], stream: BinaryIO, columns: Sequence[str], source_schema: Any
) -> None:
    """Write rows as Parquet. Columns of a Parquet input keep their types.

    Others hold strings or JSON, since a stream's first rows cannot tell the later types.
    """
    parquet = require("pyarrow.parquet", "Parquet", "parquet")
    arrow = require("pyarrow", "Parquet", "parquet")
    typed = {field.name: field for field in source_schema or []}
    fields = [typed.get(x, arrow.field(x, arrow.string())) for x in columns]
    schema = arrow.schema(fields, source_schema and source_schema.metadata)

    def to_cell(value: Any, column: str) -> Any:
        if value is None or column in typed:
            return getattr(value, "scalar", value)
        return to_text(value).encode("utf-8", "backslashreplace")

    with parquet.ParquetWriter(stream, schema) as writer:
        while group := list(islice(rows, _GROUP_ROWS)):
            cells = {x: [to_cell(y.values.get(x), x) for y in group] for x in columns}
            writer.write_table(arrow.table(cells, schema))
