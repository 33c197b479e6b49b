"""Find a Doc's nouns, and draw others from the corpus to swap for them."""

import random
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from spacy.tokens import Doc

from ..edits import Edit
from ..normnet.rules import replace_noun
from ..normnet.span_getters import get_noun_chunks

_DRAWS = 20


class Noun(NamedTuple):
    """The core of a noun chunk, without its article. Offsets count characters.

    tag (str): That of its head, which tells singular, plural and names apart.
    """

    start: int
    end: int
    text: str
    tag: str


def find_nouns(doc: Doc) -> list[list[Noun]]:
    """Group a Doc's nouns by their text, ignoring case."""
    nouns: dict[str, list[Noun]] = {}
    done = 0
    for chunk in get_noun_chunks(doc):
        if (found := replace_noun(chunk)) is None or found.span.start < done:
            continue
        core = found.span
        noun = Noun(core.start_char, core.end_char, core.text, chunk.root.tag_)
        nouns.setdefault(noun.text.casefold(), []).append(noun)
        done = core.end
    return list(nouns.values())


class NounPool:
    """The nouns of a corpus, weighted by the number of texts that have them."""

    def __init__(self, nouns: Iterable[list[Noun]]) -> None:
        self._by_tag: dict[str, list[str]] = defaultdict(list)
        for first, *_ in nouns:
            self._by_tag[first.tag].append(first.text)

    def swap(self, noun: list[Noun], text: str, chooser: random.Random) -> list[Edit]:
        """Draw a noun of the same kind that `text` lacks, for all occurrences of one.

        RETURNS (list[Edit]): Empty if none was found.
        """
        others, folded = self._by_tag[noun[0].tag], text.casefold()
        for _ in range(_DRAWS if others else 0):
            other = chooser.choice(others)
            if other.casefold() not in folded:
                return [(x.start, x.end, _cased_like(x, other)) for x in noun]
        return []


def _cased_like(noun: Noun, other: str) -> str:
    if noun.text[0].isupper():
        return other[0].upper() + other[1:]
    return other.lower() if noun.text.islower() else other
