"""TF-IDF features of words and word pairs.

Saved models depend on these, so a change needs a new format version.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import regex
from sklearn.feature_extraction.text import TfidfVectorizer

from ...stats.measures import Array
from ...text.inputs import TextInput

FORMAT_VERSION = 2

# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces: each letter is a token.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[^\W{_UNSPACED}]+|[^\w\s]")
_UNSPACED_V1 = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN_V1 = re.compile(rf"[{_UNSPACED_V1}]|[^\W{_UNSPACED_V1}]+|[^\w\s]")
_NO_WORD = regex.compile(r"\W+")
_OF_THE_PAIR = ("pair:", "new:")
_ASPECT_WINDOW = 4
# A text in so many rows is a stock phrase, and no longer one person's message sent twice.
_STOCK_PHRASE = 3
# The same for a text that comes with other pairs or aspects, as a stance's target does.
_STOCK_SIDE = 10


def split_words(text: str) -> list[str]:
    """Split a text into lower-case words and signs, the same in every Unicode form."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    return _TOKEN.findall(plain)


def find_common(
    items: Sequence[TextInput], extract: Callable[[TextInput], list[str]]
) -> list[str]:
    """List the features that several texts have, so that none gives a text away."""
    features: dict[str, set[str]] = defaultdict(set)
    uses: Counter[str] = Counter()
    stock = set()
    for item, rows in Counter(items).items():
        sides = [_NO_WORD.sub("", x) for x in item.key]
        uses.update(dict.fromkeys(sides, rows))
        for feature in (own := extract(item)):
            features[sides[feature.startswith(_OF_THE_PAIR)]].add(feature)
        if rows >= _STOCK_PHRASE:
            stock.update(own)
    stock.update(*(x for side, x in features.items() if uses[side] >= _STOCK_SIDE))
    counts = Counter(x for some in features.values() for x in some)
    return sorted(stock.union(x for x, texts in counts.items() if texts > 1))


class WordFeatures:
    """Turns inputs into sparse rows. Pairs add shared words, and aspects their neighbours.

    version (int): The format version, which says how words are split.
    """

    def __init__(self, names: Sequence[str], version: int = FORMAT_VERSION) -> None:
        self.names, self.version = list(names), version
        self._split = _split_v1 if version == 1 else split_words
        self._columns = {name: i for i, name in enumerate(names)}
        self.vectorizer = TfidfVectorizer(
            analyzer=partial(_extract, self._split),
            vocabulary=self._columns,
            lowercase=False,
            sublinear_tf=True,
            dtype=np.float32,
        )

    @classmethod
    def from_items(cls, items: Sequence[TextInput]) -> Self:
        """Choose the features, and their weights, by some training inputs."""
        # scikit-learn refuses an empty vocabulary.
        features = cls(find_common(items, partial(_extract, split_words)) or ["."])
        features.vectorizer.fit(items)
        return features

    def transform(self, items: Sequence[TextInput]) -> Any:
        return self.vectorizer.transform(items)

    def mean(self, items: Sequence[TextInput]) -> Array:
        return np.asarray(self.transform(items).mean(0))[0]

    def knows(self, phrase: str) -> bool:
        """Check whether each word of a phrase was in several training texts."""
        return all(
            word in self._columns or f"pair:{word}" in self._columns
            for word in self._split(phrase)
        )


def _extract(split: Callable[[str], list[str]], item: TextInput) -> list[str]:
    words = split(item.text)
    features = _with_pairs(words)
    if item.pair is not None:
        others = split(item.pair)
        shared, either = {*words} & {*others}, {*words, *others}
        features += [f"pair:{x}" for x in _with_pairs(others)]
        features += [f"both:{x}" for x in sorted(shared)]
        features += [f"new:{x}" for x in others if x not in shared]
        overlap = len(shared) / (len(either) or 1)
        features += [f"overlap:{step}:{overlap > step / 10}" for step in range(1, 10)]
    if item.aspect is not None:
        start, end = item.aspect
        near = split(item.text[:start])[-_ASPECT_WINDOW:]
        near += ["<aspect>", *split(item.text[end:])[:_ASPECT_WINDOW]]
        features += [f"near:{x}" for x in _with_pairs(near)]
        features += [f"aspect:{x}" for x in split(item.text[start:end])]
    return features


def _with_pairs(words: Sequence[str]) -> list[str]:
    return [*words, *map(" ".join, pairwise(words))]


def _split_v1(text: str) -> list[str]:
    """Split as the features of a stored model of version 1 were: at combining marks too."""
    return _TOKEN_V1.findall(text.lower().replace("\u2019", "'"))
