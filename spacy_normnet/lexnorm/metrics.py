"""MultiLexNorm's measures."""

from collections.abc import Iterable
from typing import NamedTuple


class Tally(NamedTuple):
    """mended (int): Words that needed a change, and got the right one.
    spoiled (int): Words that needed none, and got one.
    missed (int): Words that needed a change, and got none or a wrong one.
    """

    words: int
    mended: int
    spoiled: int
    missed: int

    @property
    def err(self) -> float | None:
        """The error reduction rate. None if no word needs a change."""
        return _ratio(self.mended - self.spoiled, self.mended + self.missed)

    @property
    def precision(self) -> float | None:
        return _ratio(self.mended, self.mended + self.spoiled)

    @property
    def recall(self) -> float | None:
        return _ratio(self.mended, self.mended + self.missed)


def tally(rows: Iterable[tuple[str, str, str]]) -> Tally:
    """rows (Iterable[tuple]): Each word, its true form and its predicted one."""
    words = mended = spoiled = missed = 0
    for word, gold, predicted in rows:
        words += 1
        if word == gold:
            spoiled += predicted != word
        else:
            mended += predicted == gold
            missed += predicted != gold
    return Tally(words, mended, spoiled, missed)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
