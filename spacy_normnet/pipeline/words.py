"""Between spaCy's tokens and the words of noisy text: "dont" is two tokens, one word."""

import re
from collections.abc import Iterator, Sequence

from spacy.language import Language
from spacy.tokens import Doc

from ..edits import Edit
from ..mlm.passage import Range

_INSIDE_A_WORD = re.compile(r"\w\w|\w['\u2019-]\w|(?<!\w)[#@]\w")


def find_words(doc: Doc, text: str) -> list[list[Range]]:
    """RETURNS (list[list[Range]]): The character offsets of each word's tokens."""
    words: list[list[Range]] = []
    end = -1
    for token in doc:
        if token.is_space:
            continue
        start = token.idx
        if start == end and _joins(text, start):
            words[-1].append((start, end := start + len(token)))
        else:
            words.append([(start, end := start + len(token))])
    return words


def _joins(text: str, i: int) -> bool:
    return any(
        (match := _INSIDE_A_WORD.match(text, start)) and match.end() > i
        for start in (i - 1, i - 2)
        if start >= 0
    )


def spread(
    nlp: Language, text: str, tokens: Sequence[Range], form: str
) -> Iterator[Edit]:
    """Give each token its own part of the form, if that has as many: "do", "n't"."""
    parts = [(tokens[0][0], tokens[-1][1], form)]
    if len(tokens) > 1 and " " not in text[tokens[0][0] : tokens[-1][1]]:
        pieces = [token.text_with_ws for token in nlp.make_doc(form)]
        if len(pieces) == len(tokens):
            parts = [(*place, x) for place, x in zip(tokens, pieces, strict=True)]
    return (part for part in parts if text[part[0] : part[1]] != part[2])
