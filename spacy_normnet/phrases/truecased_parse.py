"""Parsing a truecased copy of a doc whose capitals would mislead the tagger."""

from collections.abc import Sequence
from itertools import takewhile

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..pipeline.doc_inputs import make_input, read_input
from ..pipeline.pipe import run_components
from ..pipeline.standard_forms import read_standard
from ..text.inputs import TextInput
from .truecasing import truecase

_RULERS = ("entity_ruler", "span_ruler")


def truecase_input(item: TextInput, lang: str | None) -> TextInput:
    """Truecase a text, and its pair, if they are English."""
    if lang != "en":
        return item
    return item._replace(
        text=truecase(item.text), pair=item.pair and truecase(item.pair)
    )


def components_before(nlp: Language, component: object) -> list[str]:
    """Name the enabled components that run before one, whatever it is called by now."""
    before = takewhile(lambda x: x[1] is not component, nlp.components)
    return [name for name, _ in before if name not in nlp.disabled]


def parse_truecased(
    nlp: Language, components: Sequence[str], docs: Sequence[Doc]
) -> list[Doc]:
    """Give each doc itself, or a copy in sentence case with the same offsets.

    components (Sequence[str]): Those that annotated the docs. They run on the copies.
    """
    metas = {name: nlp.get_pipe_meta(name) for name in components}
    needed = [
        x
        for x, meta in metas.items()
        if meta.factory not in ("lexnorm", "normnet") and "doc.cats" not in meta.assigns
    ]
    rulers = [name for name in needed if metas[name].factory in _RULERS]
    if not any({"token.tag", "token.pos"} & set(metas[x].assigns) for x in needed):
        return list(docs)
    copies = {}
    for i, doc in enumerate(docs):
        standard = read_standard(doc)
        if not doc.has_annotation("POS") or (standard and standard.edits):
            continue  # It was not tagged by these, or lexnorm's forms would be lost.
        item = read_input(doc)
        if (recased := truecase_input(item, doc.lang_)) != item:
            copies[i] = make_input(nlp, recased)
            if rulers:
                _copy_ruled_entities(nlp, rulers, doc, copies[i])
    stream = run_components(map(nlp.get_pipe, needed), copies.values())
    parsed = dict(zip(copies, stream, strict=True))
    return [parsed.get(i, doc) for i, doc in enumerate(docs)]


def find_overlaps(
    source: Sequence[Span], scores: Sequence[float | None], target: Sequence[Span]
) -> list[int | None]:
    """Find for each target span the highest-scoring source span that overlaps it."""
    if source is target:
        return list(range(len(source)))
    owners = {
        offset: i
        for i, x in enumerate(source)
        for offset in range(x.start_char, x.end_char)
    }
    found = (
        {owners[k] for k in range(x.start_char, x.end_char) if k in owners}
        for x in target
    )
    return [
        max(sorted(some), key=lambda i: scores[i] or 0, default=None) for some in found
    ]


def _copy_ruled_entities(
    nlp: Language, rulers: Sequence[str], doc: Doc, copy: Doc
) -> None:
    """Apply the user's patterns to the text as it was written, since they mind case."""
    ruled = doc.copy()
    ruled.set_ents([], default="missing")
    for name in rulers:
        ruled = nlp.get_pipe(name)(ruled)
    spans = (copy.char_span(x.start_char, x.end_char, x.label_) for x in ruled.ents)
    copy.set_ents([span for span in spans if span is not None], default="unmodified")
