"""Patterns of whole words learned from pairs of spellings, such as "*2" to "*-*"."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

_STEM = "\0"
_SHORTEST_STEM, _LONGEST_PREFIX, _LONGEST_SUFFIX = 3, 3, 5

Affixes = tuple[str, str]


class Analogies:
    """Learns what a word's stem is wrapped in, before and after it is normalized."""

    def __init__(self, pairs: Collection[tuple[str, str]]) -> None:
        made: dict[Affixes, Counter[str]] = defaultdict(Counter)
        for word, form in pairs:
            if word == form or " " in word:
                continue
            start, _, size = SequenceMatcher(None, word, form).find_longest_match()
            # The stem's last letters may count as context.
            for end in range(
                max(start + _SHORTEST_STEM, start + size - 2), start + size + 1
            ):
                pattern = form.replace(word[start:end], _STEM)
                made[word[:start], word[end:]][pattern] += 1
        chances = Counter(x for word, _ in pairs for x, _ in _cuts(word) if x in made)
        self._patterns = {
            affixes: [
                (pattern, math.log10((count - 0.7) / (total + 2)))
                for pattern, count in made[affixes].most_common(4)
            ]
            for affixes, total in chances.items()
        }

    def apply(self, word: str) -> dict[str, float]:
        """Give the forms that the patterns lead to, each with its log-probability."""
        forms: dict[str, float] = {}
        for affixes, stem in _cuts(word):
            for pattern, score in self._patterns.get(affixes, ()):
                form = pattern.replace(_STEM, stem)
                forms[form] = max(score, forms.get(form, score))
        return forms


def _cuts(word: str) -> Iterator[tuple[Affixes, str]]:
    for start in range(_LONGEST_PREFIX + 1):
        first_end = max(start + _SHORTEST_STEM, len(word) - _LONGEST_SUFFIX)
        for end in range(first_end, len(word) + 1):
            yield (word[:start], word[end:]), word[start:end]
