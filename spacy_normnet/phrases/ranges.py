"""Find the names and nouns of texts, as plain ranges that outlive their Docs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..formats.rows import MAX_CHARACTERS, progress
from ..pipeline.doc_inputs import make_input
from ..text.inputs import TextInput
from ..text.mentions import NOUN, fold_phrase
from .names import get_names, name_key
from .rules import replace_noun
from .span_getters import get_noun_chunks
from .truecased_parse import truecase_input


class Phrase(NamedTuple):
    """One mention of a name or noun. Offsets count characters of `TextInput.joined`.

    key (str): The same for all mentions of one name or noun in a text.
    type (str): A name's type, such as "PERSON", or else "NOUN".
    """

    start: int
    end: int
    key: str
    type: str
    is_plural: bool = False


def parse_inputs(
    nlp: Language, items: Sequence[TextInput], disable: Iterable[str] = ()
) -> Iterator[Doc]:
    """Parse each input in sentence case, which keeps its offsets, and show progress."""
    longest = max((len(item.joined) for item in items), default=1)
    docs = nlp.pipe(
        (make_input(nlp, truecase_input(item, nlp.lang)) for item in items),
        batch_size=max(1, min(256, 4 * MAX_CHARACTERS // max(1, longest))),
        disable=list(disable),
    )
    with progress(len(items)) as bar:
        for doc in docs:
            yield doc
            bar.update()


def find_names(doc: Doc) -> list[Phrase]:
    """List what `Names.v1` finds."""
    return [
        Phrase(x.start_char, x.end_char, fold_phrase(name_key(x) or ""), x.label_)
        for x in get_names(doc)
    ]


def find_nouns(doc: Doc) -> list[Phrase]:
    """List what the rule `noun` takes of each noun chunk."""
    nouns, done = [], 0
    for chunk in get_noun_chunks(doc):
        if (found := replace_noun(chunk)) is not None and found.span.start >= done:
            span, is_plural = found.span, "Plur" in chunk.root.morph.get("Number", [])
            key = fold_phrase(found.key)
            nouns.append(Phrase(span.start_char, span.end_char, key, NOUN, is_plural))
            done = span.end
    return nouns


def combine(first: Sequence[Phrase], second: Iterable[Phrase]) -> list[Phrase]:
    """Add to some phrases those others that overlap none of them."""
    taken = {i for x in first for i in range(x.start, x.end)}
    free = (x for x in second if taken.isdisjoint(range(x.start, x.end)))
    return sorted([*first, *free])
