"""Find the phrases that a component scores and replaces."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product, takewhile
from typing import NamedTuple

from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler
from spacy.tokens import Doc, Span

from ..phrases.clean_parse import parse_cleaned
from ..phrases.names import Names
from ..phrases.span_getters import SpanGetter, get_noun_chunks
from ..scoring.types import Scores


class Found(NamedTuple):
    """The phrases of one text.

    doc (Doc): The doc itself, or its cleaned copy.
    spans (list[Span]): The phrases of that, which are scored and replaced.
    original (Doc): The doc itself.
    own (list[Span]): The phrases of the doc itself, which users read the results from.
    """

    doc: Doc
    spans: list[Span]
    original: Doc
    own: list[Span]

    @property
    def scored(self) -> list[Span]:
        """The spans, and then those of the doc's own that overlap none of them."""
        sources = find_overlaps(self.spans, [None] * len(self.spans), self.own)
        strays = (x for x, i in zip(self.own, sources, strict=True) if i is None)
        return [*self.spans, *strays]


class Finder:
    """Runs a span getter, on a cleaned copy of each doc that needs one."""

    def __init__(self, nlp: Language, get_spans: SpanGetter, truecase: bool) -> None:
        self.get_spans = get_spans
        self._nlp = nlp
        self._truecase = truecase

    def __call__(self, docs: Sequence[Doc], component: object) -> list[Found]:
        """Find each doc's phrases for a component, whatever it is called by now."""
        nlp, get_spans = self._nlp, self.get_spans
        before = components_before(nlp, component)

        def find(doc: Doc, original: Doc) -> list[Span]:
            if isinstance(get_spans, Names):
                return get_spans(doc, find_matches(nlp, before, doc, original))
            return list(get_spans(doc))

        own = [find(doc, doc) for doc in docs]
        copies = list(docs)
        # Entities and span groups are the user's own choice, made on the text as it is.
        if get_spans is get_noun_chunks or isinstance(get_spans, Names):
            copies = parse_cleaned(nlp, before, docs, self._truecase)
        return [
            Found(copy, spans if copy is doc else find(copy, doc), doc, spans)
            for doc, copy, spans in zip(docs, copies, own, strict=True)
        ]


def components_before(nlp: Language, component: object) -> list[str]:
    """Name the enabled components that run before one."""
    earlier = takewhile(lambda x: x[1] is not component, nlp.components)
    return [name for name, _ in earlier if name not in nlp.disabled]


def find_matches(
    nlp: Language, components: Iterable[str], copy: Doc, original: Doc
) -> Iterator[Span]:
    """Yield all that the rulers among some components match, overlaps too.

    `doc.ents` lacks each match that overlaps an entity which was there before it. Patterns
    mind case, so they are applied to the text as written as well as to its cleaned copy.
    """
    docs = [original] if copy is original else [original, copy]
    for doc, ruler in product(docs, map(nlp.get_pipe, components)):
        if isinstance(ruler, SpanRuler) and len(ruler):
            yield from ruler.match(doc)
        elif isinstance(ruler, EntityRuler) and len(ruler):
            for match, start, end in ruler.match(doc):
                label = doc.vocab.strings[match].partition(ruler.ent_id_sep)[0]
                yield Span(doc, start, end, label)


def find_overlaps(
    source: Sequence[Span], scores: Sequence[float | None], target: Sequence[Span]
) -> list[int | None]:
    """Find for each target span the highest-scoring source span that overlaps it."""
    if source is target or not target:
        return list(range(len(target)))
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


def move_scores(
    source: Sequence[Span], scores: Scores, target: Sequence[Span]
) -> Scores:
    """Give each target span the highest score among the source spans that overlap it."""
    return [
        None if i is None else scores[i] for i in find_overlaps(source, scores, target)
    ]
