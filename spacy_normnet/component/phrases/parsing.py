"""Parse cleaned copies of texts, and list their names, values and nouns.

Odd capitals, markup and escapes mislead a parser, so it reads a copy without them. Whitespace
pads the copy to the offsets of its original, so that a phrase found in one fits the other.
The `find_` functions return plain ranges of `TextInput.joined`, which outlive their Docs.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, tee
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span

from ...base.doc_inputs import make_input, read_input
from ...base.edits import splice
from ...base.inputs import TextInput
from ...base.mentions import NOUN, Phrase, fold_phrase
from ...base.pipe import run_components
from ...base.progress import progress
from ...base.standard_forms import read_standard
from ...io.rows import MAX_CHARACTERS
from .escapes import unescape_in_place
from .layout import WRITTEN, find_markup, read_layout
from .names import Names, is_own_entity
from .span_getters import get_noun_chunks, replace_noun
from .truecasing import truecase

_PRESET: Any = ["NORM", "SENT_START", "ENT_IOB", "ENT_TYPE"]
_ANNOTATION = ("TAG", "POS", "MORPH", "LEMMA", "DEP")
_MERGES = ("merge_entities", "merge_noun_chunks")
_UNNEEDED = ("lemmatizer", "lexnorm", "normnet", "normnet_names", *_MERGES)


def clean_input(item: TextInput, recase: bool) -> TextInput:
    """Unescape a text and its pair, blank out their markup, and truecase if asked to."""

    def clean(text: str) -> str:
        text = splice(text, unescape_in_place(text))
        text = splice(text, find_markup(text))
        return truecase(text) if recase else text

    text = clean(item.text)
    if item.pair and item.text[-1:].strip() and text[-1].isspace():
        text += " "  # The space that `make_pair` puts after the text as it was written.
    return item._replace(text=text, pair=item.pair and clean(item.pair))


def make_copy(nlp: Language, item: TextInput, cleaned: TextInput) -> Doc:
    """Make an unannotated Doc of a cleaned input, which remembers how it was written."""
    doc = make_input(nlp, cleaned)
    doc.user_data[WRITTEN] = item.joined
    return doc


def parse_cleaned(
    nlp: Language, components: Sequence[str], docs: Sequence[Doc], recase: bool
) -> list[Doc]:
    """Return for each doc a cleaned and parsed copy, or the doc itself if it needs none.

    A doc needs a copy if it has markup, escapes, odd capitals or merged tokens.

    components (Sequence[str]): Those that annotated the docs. They run on the copies.
    recase (bool): Whether to truecase English text.
    """
    metas = {name: nlp.get_pipe_meta(name) for name in components}
    is_merged = any(meta.factory in _MERGES for meta in metas.values())
    assigned = {x for meta in metas.values() for x in meta.assigns}
    tags = not assigned.isdisjoint({"token.tag", "token.pos"})
    copies = {}
    for i, doc in enumerate(docs):
        is_tagged = doc.has_annotation("POS")
        if not (tags if is_tagged else "doc.ents" in assigned or not doc.ents):
            continue  # Its annotation came from elsewhere, and a copy would lack it.
        # lexnorm's forms already give the words their case.
        is_respelt = bool((standard := read_standard(doc)) and standard.edits)
        item = read_input(doc)
        is_recased = recase and is_tagged and doc.lang_ == "en" and not is_respelt
        if (cleaned := clean_input(item, is_recased)) != item or is_merged:
            copies[i] = make_copy(nlp, item, cleaned)
            _copy_own_entities(doc, copies[i])
            if is_respelt:
                copies[i].user_data.update(doc.user_data)
    needed = [
        nlp.get_pipe(name)
        for name, meta in metas.items()
        if meta.factory not in _UNNEEDED and "doc.cats" not in meta.assigns
    ]
    annotated = parse_unpadded(partial(run_components, needed), copies.values())
    parsed = dict(zip(copies, annotated, strict=True))
    return [parsed.get(i, doc) for i, doc in enumerate(docs)]


def _copy_own_entities(doc: Doc, copy: Doc) -> None:
    """Keep the entities with the user's own labels, whose patterns may mind case."""
    own = filter(is_own_entity, doc.ents)
    spans = [copy.char_span(x.start_char, x.end_char, x.label_) for x in own]
    if any(spans):
        copy.set_ents(list(filter(None, spans)), default="unmodified")


