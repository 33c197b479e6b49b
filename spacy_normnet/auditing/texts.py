"""What an audit keeps of a parsed text, so that it need not hold the Docs."""

import sys
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spacy.tokens import Doc, Span, Token

from ..phrases.head_nouns import NOUN_TAGS, find_head_noun, is_article
from ..phrases.ranges import Phrase, combine, find_names, find_nouns
from ..phrases.span_getters import get_noun_chunks
from ..text.edits import Range
from ..text.inputs import TextInput
from ..text.mentions import NOUN

# A phrase's tokens, in lower case.
Words = tuple[str, ...]


class ParsedPhrase(NamedTuple):
    """A name or noun in a text.

    words (Words): Its tokens.
    frame (str): What another phrase must share to fit in its place: "plural",
        "adjective", "a", "the", or "bare" for a singular without a determiner.
    """

    phrase: Phrase
    words: Words
    frame: str

    @property
    def is_name(self) -> bool:
        return self.phrase.type != NOUN


@dataclass(eq=False, slots=True)
class Text:
    """A distinct text, or pair of texts, as the user wrote it.

    offsets (Sequence[int]): The start and the end of each word, in turn.
    tagged (tuple[Words, ...]): Each single noun, and each head noun with its compounds.
    occurrences (list[ParsedPhrase]): Its names, and the nouns outside them, in order.
    """

    item: TextInput
    words: Words
    offsets: Sequence[int]
    tagged: tuple[Words, ...]
    occurrences: list[ParsedPhrase]

    def locate(self, first: int, size: int) -> Range:
        """Get the characters of some words, given the index of the first."""
        return self.offsets[2 * first], self.offsets[2 * (first + size) - 1]


def read_text(item: TextInput, doc: Doc) -> Text:
    """Take what an audit needs from an input's Doc, which may differ from it in case."""
    tokens = [token for token in doc if not token.is_space]
    words = tuple(sys.intern(token.lower_) for token in tokens)
    tagged: list[tuple[str, ...]] = [
        (x,) for x, y in zip(words, tokens, strict=True) if y.pos_ in NOUN_TAGS
    ]
    for core in filter(None, map(find_head_noun, get_noun_chunks(doc))):
        start, end = core.start + (len(core) > 1 and is_article(core[0])), core.end
        # The parser adds a possessive, or a link, to the noun before it.
        while end - start > 1 and _is_appendage(doc[end - 1]):
            end -= 1
        if end - start > 1 or doc[start].pos_ not in NOUN_TAGS:
            tagged.append(to_words(doc[start:end]))
    occurrences = [
        ParsedPhrase(phrase, to_words(span), _frame(span))
        for phrase in combine(find_names(doc), find_nouns(doc))
        if (span := doc.char_span(phrase.start, phrase.end, alignment_mode="expand"))
    ]
    return Text(
        item,
        words,
        array("i", (i for x in tokens for i in (x.idx, x.idx + len(x)))),
        tuple(tagged),
        occurrences,
    )


def to_words(tokens: Doc | Span) -> Words:
    return tuple(sys.intern(token.lower_) for token in tokens if not token.is_space)


def _is_appendage(token: Token) -> bool:
    return token.tag_ == "POS" or token.like_url or token.lower_.startswith("http")


def _frame(span: Span) -> str:
    last = span[-1]
    if "Plur" in last.morph.get("Number", []):
        return "plural"
    if last.pos_ == "ADJ" or last.ent_type_ == "NORP":
        return "adjective"
    openers = {x.lower_ for x in span.root.lefts if x.pos_ in ("DET", "PRON")}
    return "a" if openers & {"a", "an"} else "the" if openers else "bare"
