"""Truncate an input to a model's length, keeping the template, mask and aspect."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from ...text.edits import Range


class Part(NamedTuple):
    """A run of word pieces within an input.

    keep (Range): The pieces that must stay. The others are cut from the ends.
    """

    ids: Sequence[int]
    keep: Range = (0, 0)


def whole(ids: Sequence[int]) -> Part:
    return Part(ids, (0, len(ids)))


def find_pieces(offsets: list[Range], start: int, end: int) -> Range:
    """Find the range of word pieces that overlap a range of characters."""
    first = bisect_right(offsets, start, key=lambda offset: offset[1])
    return first, max(first, bisect_left(offsets, end, key=lambda offset: offset[0]))


def truncate(parts: Sequence[Part], most: int) -> list[list[int]]:
    """Shorten the longest parts until all together have at most `most` pieces."""
    least = [end - start for _, (start, end) in parts]
    if sum(least) > most:
        raise ValueError(
            f"The template, the label and the aspect take {sum(least)} word pieces, but "
            f"max_length is {most}. Raise it, or shorten them."
        )

    def sizes(cap: int) -> list[int]:
        return [max(n, min(len(p.ids), cap)) for p, n in zip(parts, least, strict=True)]

    cap = min(most, max(len(part.ids) for part in parts))
    while sum(sizes(cap)) > most:
        cap -= 1
    kept = []
    for (ids, (start, end)), size in zip(parts, sizes(cap), strict=True):
        first = min(max(0, (start + end - size + 1) // 2), len(ids) - size)
        kept.append(list(ids[first : first + size]))
    return kept
