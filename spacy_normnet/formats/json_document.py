"""A JSON file that holds all its rows in one array, or in one object by key."""

import json
from typing import Any

from .rows import Row


def read_json_document(content: str, name: str) -> list[Row] | None:
    """Read the rows of a JSON document, or return None if it is JSON Lines."""
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return None
        raise ValueError(f"{name} is not valid JSON: {error}.") from None
    except (KeyError, RecursionError) as error:
        raise ValueError(f"{name} cannot be read: {error.args[0]}.") from None
    if isinstance(document, list):
        rows = [Row(f"{name}, item {i}", x) for i, x in enumerate(document, 1)]
    elif isinstance(document, dict) and isinstance(
        next(iter(document.values()), 0), dict
    ):
        rows = [Row(f"{name}, key '{key}'", x) for key, x in document.items()]
    else:
        return None
    for row in rows:
        if not isinstance(row.values, dict):
            raise ValueError(
                f"{row.place}: expected an object, but found {row.values!r:.40}."
            )
    return rows


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a dict, refusing repeated keys, of which `json` would keep only the last."""
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise KeyError(f"the key '{key}' comes twice in one object")
        values[key] = value
    return values
