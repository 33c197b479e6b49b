"""Rows held in Python: dicts, a pandas DataFrame or a `datasets.Dataset`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..formats.rows import Row


def read_objects(data: Any) -> Iterator[Row]:
    """Yield rows of plain values. The numbers of a ClassLabel become its names."""
    names = {}
    if hasattr(type(data), "itertuples"):
        data = data.to_dict("records")
    elif hasattr(type(data), "features"):
        for column, feature in (data.features or {}).items():
            if hasattr(classes := getattr(feature, "feature", feature), "int2str"):
                names[column] = classes.names
        data = data.with_format(None)
    for number, item in enumerate(data, 1):
        if not isinstance(item, Mapping):
            raise TypeError(
                f"Row {number} is {item!r:.40}. Give dicts with a 'text' and a 'label', "
                "a DataFrame, or one split of a Dataset."
            )
        values = {str(column): _plain(cell) for column, cell in item.items()}
        yield name_classes(Row(f"row {number}", values), names)


def name_classes(row: Row, names: Mapping[str, Sequence[str]]) -> Row:
    """Replace the numbers in the columns of a ClassLabel by their names. -1 is no label."""

    def convert(cell: Any, classes: Sequence[str]) -> Any:
        if isinstance(cell, list):
            return [convert(x, classes) for x in cell]
        return classes[cell] if cell in range(len(classes)) else None

    named = {x: convert(row.values[x], y) for x, y in names.items() if x in row.values}
    return row._replace(values=row.values | named)


def _plain(cell: Any) -> Any:
    """Convert numpy's values to Python's, and pandas' missing values to None."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    is_nan = isinstance(cell, float) and cell != cell
    return None if is_nan or type(cell).__name__ in ("NAType", "NaTType") else cell
