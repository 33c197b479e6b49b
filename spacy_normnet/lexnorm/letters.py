"""A character language model, to judge words that no list has."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

_ORDER = 5
# How much a shorter history counts beside a longer one.
_SMOOTHING = 4.0


class LetterModel(dict[str, float]):
    """Maps up to five characters to the log-probability of the last."""

    def __init__(self, words: Iterable[str]) -> None:
        text = "".join(map(_pad, words))
        longest = Counter(text[i : i + _ORDER] for i in range(len(text) - _ORDER + 1))
        levels = [{gram: n for gram, n in longest.items() if gram[-1] != "^"}]
        histories: dict[str, int] = defaultdict(int)
        for _ in range(_ORDER):
            shorter: dict[str, int] = defaultdict(int)
            for gram, count in levels[-1].items():
                histories[gram[:-1]] += count
                shorter[gram[1:]] += count
            levels.append(shorter)
        self[""] = -2.0
        for level in reversed(levels[:-1]):
            for gram, count in level.items():
                smoothed = count + _SMOOTHING * 10 ** self[gram[1:]]
                self[gram] = math.log10(smoothed / (histories[gram[:-1]] + _SMOOTHING))
        self._backoff = {
            history: math.log10(_SMOOTHING / (count + _SMOOTHING))
            for history, count in histories.items()
        }

    def __missing__(self, gram: str) -> float:
        return self._backoff.get(gram[:-1], 0.0) + self[gram[1:]]

    def score(self, word: str) -> float:
        """RETURNS (float): The word's log-probability, to base 10."""
        text = _pad(word)
        return sum([self[text[i : i + _ORDER]] for i in range(len(word) + 1)])


def _pad(word: str) -> str:
    return f"{'^' * (_ORDER - 1)}{word}$"
