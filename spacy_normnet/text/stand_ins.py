"""Ordinary words for hidden phrases, which a pretrained model reads better than slots."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from .mentions import NOUN

WORDS = {
    "PERSON": ("someone", "somebody", "anyone"),
    "GROUP": ("group", "team", "body"),
    "PLACE": ("somewhere", "someplace", "elsewhere"),
    "PRODUCT": ("product", "model"),
    "EVENT": ("event", "occasion"),
    "HANDLE": ("@someone", "@somebody"),
    "HASHTAG": ("#topic", "#subject"),
    NOUN: ("thing", "item", "object", "part"),
}
_OTHER_WORDS = ("something", "anything")


def choose_words(
    phrases: Iterable[tuple[str, str, bool]], words: Mapping[str, Sequence[str]] = WORDS
) -> list[str]:
    """Give a text's first phrase of a type that type's first word, and so on, cycling.

    Saved classifiers were trained on these choices, so they must not change.
    phrases (Iterable): Each one's key, its type, and whether it is an English plural.
        Those with one key get the same word.
    """
    chosen: dict[str, str] = {}
    used: Counter[str] = Counter()
    written = []
    for key, kind, is_plural in phrases:
        if key not in chosen:
            choices = words.get(kind, _OTHER_WORDS)
            chosen[key] = choices[used[kind] % len(choices)]
            used[kind] += 1
        written.append(chosen[key] + "s" * is_plural)
    return written
