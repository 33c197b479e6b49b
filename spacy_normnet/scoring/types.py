"""The input and output types of a scorer."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..text.edits import Range

Scores = list[float | None]


@dataclass(frozen=True)
class Passage:
    """A text, or a pair of texts in one string, with the phrases to score.

    text (str): The text. All offsets count its characters.
    phrases (Sequence[Sequence[Range]]): The occurrences of each phrase.
    sentence_starts (Sequence[int]): Where a long text is best cut.
    pair_gap (Range | None): For a pair, what lies between its two texts.
    only (Collection[int] | None): Score just these phrases. The others still decide
        where windows end.
    """

    text: str
    phrases: Sequence[Sequence[Range]]
    sentence_starts: Sequence[int] = ()
    pair_gap: Range | None = None
    only: Collection[int] | None = None
