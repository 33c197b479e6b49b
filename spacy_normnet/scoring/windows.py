"""Tokenize a passage, cut it into windows that fit the model, and locate its phrases."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import numpy as np

from ..encoders.batches import Variant
from ..encoders.tokenizer import PieceTokenizer
from ..text.edits import Range
from .types import Passage


class PassageTokenizer(PieceTokenizer):
    """Splits passages into variants for one model."""

    def phrases(self, passage: Passage) -> list[list[Variant]]:
        """Give each phrase a variant for every window that holds it.

        An occurrence without pieces, or too long for a window, is left out.
        """
        if not passage.phrases:
            return []
        ids, offsets, split = self._encode_passage(passage)
        starts = [start for start, _ in offsets]
        ends = [end for _, end in offsets]
        occurrences = [
            (phrase, bisect_right(ends, start), bisect_left(starts, end))
            for phrase, ranges in enumerate(passage.phrases)
            for start, end in ranges
        ]
        size = self._window - len(self.prefix) - len(self.suffix)
        cuts = [bisect_right(ends, start) for start in passage.sentence_starts]
        if split is not None:
            size -= len(self.separator)
            cuts.append(split)
        windows = cut_windows(len(ids), size, cuts, (o[1:] for o in occurrences))

        window_starts = [start for start, _ in windows]
        found: dict[int, dict[int, set[int]]] = {}
        for phrase, start, end in occurrences:
            i = bisect_right(window_starts, start) - 1
            is_wanted = passage.only is None or phrase in passage.only
            if is_wanted and start < end <= windows[i][1]:
                pieces = found.setdefault(i, {}).setdefault(phrase, set())
                pieces.update(range(start, end))

        variants: list[list[Variant]] = [[] for _ in passage.phrases]
        for i, phrases in found.items():
            start, end = windows[i]
            middle = split if split is not None and start < split < end else end
            separator = self.separator if middle < end else []
            first = [*self.prefix, *ids[start:middle], *separator]
            window = np.array([*first, *ids[middle:end], *self.suffix], dtype=np.int64)
            second = len(first) if middle < end and self.has_types else len(window)
            shift = len(self.prefix) - start
            for phrase, pieces in phrases.items():
                positions = [
                    piece + shift + (len(separator) if piece >= middle else 0)
                    for piece in sorted(pieces)
                ]
                variants[phrase].append(
                    Variant(window, second, np.array(positions, np.int64))
                )
        return variants

    def _encode_passage(
        self, passage: Passage
    ) -> tuple[list[int], list[Range], int | None]:
        if passage.pair_gap is None:
            return (*self.encode(passage.text, 0), None)
        first_end, second_start = passage.pair_gap
        ids, offsets = self.encode(passage.text[:first_end], 0)
        more_ids, more_offsets = self.encode(passage.text[second_start:], second_start)
        return ids + more_ids, offsets + more_offsets, len(ids)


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
