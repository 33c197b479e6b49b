"""Cutting a sequence of word pieces into windows that fit the model."""

from bisect import bisect_right
from collections.abc import Iterable

from .passage import Range


def cut_windows(
    length: int, size: int, sentence_starts: Iterable[int], phrases: Iterable[Range]
) -> list[Range]:
    """Cover `length` pieces with windows of at most `size`, without overlap.

    A window ends at the last sentence start that fits. A sentence longer than a
    window is cut between phrases, and a phrase only where nothing else is left.
    """
    if length <= size:
        return [(0, length)]
    inside = {i for start, end in phrases for i in range(start + 1, end)}
    between_phrases = [i for i in range(length) if i not in inside]
    between_sentences = sorted(set(sentence_starts) - inside)
    windows = []
    start = 0
    while length - start > size:
        end = (
            _last_cut(between_sentences, start, start + size)
            or _last_cut(between_phrases, start, start + size)
            or start + size
        )
        windows.append((start, end))
        start = end
    return [*windows, (start, length)]


def _last_cut(cuts: list[int], after: int, limit: int) -> int | None:
    i = bisect_right(cuts, limit)
    return cuts[i - 1] if i and cuts[i - 1] > after else None
