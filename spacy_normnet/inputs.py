"""The input of a classifier, as plain data."""

from typing import NamedTuple

from .edits import Range


class TextInput(NamedTuple):
    """A text to classify, with an optional second text or aspect."""

    text: str
    pair: str | None = None
    aspect: Range | None = None
