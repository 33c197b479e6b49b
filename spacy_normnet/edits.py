"""Replacing parts of a text, and mapping offsets across the change."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

# The characters from a start to an end, and what replaces them.
Edit = tuple[int, int, str]
# An edit's start and end in one text, then in the other.
Place = tuple[int, int, int, int]


def splice(text: str, edits: Iterable[Edit]) -> str:
    """edits (Iterable[Edit]): In order, and without overlap."""
    parts = []
    done = 0
    for start, end, replacement in edits:
        parts += [text[done:start], replacement]
        done = end
    return "".join(parts) + text[done:]


def place_edits(edits: Iterable[Edit]) -> list[Place]:
    places, shift = [], 0
    for start, end, new in edits:
        places.append((start, end, start + shift, start + shift + len(new)))
        shift += len(new) - (end - start)
    return places


def reverse(places: Iterable[Place]) -> list[Place]:
    return [(c, d, a, b) for a, b, c, d in places]


def map_span(start: int, end: int, edits: Sequence[Place]) -> tuple[int, int]:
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
