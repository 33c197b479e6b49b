"""Find the names, values and words of inputs, with a trained pipeline if there is one."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import regex
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..phrases.ranges import combine, find_names, find_values, parse_inputs
from ..phrases.word_lists import is_negation
from ..pipeline.language import advise_pipeline, name_pipeline
from ..pipeline.loading import load_parser
from ..text.inputs import TextInput, fold_text
from ..text.mentions import Phrase
from ..text.words import WORD_CHARACTER

# The types of a word that is no name or value. "!" and "?" count as stop words.
WORD, STOP_WORD, NEGATION = WORD_TYPES = "WORD", "STOP_WORD", "NEGATION"

# Also an emoji, and one character of a script without spaces.
_WORD = regex.compile(
    rf"{WORD_CHARACTER}+(?:['\u2019-]{WORD_CHARACTER}+)*|[!?]+|(?=[\p{{L}}\p{{So}}])\X",
    regex.V1,
)
_UNNEEDED = ("parser", "lemmatizer")


class Phrases(NamedTuple):
    """An input's names, and all its parts in order: names, values and the other words."""

    names: list[Phrase]
    parts: list[Phrase]


class PartFinder:
    """Finds phrases in one language. Without a pipeline for it, it finds no names.

    pipeline (str | None): One to try before spaCy's small one.
    """

    def __init__(self, lang: str, pipeline: str | None = None) -> None:
        self.lang = lang
        self._pipelines = list(filter(None, [pipeline, name_pipeline(lang)]))

    def find(self, items: Sequence[TextInput]) -> list[Phrases]:
        nlp, finds_names = self._loaded
        idle = [x for x in _UNNEEDED if x in nlp.pipe_names]
        found = []
        with nlp.memory_zone():
            for doc in parse_inputs(nlp, items, idle):
                names = find_names(doc) if finds_names else []
                wholes = combine(names, find_values(doc))
                found.append(Phrases(names, combine(wholes, _find_words(doc))))
        return found

    @cached_property
    def _loaded(self) -> tuple[Language, bool]:
        for name in self._pipelines:
            with suppress(OSError):
                if (nlp := load_parser(name)).lang == self.lang:
                    return nlp, True
        logging.getLogger(__name__).info(
            f"Names are read as ordinary words. {advise_pipeline(self.lang)} to find them."
        )
        return spacy.blank("xx"), False


def _find_words(doc: Doc) -> Iterator[Phrase]:
    kinds = {
        i: NEGATION if is_negation(token) else WORD
        for token in doc
        if is_negation(token) or not (token.is_stop or token.is_punct)
        for i in range(token.idx, token.idx + len(token))
    }
    for match in _WORD.finditer(doc.text):
        own = set(map(kinds.get, range(*match.span())))
        kind = next((x for x in (NEGATION, WORD) if x in own), STOP_WORD)
        yield Phrase(*match.span(), fold_text(match[0]), kind)
