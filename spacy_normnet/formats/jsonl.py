"""JSON Lines: one object a line."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from .rows import Row


def read_jsonl(lines: Iterable[str], name: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place = f"{name}, line {number}"
        try:
            values = json.loads(line)
            problem = "it is valid JSON, but not an object"
        except (json.JSONDecodeError, RecursionError) as error:
            values, problem = None, getattr(error, "msg", "nested too deeply")
        if not isinstance(values, dict):
            if line.lstrip().startswith("["):
                problem = "it begins a JSON array; `jq -c '.[]'` converts one"
            raise ValueError(
                f'{place}: expected one JSON object a line, such as {{"text": "..."}}, '
                f"but found {line.strip()[:40]!r} ({problem})."
            )
        yield Row(place, values)


def write_jsonl(rows: Iterable[Row], stream: BinaryIO) -> None:
    for row in rows:
        # Half of a surrogate pair has no UTF-8; its backslash escape is valid JSON.
        stream.write(to_json(row.values).encode("utf-8", "backslashreplace") + b"\n")


def to_text(value: Any) -> str:
    """Convert a value that Parquet can hold and JSON cannot: a date, a decimal, bytes."""
    return b64encode(value).decode() if isinstance(value, bytes) else str(value)


def to_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=to_text)
    # Some readers end a line at these.
    for character in "\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text