def parse_inputs(
    nlp: Language, items: Sequence[TextInput], disable: Iterable[str] = ()
) -> Iterator[Doc]:
    """Parse each input in sentence case and without markup, which keeps its offsets."""
    longest = max((len(item.joined) for item in items), default=1)
    batch_size = max(1, min(256, 4 * MAX_CHARACTERS // max(1, longest)))
    parse = partial(nlp.pipe, batch_size=batch_size, disable=list(disable))
    copies = (make_copy(nlp, x, clean_input(x, nlp.lang == "en")) for x in items)
    with progress(len(items), "Parsing") as bar:
        for doc in parse_unpadded(parse, copies):
            yield doc
            bar.update()


def find_names(doc: Doc) -> list[Phrase]:
    """List what `Names.v1` finds. It needs no parser."""
    return Names().find(doc)


def find_values(doc: Doc) -> list[Phrase]:
    """List the e-mail addresses, amounts, dates and other values. It needs no annotation."""
    return list(read_layout(doc).values)


def find_nouns(doc: Doc) -> list[Phrase]:
    """List what the rule `noun` takes of each noun chunk."""
    layout, nouns, done = read_layout(doc), [], 0
    for chunk in get_noun_chunks(doc):
        if (found := replace_noun(chunk)) is None:
            continue
        start, end = layout.fit(found.span.start_char, found.span.end_char)
        if done <= start < end:
            key = layout.value_key(start, end) or fold_phrase(found.key)
            is_plural = "Plur" in chunk.root.morph.get("Number", [])
            nouns.append(Phrase(start, end, key, NOUN, is_plural))
            done = end
    keys = {noun.key for noun in nouns}
    repeats = (x._replace(type=NOUN) for x in layout.values if x.key in keys)
    return combine(nouns, repeats)


def find_bystanders(doc: Doc) -> list[Phrase]:
    """List the nouns that follow a preposition and have no adjective, so are rarely judged."""
    return [
        Phrase(noun.span.start_char, noun.span.end_char, noun.span.text, NOUN)
        for chunk in get_noun_chunks(doc)
        if chunk.root.dep_ in ("pobj", "obl")
        and not any(token.pos_ in ("ADJ", "ADV") for token in chunk)
        and (noun := replace_noun(chunk)) is not None
    ]


def combine(first: Sequence[Phrase], second: Iterable[Phrase]) -> list[Phrase]:
    """Return the first phrases, and those of the second that overlap none of them."""
    taken = {i for x in first for i in range(x.start, x.end)}
    free = (x for x in second if taken.isdisjoint(range(x.start, x.end)))
    return sorted([*first, *free])


def parse_unpadded(
    parse: Callable[[Iterable[Doc]], Iterable[Doc]], copies: Iterable[Doc]
) -> Iterator[Doc]:
    """Parse cleaned copies, hiding from `parse` the spaces that pad their decoded escapes.

    A recognizer mistypes a name that such padding follows.
    """
    items, ahead = tee((copy, _find_kept(copy)) for copy in copies)
    parsed = parse(_unpad(copy, kept) if kept else copy for copy, kept in ahead)
    for (copy, kept), doc in zip(items, parsed, strict=True):
        if not kept:
            yield doc
        elif len(doc) == len(kept):
            yield _annotate(copy, doc, np.array(kept))
        else:  # A component has merged or split tokens.
            yield from parse([copy])


def _find_kept(copy: Doc) -> list[int]:
    """List the tokens that are no padding, or nothing if the text has no escapes."""
    if "\\" not in copy.user_data[WRITTEN]:
        return []
    return [x.i for x in copy if x.i == 0 or x.text.strip(" \xa0")]


def _unpad(copy: Doc, kept: list[int]) -> Doc:
    """Make a doc of the kept tokens alone."""
    spaces = [" " in copy[a:b].text_with_ws for a, b in pairwise([*kept, len(copy)])]
    bare = Doc(copy.vocab, [copy[i].text for i in kept], spaces)
    table: Any = copy.to_array(_PRESET)[kept]
    return bare.from_array(_PRESET, table)


def _annotate(copy: Doc, bare: Doc, kept: np.ndarray) -> Doc:
    """Copy the annotation of the unpadded doc back. Padding depends on the word before it."""
    places = np.arange(len(copy))
    rows = np.searchsorted(kept, places, side="right") - 1
    is_padding = kept[rows] != places
    names: Any = [x for x in _ANNOTATION if bare.has_annotation(x)]
    names.append("HEAD" if "DEP" in names else "SENT_START")
    table: Any = bare.to_array(names).reshape(len(bare), -1)[rows]
    table[is_padding] = 0
    if "DEP" in names:
        heads = kept[[token.head.i for token in bare]][rows]
        table[:, -1] = np.where(is_padding, kept[rows], heads) - places
        table[is_padding, names.index("DEP")] = copy.vocab.strings.add("dep")
    copy.from_array(names, table)
    if bare.has_annotation("ENT_IOB"):
        ents = ((kept[x.start], kept[x.end - 1] + 1, x.label) for x in bare.ents)
        copy.set_ents([Span(copy, *x) for x in ents])
    return copy
