"""What a classifier reads: a text, a pair of texts, or a text with an aspect."""

from typing import NamedTuple

from .edits import Range


class TextInput(NamedTuple):
    """What is classified: a text, alone, or with a second text, or with an aspect."""

    text: str
    pair: str | None = None
    aspect: Range | None = None
