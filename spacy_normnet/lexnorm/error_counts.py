"""MultiLexNorm's metrics, and its leave-as-is and most-frequent-replacement baselines."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..formats.multilexnorm import Post


class ErrorCounts(NamedTuple):
    """Counts of right and wrong changes, from which the metrics follow.

    mended (int): Words that needed a change, and got the right one.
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


def count_errors(rows: Iterable[tuple[str, str, str]]) -> ErrorCounts:
    """Count the errors in rows of a word, its true form and its predicted form."""
    words = mended = spoiled = missed = 0
    for word, gold, predicted in rows:
        words += 1
        if word == gold:
            spoiled += predicted != word
        else:
            mended += predicted == gold
            missed += predicted != gold
    return ErrorCounts(words, mended, spoiled, missed)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def leave_as_is(posts: Iterable[Post]) -> list[Post]:
    return [post._replace(forms=post.words) for post in posts]


def replace_most_frequent(
    training: Iterable[Post], posts: Iterable[Post]
) -> list[Post]:
    """Give each word its most frequent form in training (MFR); ties go to the first seen."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for post in training:
        for word, form in zip(post.words, post.forms or post.words, strict=True):
            counts[word][form] += 1
    usual = {word: forms.most_common(1)[0][0] for word, forms in counts.items()}
    return [
        post._replace(forms=[usual.get(x, x) for x in post.words]) for post in posts
    ]
