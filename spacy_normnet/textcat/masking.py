"""Replace phrases by placeholders, and the augmenter that does so in `spacy train`.

The style says what a phrase becomes: an ordinary word, a letter, a typed slot or nothing.
`strategies.py` chooses the phrases.
"""

import random
import re
from collections.abc import Iterator, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry

from ..base.doc_inputs import copy_tokens, read_input
from ..base.edits import agree_articles
from ..base.inputs import TextInput
from ..base.mentions import Phrase, choose_words
from ..base.pipelines import DEFAULT_PIPELINE, read_language
from ..slots.finding import SlotNamer
from .corpus import Augmenter, replace_input

_SLOT_FORMATS = {"letters": '"{name}"', "types": "{type}_{number}"}
STYLES = ("words", *_SLOT_FORMATS, "nothing")
_SYLLABLES = [
    a + b + c for a in "bdfgklmnprstvz" for b in "aeiou" for c in ("", "l", "n", "r")
]
# The texts' language is checked when so many examples have been seen.
_CHECKED_AFTER = (20, 200)
_ANNOTATIONS = ("TAG", "POS", "MORPH", "DEP", "ENT_IOB", "SENT_START")


def check_style(style: str, share: float) -> None:
    """Refuse an unknown style, or a `share` that is not between 0 and 1."""
    if style not in STYLES:
        raise ValueError(f"Unknown style {style!r}. Use one of: {', '.join(STYLES)}.")
    if not 0 <= share <= 1:
        raise ValueError(f"share must be from 0 to 1, but it is {share}.")


def write_hidden(
    item: TextInput, phrases: Sequence[Phrase], style: str, lang: str | None
) -> TextInput:
    """Return an input with its phrases, which must be in order, replaced by placeholders."""
    placeholders = choose_placeholders(phrases, style)
    edits = [
        (x.start, x.end, new) for x, new in zip(phrases, placeholders, strict=True)
    ]
    if item.aspect is not None:  # An aspect must not be deleted.
        first, last = item.aspect
        edits = [
            (a, b, new or "thing" * (a < last and first < b)) for a, b, new in edits
        ]
    agrees = lang == "en" and style != "nothing"
    return item.edit(agree_articles(item.joined, edits) if agrees else edits)


def choose_placeholders(phrases: Sequence[Phrase], style: str) -> list[str]:
    """Return each phrase's placeholder. Phrases with the same key get the same one."""
    if style == "nothing":
        return [""] * len(phrases)
    if style == "words":
        return choose_words((x.key, x.type, x.is_plural) for x in phrases)
    namer = SlotNamer(_SLOT_FORMATS[style])
    chosen: dict[str, str] = {}
    for _, _, key, kind, _ in phrases:
        if key not in chosen:
            chosen[key] = namer.wrapper.replace("{name}", namer.take(kind, ()))
    return [chosen[x.key] for x in phrases]


def invent_name(wording: str, salt: str = "") -> str:
    """Replace each word by an invented one. The same word and salt give the same result."""

    def word(old: re.Match[str]) -> str:
        new = "".join(random.Random(old[0].lower() + salt).choices(_SYLLABLES, k=3))
        return new if old[0].islower() else new.capitalize()

    return re.sub(r"[^\W\d_]{2,}", word, wording)


@registry.augmenters("spacy-normnet.Hide.v1")
def make_hiding_augmenter(
    hide: str = "names",
    share: float = 0.5,
    style: str = "words",
    pipeline: str = DEFAULT_PIPELINE,
) -> Augmenter:
    """Make an augmenter that masks phrases in a fraction of the training examples.

    hide (str): "names", "values", "nouns", "unpredictable", "random" or "none".
    share (float): The fraction of the examples to mask.
    style (str): What replaces a phrase: "words", "letters", "types" or "nothing".
    pipeline (str): Finds the phrases. It does not become part of what is trained.
    """
    from .strategies import PhraseFinder, check_strategy, needs_pipeline

    check_strategy(hide)
    check_style(style, share)
    if hide == "shortcuts":
        raise ValueError(
            "An augmenter sees one example at a time, so it cannot find shortcuts. Hide "
            "'names' or 'nouns', or use `spacy-normnet train --hide shortcuts`."
        )
    finder = PhraseFinder(pipeline)
    # Every `spacy.load` imports this module, also where only an exported model can run.
    from ..base.language import check_language

    lang = read_language(pipeline) if needs_pipeline(hide) else None
    first_texts: list[str] = []

    def augment(nlp: Language, example: Example) -> Iterator[Example]:
        if lang is not None and nlp.lang not in (lang, "xx"):
            raise ValueError(
                f"The augmenter finds phrases with '{pipeline}', which is not for the "
                f"language '{nlp.lang}'. Set its `pipeline` to one that is."
            )
        if len(first_texts) < _CHECKED_AFTER[-1]:
            first_texts.append(read_input(example.reference).joined)
            if len(first_texts) in _CHECKED_AFTER:
                check_language(first_texts, lang, "The corpus")
        is_read_once = nlp.config["training"]["max_epochs"] != -1
        for is_hidden in _draw_forms(share, is_read_once):
            yield hide_in(nlp, example) if is_hidden else example

    def hide_in(nlp: Language, example: Example) -> Example:
        gold = example.reference
        item = read_input(gold)
        (phrases,) = finder.find(hide, [item], seed=random.getrandbits(32))
        if not phrases:
            return example
        if _has_token_annotation(gold):
            reference = _replace_tokens(gold, phrases)
            return Example(copy_tokens(nlp.vocab, reference), reference)
        return replace_input(nlp, example, write_hidden(item, phrases, style, nlp.lang))

    return augment


def _draw_forms(share: float, is_read_once: bool) -> list[bool]:
    """Decide how many copies of an example to yield, and which of them to mask.

    spaCy usually reads a corpus once, and reuses it in every epoch. That corpus must hold
    each example both masked and unmasked: the rarer form once, and the other as often as
    gives the fraction `share` on average.
    """
    # `spacy train` seeds the module's generator.
    if not (is_read_once and 0 < share < 1):
        return [random.random() < share]
    rarer = min(share, 1 - share)
    copies = int((1 - rarer) / rarer + random.random())
    return [share <= 0.5, *[share > 0.5] * copies]


def _has_token_annotation(doc: Doc) -> bool:
    """Check for tags, a parse, entities or spans, which a new tokenization would lose."""
    # The second text of a pair starts a sentence, which is no annotation.
    if read_input(doc)[1:] != (None, None):
        return False
    return bool(doc.spans) or any(map(doc.has_annotation, (*_ANNOTATIONS, "LEMMA")))


def _replace_tokens(gold: Doc, phrases: Sequence[Phrase]) -> Doc:
    """Replace the phrases' tokens one for one, so that all annotation stays in place.

    They become invented words, since "someone" with a name's tags would be a wrong example.
    """
    words, salt = [token.text for token in gold], str(random.getrandbits(32))
    for phrase in phrases:
        span = gold.char_span(phrase.start, phrase.end, alignment_mode="expand")
        for token in span or ():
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
