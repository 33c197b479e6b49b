"""Apply edits to a text, and map character offsets between the two versions."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

# The characters from a start to an end, and what replaces them.
Edit = tuple[int, int, str]
# An edit's start and end in one text, then in the other.
EditRanges = tuple[int, int, int, int]

Range = tuple[int, int]


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits, which must be in order and must not overlap."""
    parts = []
    done = 0
    for start, end, replacement in edits:
        parts += [text[done:start], replacement]
        done = end
    return "".join(parts) + text[done:]


def place_edits(edits: Iterable[Edit]) -> list[EditRanges]:
    places, shift = [], 0
    for start, end, new in edits:
        places.append((start, end, start + shift, start + shift + len(new)))
        shift += len(new) - (end - start)
    return places


def reverse(places: Iterable[EditRanges]) -> list[EditRanges]:
    return [(c, d, a, b) for a, b, c, d in places]


def map_span(start: int, end: int, edits: Sequence[EditRanges]) -> tuple[int, int]:
    if not 0 <= start <= end:
        raise ValueError(
            f"Expected offsets with 0 <= start <= end, got {start} and {end}."
        )
    new_start, new_end = start, end
    if i := bisect_right(edits, start, key=lambda edit: edit[0]):
        _, source_end, target_start, target_end = edits[i - 1]
        new_start = (
            target_start if start < source_end else target_end + start - source_end
        )
    if i := bisect_left(edits, end, key=lambda edit: edit[0]):
        _, source_end, _, target_end = edits[i - 1]
        new_end = target_end + max(0, end - source_end)
    return new_start, new_end


class StandardOffsets:
    """Maps offsets between a text and its standard form; the constructor is internal.

    A span that holds part of a replaced word grows to all of its replacement.
    """

    def __init__(self, places: Sequence[EditRanges]) -> None:
        self._forth, self._back = places, reverse(places)

    def to_standard(self, start: int, end: int) -> tuple[int, int]:
        """Map character offsets from `doc.text` to `doc._.standard_text`."""
        return map_span(start, end, self._forth)

    def to_original(self, start: int, end: int) -> tuple[int, int]:
        """Map character offsets from `doc._.standard_text` to `doc.text`."""
        return map_span(start, end, self._back)


class StandardText:
    """A text after lexnorm's edits, which must be in order and must not overlap."""

    def __init__(self, original: str, edits: Sequence[Edit]) -> None:
        self.edits = edits
        self.text = splice(original, edits)
        self.offsets = StandardOffsets(place_edits(edits))

    def form(self, start: int, end: int) -> str:
        """Get a range's standard form. Of merged words, only the first has one."""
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
    """Turn words' standard forms into edits of the text.

    An empty form joins its word to the one before; one at the start is dropped.
    """
    edits: list[Edit] = []
    for (start, end), form in zip(ranges, forms, strict=True):
        if form or not edits:
            edits.append((start, end, form))
        else:
            edits[-1] = (edits[-1][0], end, edits[-1][2])
    return (edit for edit in edits if text[edit[0] : edit[1]] != edit[2])
