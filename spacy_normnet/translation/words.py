"""A text's words, and the pieces that a tokenizer cuts each of them into."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import regex
from spacy.tokens import Doc

# Translation models know running text, in which these follow a word without a space.
_ATTACHED = regex.compile(
    "[.,;:?!%)]+|['\u2019](?:s|m|d|re|ve|ll)|n['\u2019]t", regex.I
)
_UNSPACED = r"[\p{Han}\p{Hira}\p{Kana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_PART = regex.compile(rf"(?={_UNSPACED})\X|(?:(?!{_UNSPACED}).)+")


class Words(NamedTuple):
    """A text, and the start and end of each word in it."""

    text: str
    ranges: Sequence[tuple[int, int]]

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.ranges]


class Pieces(NamedTuple):
    """A model's input for a text.

    ids (list[int]): [pieces] With the special ones.
    shares (np.ndarray): [words, pieces] 1 where a piece belongs to a word, else 0.
    """

    ids: list[int]
    shares: np.ndarray

    @property
    def means(self) -> np.ndarray:
        """The matrix that averages each word's pieces."""
        return self.shares / self.shares.sum(1, keepdims=True).clip(min=1)


def join_words(words: Sequence[str]) -> Words:
    text, ranges = "", []
    for word in words:
        text += " " if text and not _ATTACHED.fullmatch(word) else ""
        ranges.append((len(text), len(text) + len(word)))
        text += word
    return Words(text, ranges)


def read_words(doc: Doc) -> Words:
    """Get a Doc's tokens. In scripts without spaces "xx" finds none, so take characters."""
    ranges = [(token.idx, token.idx + len(token)) for token in doc]
    text = doc.text
    if doc.lang_ == "xx":
        ranges = [x.span() for a, b in ranges for x in _PART.finditer(text, a, b)]
    return Words(text, ranges)


def cut_into_pieces(
    tokenizer: Any, words: Words, *, prefix: str = "", is_target: bool = False
) -> Pieces:
    """Tokenize a text after a prefix, which belongs to no word.

    Marian's and ByT5's tokenizers give no offsets, so the pieces up to the end of each
    word are counted.
    """
    side = "text_target" if is_target else "text"
    whole = tokenizer(
        **{side: prefix + words.text}, return_special_tokens_mask=True, verbose=False
    )
    starts = [prefix.rstrip(), *(prefix + words.text[:end] for _, end in words.ranges)]
    cuts = tokenizer(**{side: starts}, add_special_tokens=False, verbose=False)
    places = np.flatnonzero(np.logical_not(whole["special_tokens_mask"]))
    shares = np.zeros((len(words.ranges), len(whole["input_ids"])), np.float32)
    for row, (start, end) in zip(
        shares, pairwise(accumulate(map(len, cuts["input_ids"]), max)), strict=True
    ):
        # A word that adds no piece, as the second "!" of "!!", shares the one before.
        row[places[max(0, min(start, end - 1)) : end]] = 1
    return Pieces(whole["input_ids"], shares)
