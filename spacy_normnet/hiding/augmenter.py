"""Hiding phrases in the examples of any `spacy train` run."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry

from ..classify.corpus import Augmenter, replace_input
from ..phrases.ranges import Phrase
from ..pipeline.doc_inputs import copy_tokens, read_input
from ..pipeline.loading import DEFAULT_PIPELINE, read_language
from .writing import check_style, invent_name, write_hidden

_ANNOTATIONS = ("TAG", "POS", "MORPH", "DEP", "ENT_IOB", "SENT_START")


@registry.augmenters("spacy-normnet.Hide.v1")
def make_hiding_augmenter(
    hide: str = "names",
    share: float = 0.5,
    style: str = "words",
    pipeline: str = DEFAULT_PIPELINE,
) -> Augmenter:
    """Hide phrases in a random share of the examples.

    hide (str): "names", "nouns", "unpredictable", "random" or "none".
    style (str): What they are written as: "words", "letters", "types" or "nothing".
    pipeline (str): Finds the phrases. It does not become part of what is trained.
    """
    from .ways import PhraseFinder, check_way

    check_way(hide)
    check_style(style, share)
    if hide == "shortcuts":
        raise ValueError(
            "An augmenter sees one example at a time, so it cannot find shortcuts. Hide "
            "'names' or 'nouns', or use `spacy-normnet train --hide shortcuts`."
        )
    finder = PhraseFinder(pipeline)
    lang = None if hide in ("none", "random") else read_language(pipeline)

    def augment(nlp: Language, example: Example) -> Iterator[Example]:
        if lang is not None and nlp.lang not in (lang, "xx"):
            raise ValueError(
                f"The augmenter finds phrases with '{pipeline}', which is not for the "
                f"language '{nlp.lang}'. Set its `pipeline` to one that is."
            )
        gold, phrases = example.reference, []
        item = read_input(gold)
        # `spacy train` seeds the module's generator.
        if random.random() < share:
            (phrases,) = finder.find(hide, [item], seed=random.getrandbits(32))
        if not phrases:
            yield example
        elif _has_token_annotation(gold):
            reference = _replace_tokens(gold, phrases)
            yield Example(copy_tokens(nlp.vocab, reference), reference)
        else:
            yield replace_input(
                nlp, example, write_hidden(item, phrases, style, nlp.lang)
            )

    return augment


def _has_token_annotation(doc: Doc) -> bool:
    # The second text of a pair starts a sentence, which is no annotation.
    if read_input(doc)[1:] != (None, None):
        return False
    return bool(doc.spans) or any(map(doc.has_annotation, (*_ANNOTATIONS, "LEMMA")))


def _replace_tokens(gold: Doc, phrases: Sequence[Phrase]) -> Doc:
    """Replace the phrases' words one for one, so that all annotation stays in place.

    They become invented words: "someone" with a name's tags would teach a wrong thing.
    """
    words, salt = [token.text for token in gold], str(random.getrandbits(32))
    for phrase in phrases:
        for token in (
            gold.char_span(phrase.start, phrase.end, alignment_mode="expand") or ()
        ):
            words[token.i] = invent_name(token.text, salt)
    doc = Doc(gold.vocab, words, [bool(token.whitespace_) for token in gold])
    names: list[Any] = [name for name in _ANNOTATIONS if gold.has_annotation(name)]
    if "DEP" in names:
        names = [*(name for name in names if name != "SENT_START"), "HEAD"]
    names += ["ENT_TYPE", "ENT_KB_ID"] * ("ENT_IOB" in names)
    table: Any = gold.to_array([*names, "LEMMA"])
    doc.from_array([*names, "LEMMA"], table)
    for token, old in zip(doc, gold, strict=True):
        if old.lemma and token.text != old.text:
            token.lemma_ = token.text
    doc.cats = dict(gold.cats)
    for key, group in gold.spans.items():
        doc.spans[key] = [
            Span(doc, x.start, x.end, x.label, kb_id=x.kb_id) for x in group
        ]
    return doc
