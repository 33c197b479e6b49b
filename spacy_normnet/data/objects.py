"""Rows held in Python: dicts, a pandas DataFrame or a `datasets.Dataset`."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..formats.rows import Row


def read_objects(data: Any) -> Iterator[Row]:
    """Yield rows of plain values. The numbers of a ClassLabel become its names."""
    names = {}
    if hasattr(type(data), "itertuples"):
        data = data.to_dict("records")
    elif hasattr(type(data), "features"):
        classes = {
            x: y for x, y in (data.features or {}).items() if hasattr(y, "int2str")
        }
        names = {x: dict(enumerate(y.names)) for x, y in classes.items()}
        data = data.with_format(None)
    for number, item in enumerate(data, 1):
        if not isinstance(item, Mapping):
            raise TypeError(
                f"Row {number} is {item!r:.40}. Give dicts with a 'text' and a 'label', "
                "a DataFrame, or one split of a Dataset."
            )
        values = {str(column): _plain(cell) for column, cell in item.items()}
        for column in names.keys() & values.keys():
            values[column] = names[column].get(values[column])  # -1 is no label.
        yield Row(f"row {number}", values)


def _plain(cell: Any) -> Any:
    """Convert numpy's values to Python's, and pandas' missing values to None."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    is_nan = isinstance(cell, float) and cell != cell
    return None if is_nan or type(cell).__name__ in ("NAType", "NaTType") else cell
