"""Hashed TF-IDF features of words and word pairs, from which no text can be read.

A feature gets a column of its own only if texts use it in different surroundings. So no
part of a copied passage gets one, whatever stands before or after the copies. All other
features share a few columns, each of which stands for too many words to tell them apart.

With n the count of a column's features in an input, its value is (1 + log n) * idf, and
each row is then scaled to unit length. For a feature in d of N distinct training inputs,
idf = 1 + log((1 + N) / (1 + d)), with the corrections in `WordFeatures.from_items`.

Saved models depend on these features, so a change needs a new format version.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import accumulate, chain, compress, pairwise, repeat
from typing import Any, NamedTuple, Self

import murmurhash
import numpy as np
import regex
from scipy.sparse import csr_matrix

from ..base.inputs import TextInput
from ..base.metrics import Array
from ..base.vectors import to_unit_rows

FORMAT_VERSION = 3

# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces: each letter is a token.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[^\W{_UNSPACED}]+|[^\w\s]")
_UNSPACED_V1 = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN_V1 = re.compile(rf"[{_UNSPACED_V1}]|[^\W{_UNSPACED_V1}]+|[^\w\s]")
_ASPECT_WINDOW = 4
# What a feature of a pair or an aspect has beside its words.
_MARKS = re.compile(r"^[a-z]+:(<aspect> )?| <aspect>$")
# One string in so many has the hash of a member, so trying all words proves nothing.
_FALSE_MATCH = 64
_FEWEST_HASHES = 2**14
# With so many hashes, no two strings have the same.
EXACT = 2**62
# The scale makes up for what a feature loses by sharing its column.
_SHARED_COLUMNS, _SHARED_SCALE = 512, 1.25
# A word pair counts for a little less than a word.
_PAIR_SCALE = 0.85


def split_words(text: str) -> list[str]:
    """Split a text into lower-case words and signs, the same in every Unicode form."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    return _TOKEN.findall(plain)


def find_common(items: Iterable[TextInput]) -> set[str]:
    """Find the words and word pairs whose left and right neighbours both vary across texts."""
    sides = dict.fromkeys(side for item in items for side in item[:2] if side)
    first: dict[str, tuple[str, str]] = {}
    left, right = set(), set()
    for words in map(split_words, sides):
        # Signs are no neighbours, since quoting adds them. Each text has ends of its own.
        end = str(hash(tuple(filter(_is_word, words))))
        before, after = (
            list(accumulate(x, lambda a, b: b if _is_word(b) else a, initial=end))
            for x in (words, words[::-1])
        )
        around = chain(
            *(zip(before, after[-1 - n :: -1], strict=False) for n in (1, 2))
        )
        # Only a text's first mention counts.
        mentions = reversed([*zip(_with_pairs(words), around, strict=True)])
        for feature, (a, b) in dict(mentions).items():
            usual = first.setdefault(feature, (a, b))
            if a != usual[0]:
                left.add(feature)
            if b != usual[1]:
                right.add(feature)
    return left & right


class HashedSet(NamedTuple):
    """A set of strings, stored as short hashes that many other strings have too.

    size (int): The number of possible hashes.
    members (Array): The sorted hashes of the strings, followed by `size` as a sentinel.
    """

    size: int
    members: Array

    @classmethod
    def from_strings(cls, strings: Collection[str], size: int | None = None) -> Self:
        size = size or max(_FEWEST_HASHES, _FALSE_MATCH * len(strings))
        return cls(size, np.unique(np.append(_hash(strings, size) % size, size)))

    def find(self, hashes: Array) -> Array:
        """Return the index among the members of each hash from `_hash`, or -1."""
        places = np.searchsorted(self.members, short := hashes % self.size)
        return np.where(self.members[places] == short, places, -1)

    def covers(self, words: Sequence[str]) -> bool:
        """Check whether each of some words is a member, alone or with its neighbour."""
        parts = _with_pairs(words)
        places = (
            self.find(_hash((x + y for y in parts), self.size)) for x in ("", "pair:")
        )
        known = compress(parts, np.maximum(*places) >= 0)
        return set(" ".join(known).split()).issuperset(words)


