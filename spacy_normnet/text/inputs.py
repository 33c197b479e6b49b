"""The input of a classifier, as plain data."""

from collections.abc import Iterable
from typing import NamedTuple

from .edits import Edit, OffsetMap, Range, place_edits, splice


class TextInput(NamedTuple):
    """A text to classify, with an optional second text or aspect."""

    text: str
    pair: str | None = None
    aspect: Range | None = None

    @property
    def second_start(self) -> int:
        """Where the pair begins in `joined`."""
        needs_space = self.text and self.pair and not self.text[-1].isspace()
        return len(self.text) + bool(needs_space)

    @property
    def joined(self) -> str:
        """The text, followed by its pair, as a Doc from `make_pair` has them."""
        return self.text.ljust(self.second_start) + (self.pair or "")

    def edit(self, edits: Iterable[Edit]) -> "TextInput":
        """Apply edits to `joined`. An aspect that overlaps an edit grows to cover it."""
        edits = sorted(edits)
        text, move = splice(self.joined, edits), OffsetMap(place_edits(edits)).to_edited
        if self.pair is None:
            return TextInput(text, aspect=self.aspect and move(*self.aspect))
        second = move(self.second_start, len(self.joined))[0]
        return TextInput(text[: move(0, len(self.text))[1]], text[second:])

    def to_plain(self) -> str | tuple[str, str] | tuple[str, int, int]:
        """Convert to what users' own functions take: a text, a pair, or a text and offsets."""
        if self.pair is not None:
            return self.text, self.pair
        return self.text if self.aspect is None else (self.text, *self.aspect)
