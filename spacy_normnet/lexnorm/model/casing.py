"""Truecasing: choose the capitalization of a spelling."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from .counts import ADDRESS, EDGE
from .features import Context, Row, shape
from .generators import Resources

_SUFFIXES = (2, 3, 5)


def copy_case(word: str, spelling: str, lower: str, *, shouts: bool) -> str:
    """Copy the capitalization of a word to its new spelling.

    lower (str): The word in lower case, as in the word lists.
    shouts (bool): Whether a single capital stands among words in capitals.
    """
    if spelling == lower:
        return word
    # The lists have neither a sharp s nor a final sigma.
    spelling = spelling.replace("ss", "ß", 1) if "ß" in word else spelling
    spelling = re.sub("\u03c3\\b", "\u03c2", spelling)
    if word.isupper() and (len(word) > 1 or shouts):
        return spelling.upper()
    return spelling[0].upper() + spelling[1:] if word[0].isupper() else spelling


class Casing:
    """Generates the capitalizations of a spelling, and their features."""

    def __init__(self, known: Resources) -> None:
        self._known = known
        self._forms: dict[str, Counter[str]] = defaultdict(Counter)
        # For a suffix, or the word before: how often a capital came, and how often not.
        self._capitals: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        for (before, form), count in known.counts.cases.items():
            lower = known.lexicon.lower(form)
            if form[0].isalpha():
                self._forms[lower][form] += count
                for key in _keys(before, lower):
                    self._capitals[key][form[0].isupper()] += 1

    def options(self, copied: str, spelling: str, varied: Iterable[str]) -> list[str]:
        seen = self._forms.get(spelling, Counter()).most_common(2)
        if self._known.lexicon.lower(copied) == spelling != copied.lower():
            varied = [copied.lower(), copied.capitalize()] if "ß" in copied else varied
        return list(dict.fromkeys([copied, *varied, *(form for form, _ in seen)]))

    def describe(
        self, context: Context, start: int, end: int, spelling: str, options: list[str]
    ) -> list[Row]:
        """Compute the features of each option. The first must copy the word's case."""
        lexicon = self._known.lexicon
        words, lower = context.words, context.lower
        before = lower[start - 1] if start else EDGE
        seen = self._forms.get(spelling, Counter())
        first = spelling.partition(" ")[0]
        shared = [
            *context.post,
            shape(words[start]),
            shape(words[start - 1]) if start else -1,
            shape(words[end]) if end < len(words) else -1,
            min(start, 8),
            not any(word[0].isalpha() for word in lower[max(0, start - 8) : start]),
            *(
                before.endswith(x)
                for x in (ADDRESS, "..", ".", ("!", "?"), ":", ",", '"')
            ),
            before[-1].isalnum(),
            start > 1 and len(lower[start - 2]),
            spelling == lower[start],
            len(spelling),
            "'" in spelling,
            lexicon.zipf(spelling),
            lexicon.english.get(spelling, 0),
            lexicon.is_standard(first),
            lexicon.is_standard(first.capitalize()),
            *lexicon.capitals(first),
            *map(self._capital_rate, _keys(before, spelling)),
            seen.total(),
        ]
        return [
            [
                *shared,
                i == 0,
                shape(form),
                form[0] == "İ",
                seen[form] / seen.total() if seen else math.nan,
            ]
            for i, form in enumerate(options)
        ]

    def _capital_rate(self, key: str) -> float:
        small, capital = self._capitals.get(key, (0, 0))
        return (capital + 0.2) / (small + capital + 1) if small + capital else math.nan


def _keys(before: str, spelling: str) -> list[str]:
    return [f"{before} ", *(spelling[-size:].rjust(size) for size in _SUFFIXES)]
