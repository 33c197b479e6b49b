"""Span getters choose which phrases of a doc the component looks at."""

from collections.abc import Callable, Iterable
from functools import partial

from spacy.tokens import Doc, Span
from spacy.util import registry

from .names import Names
from .ud_chunks import complete_chunks, find_ud_chunks, needs_ud_chunks

SpanGetter = Callable[[Doc], Iterable[Span]]


@registry.misc("spacy-normnet.NounChunks.v1")
def make_noun_chunks_getter() -> SpanGetter:
    return get_noun_chunks


@registry.misc("spacy-normnet.Names.v1")
def make_names_getter(
    values: bool = False, types: list[str] | None = None
) -> SpanGetter:
    return Names(values, types)


@registry.misc("spacy-normnet.Entities.v1")
def make_entities_getter() -> SpanGetter:
    return get_entities


@registry.misc("spacy-normnet.SpanGroup.v1")
def make_span_group_getter(key: str) -> SpanGetter:
    return partial(get_span_group, key=key)


def get_noun_chunks(doc: Doc) -> Iterable[Span]:
    if needs_ud_chunks(doc):
        return find_ud_chunks(doc)
    if doc.noun_chunks_iterator is None:  # type: ignore[attr-defined]
        raise ValueError(
            f"spaCy has no noun chunks for the language '{doc.lang_}'. Set normnet's "
            "get_spans to 'spacy-normnet.Entities.v1' or 'spacy-normnet.SpanGroup.v1'."
        )
    if all(token.is_space for token in doc):
        return []
    # Without part-of-speech tags spaCy finds no chunks, and does not say so.
    for attribute, what, source in (
        ("DEP", "dependency parse", "a parser"),
        (
            "POS",
            "part-of-speech tags",
            "a tagger and attribute_ruler (or a morphologizer)",
        ),
    ):
        if not doc.has_annotation(attribute):
            raise ValueError(
                f"normnet reads noun chunks, but this Doc has no {what}. Put {source} "
                "before normnet, as in spacy.load('en_core_web_sm'), and keep it "
                "enabled. In training, list it under annotating_components."
            )
    # spaCy's Dutch rules pass over proper nouns.
    return complete_chunks(doc) if doc.lang_ == "nl" else doc.noun_chunks


def get_entities(doc: Doc) -> Iterable[Span]:
    return doc.ents


def get_span_group(doc: Doc, *, key: str) -> Iterable[Span]:
    return doc.spans.get(key, [])
