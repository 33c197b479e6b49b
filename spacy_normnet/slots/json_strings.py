"""Find the JSON that stands in a text, such as a model's answer."""

import json
import re
from collections.abc import Iterator

_START = re.compile(r'\{\s*"|\[\s*["{\[]')
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
# An error this near to the end of a window may come from the cut, as in "fals".
_MARGIN = 16


def find_json_strings(text: str) -> Iterator[re.Match[str]]:
    """Find the string literals of the JSON objects and arrays in a text."""
    done = 0
    while opening := _START.search(text, done):
        start = opening.start()
        try:
            value, done = _decode(text, start)
        except (RecursionError, ValueError):
            return  # Python cannot read JSON this deep, or a number this long.
        if value is not None and not _is_aside(value, text, start):
            yield from _STRING.finditer(text, start, done)


def _decode(text: str, start: int) -> tuple[object, int]:
    """Give the JSON value at an offset and its end, or None and where it fails."""
    # An error counts all lines before it, so on the whole text many would be quadratic.
    size = 256
    while True:
        try:
            value, length = json.JSONDecoder().raw_decode(text[start : start + size])
        except json.JSONDecodeError as error:
            is_cut = error.pos > size - _MARGIN or error.msg.startswith("Unterminated")
            if not is_cut or start + size >= len(text):
                return None, start + max(error.pos, 1)
            size *= 2
        else:
            return value, start + length


def _is_aside(value: object, text: str, start: int) -> bool:
    """Check for one quoted phrase in brackets amid prose, as in: our host ["A"] left."""
    if not (isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)):
        return False
    before = text[max(0, start - _MARGIN) : start].rstrip(" \t")
    return bool(before) and not before.endswith((":", "`", "\n"))
