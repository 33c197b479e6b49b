"""Turn a passage into masked inputs, and choose their patches.

`PassageTokenizer` cuts a passage into windows that fit the model, and makes one input for
each phrase in each window.

Patches are an approximation for windows with many phrases. Masking a phrase changes the
states of the whole window, but those of most pieces only a little. So the window is run
once without masks, and each phrase only as a patch: its masks and the pieces that they
change most. For all other pieces, a patch attends to the window's keys and values.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...base.edits import Range
from ..batches import Ints, MaskedInput, Pieces, PieceTokenizer, group_windows
from .passages import Passage

# A piece that a window has more often than this, such as "the", is no clue to a phrase.
_MOST_USES = 4
# Patches are worth their errors if they leave at most this fraction of the work.
_MOST_WORK = 0.75


class PassageTokenizer(PieceTokenizer):
    """Turns passages into masked inputs for one model."""

    def phrases(self, passages: Sequence[Passage]) -> list[list[list[MaskedInput]]]:
        """List the masked inputs, by passage and phrase: one for each window that holds it.

        An occurrence without pieces, or too long for a window, is left out.
        """
        texts = [text for x in passages if x.phrases for text in _split_pair(x)]
        encoded = iter(self.encode_batch(texts))
        return [self._mask(x, encoded) if x.phrases else [] for x in passages]

    def _mask(
        self, passage: Passage, encoded: Iterator[Pieces]
    ) -> list[list[MaskedInput]]:
        """List each phrase's masked inputs. The passage's texts are the next in `encoded`."""
        (ids, offsets), split = next(encoded), None
        if passage.pair_gap is not None:
            (more, places), split, gap = next(encoded), len(ids), passage.pair_gap[1]
            ids, offsets = ids + more, offsets + [(a + gap, b + gap) for a, b in places]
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

        inputs: list[list[MaskedInput]] = [[] for _ in passage.phrases]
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
                inputs[phrase].append(
                    MaskedInput(window, second, np.array(positions, np.int64))
                )
        return inputs


def _split_pair(passage: Passage) -> list[str]:
    """Return a passage's text, or the two texts of a pair."""
    if passage.pair_gap is None:
        return [passage.text]
    first_end, second_start = passage.pair_gap
    return [passage.text[:first_end], passage.text[second_start:]]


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
    """Return the last of the sorted cuts with `after < cut <= limit`, if there is one."""
    i = bisect_right(cuts, limit)
    return cuts[i - 1] if i and cuts[i - 1] > after else None


def add_patches(
    inputs: Sequence[MaskedInput], context: int, shortest: int
) -> list[MaskedInput]:
    """Give patches to the inputs of each window where that saves enough work.

    context (int): The pieces in a patch besides its masks.
    shortest (int): Windows with fewer pieces are left as they are.
    """
    patched = list(inputs)
    for window in group_windows(inputs):
        ids, places = inputs[window[0]].ids, [inputs[i].positions for i in window]
        sizes = [len(x) + context for x in places]
        pays = len(ids) + sum(sizes) <= _MOST_WORK * len(ids) * len(window)
        if pays and len(ids) >= shortest:
            for i, size, order in zip(window, sizes, _rank(ids, places), strict=True):
                patched[i] = inputs[i]._replace(patch=np.sort(order[:size]))
    return patched


def _rank(ids: Ints, places: Sequence[Ints]) -> Ints:
    """Order a window's positions by their importance to each phrase: [phrases, pieces].

    The masks come first, and the rest by their distance from a mask. The special tokens at
    both ends gather information from the whole window, so they count as 0.5 away. Other
    uses of the phrase's rare pieces count as 3.5 away.
    """
    length, index = len(ids), np.arange(len(ids))
    owners = np.arange(len(places)).repeat(list(map(len, places)))
    masks = np.concatenate(places)
    distances = np.full((len(places), length), length)
    distances[owners, masks] = 0
    ahead = np.minimum.accumulate(distances - index, axis=1) + index
    behind = (
        np.minimum.accumulate((distances + index)[:, ::-1], axis=1)[:, ::-1] - index
    )

    _, kinds, uses = np.unique(ids, return_inverse=True, return_counts=True)
    clues = np.zeros((len(places), len(uses)), bool)
    clues[owners, kinds[masks]] = uses[kinds[masks]] <= _MOST_USES
    limits = np.where(clues[:, kinds], 3.5, length)
    limits[:, [0, -1]] = 0.5
    return np.minimum(np.minimum(ahead, behind), limits).argsort(kind="stable")