class WordFeatures:
    """Turns inputs into sparse rows. Pairs add shared words, and aspects their neighbours.

    common (HashedSet): The features with a column of their own. The shared ones follow.
    idf (Array): [columns] The scale of each column.
    splitting (int): The format version that says how words are split: 1 or 2.
    """

    def __init__(self, common: HashedSet, idf: Array, splitting: int = 2) -> None:
        self.common, self.idf, self.splitting = common, idf, splitting
        self._split = _split_v1 if splitting == 1 else split_words

    @classmethod
    def from_items(cls, items: Sequence[TextInput]) -> Self:
        """Choose the features, and their scales, from some training inputs."""
        words, copies = find_common(items), Counter(items)
        texts: Counter[str] = Counter()
        copied: set[str] = set()
        for item, rows in copies.items():
            texts.update(own := set(_extract(split_words, item)))
            copied.update(own if rows > 1 else ())
        common = HashedSet.from_strings(
            [
                x
                for x, count in texts.items()
                if count > 1
                and (_MARKS.sub("", x) in words or x.startswith("overlap:"))
            ]
        )
        width = len(common.members) - 1 + _SHARED_COLUMNS
        features = cls(common, np.ones(width))
        columns, counts = features._place(texts), np.array([*texts.values()])
        is_repeated = (counts > 1) | np.array([x in copied for x in texts], bool)
        idf = 1 + np.log((1 + len(copies)) / (1 + counts))
        idf *= np.where([" " in x for x in texts], _PAIR_SCALE, 1.0)
        total = np.bincount(columns, counts, width).clip(1)
        idf, repeated = (
            np.bincount(columns, counts * x, width) / total for x in (idf, is_repeated)
        )
        idf[-_SHARED_COLUMNS:] *= _SHARED_SCALE
        # A column counts for less, the more of it is features that came only once.
        features.idf = (idf * repeated**2).astype(np.float32)
        return features

    @classmethod
    def from_names(
        cls, names: Sequence[str], idf: Array, weights: Array, splitting: int
    ) -> tuple[Self, Array]:
        """Convert the features of version 1 or 2, and their [labels, names + bias] weights.

        They keep whole hashes, and get one shared column that counts for nothing.
        """
        order = np.argsort(_hash(names, EXACT))
        common = HashedSet.from_strings(names, EXACT)
        features = cls(common, np.pad(idf[order], (0, 1)), splitting)
        return features, np.insert(weights[:, [*order, -1]], -1, 0, axis=1)

    def transform(self, items: Sequence[TextInput]) -> Any:
        """Return the sparse TF-IDF matrix, of shape [items, columns]."""
        rows = [_extract(self._split, item) for item in items]
        columns = self._place(chain.from_iterable(rows))
        matrix = csr_matrix(
            (
                np.ones(len(columns), np.float32),
                columns,
                np.cumsum([0, *map(len, rows)]),
            ),
            shape=(len(rows), len(self.idf)),
        )
        matrix.sum_duplicates()
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        matrix.eliminate_zeros()
        return to_unit_rows(matrix)

    def mean(self, items: Sequence[TextInput]) -> Array:
        """Return the mean of the inputs' rows, of shape [columns]."""
        return np.asarray(self.transform(items).mean(0))[0]

    def knows(self, phrase: str) -> bool:
        """Check whether a phrase's words have columns of their own."""
        return self.common.covers(self._split(phrase))

    def _place(self, features: Iterable[str]) -> Array:
        """Find each feature's column."""
        hashes, own = _hash(features, self.common.size), len(self.common.members) - 1
        places = self.common.find(hashes)
        return np.where(places < 0, own + hashes % (len(self.idf) - own), places)


def _hash(strings: Iterable[str], size: int) -> Array:
    """Give each string's MurmurHash3, or for the size `EXACT` two of them in one number."""
    listed = [*strings]
    low, *high = (
        np.fromiter(map(murmurhash.hash, listed, repeat(seed)), np.int64) % 2**32
        for seed in range(1 + (size == EXACT))
    )
    return np.asarray(low + (high[0] % 2**30 << 32) if high else low)


def _is_word(token: str) -> bool:
    return token[0].isalnum()


def _extract(split: Callable[[str], list[str]], item: TextInput) -> list[str]:
    """List an input's features: words, word pairs, and those of its pair or aspect."""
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
