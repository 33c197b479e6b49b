"""A text with its words in their standard forms, and offsets between the two."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from .edits import Edit, Place, map_span, place_edits, reverse, splice


class StandardOffsets:
    """What `Doc._.standard_offsets` gives; the constructor is internal.

    A span that holds part of a replaced word grows to all of its replacement.
    """

    def __init__(self, places: Sequence[Place]) -> None:
        self._forth, self._back = places, reverse(places)

    def to_standard(self, start: int, end: int) -> tuple[int, int]:
        """Map character offsets from `doc.text` to `doc._.standard_text`."""
        return map_span(start, end, self._forth)

    def to_original(self, start: int, end: int) -> tuple[int, int]:
        """Map character offsets from `doc._.standard_text` to `doc.text`."""
        return map_span(start, end, self._back)


class StandardText:
    """edits (Sequence[Edit]): In order, and without overlap."""

    def __init__(self, original: str, edits: Sequence[Edit]) -> None:
        self.edits = edits
        self.text = splice(original, edits)
        self.offsets = StandardOffsets(place_edits(edits))

    def form(self, start: int, end: int) -> str:
        """Of the words that one form replaces, the first has it and the others none."""
        i = bisect_left(self.edits, start, key=lambda edit: edit[0])
        if i and start < self.edits[i - 1][1]:
            start = self.edits[i - 1][1]
            if start >= end:
                return ""
        form = self.text[slice(*self.offsets.to_standard(start, end))]
        return form.strip(" ") or form


def to_edits(
    ranges: Iterable[tuple[int, int]], forms: Iterable[str], text: str
) -> Iterator[Edit]:
    """An empty form joins its word to the one before; one at the start is dropped."""
    edits: list[Edit] = []
    for (start, end), form in zip(ranges, forms, strict=True):
        if form or not edits:
            edits.append((start, end, form))
        else:
            edits[-1] = (edits[-1][0], end, edits[-1][2])
    return (edit for edit in edits if text[edit[0] : edit[1]] != edit[2])
