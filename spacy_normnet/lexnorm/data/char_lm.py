"""A character n-gram model, to score words that are in no word list."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from heapq import nlargest

_ORDER, _BEAM = 5, 4
# How much a shorter history counts beside a longer one.
_SMOOTHING = 4.0


class CharLM:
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
        # For up to five characters, the log-probability of the last.
        self._scores = scores = {"": -2.0}
        for level in reversed(levels[:-1]):
            for gram, count in level.items():
                smoothed = count + _SMOOTHING * 10 ** scores[gram[1:]]
                scores[gram] = math.log10(
                    smoothed / (histories[gram[:-1]] + _SMOOTHING)
                )
        self._backoff = {
            history: math.log10(_SMOOTHING / (count + _SMOOTHING))
            for history, count in histories.items()
        }
        self.score = lru_cache(4096)(self._score)

    def _score(self, word: str) -> float:
        """Compute the word's log-probability, to base 10."""
        text, total = _pad(word), 0.0
        look_up, backoff = self._scores.get, self._backoff.get
        for i in range(len(word) + 1):
            gram = text[i : i + _ORDER]
            while (score := look_up(gram)) is None:
                total += backoff(gram[:-1], 0.0)
                gram = gram[1:]
            total += score
        return total

    def best(self, options: Iterable[Sequence[str]]) -> list[str]:
        """Search for the likeliest words with one of these letters in each place."""
        beam = [(0.0, _pad("")[:-1])]
        for letters in (*options, "$"):
            longer = (
                (total + self._score_last(text[1 - _ORDER :] + x), text + x)
                for total, text in beam
                for x in letters
            )
            beam = nlargest(_BEAM, longer)
        return [text[_ORDER - 1 : -1] for _, text in beam]

    def _score_last(self, gram: str) -> float:
        if (score := self._scores.get(gram)) is not None:
            return score
        return self._backoff.get(gram[:-1], 0.0) + self._score_last(gram[1:])


def _pad(word: str) -> str:
    return f"{'^' * (_ORDER - 1)}{word}$"
