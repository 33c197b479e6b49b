"""Collect the matches of the user's own rulers."""

from collections.abc import Iterable, Iterator

from spacy.pipeline import EntityRuler, SpanRuler
from spacy.tokens import Doc, Span


def find_matches(components: Iterable[object], doc: Doc) -> Iterator[Span]:
    """Yield all that the rulers among some components match, overlaps too.

    `doc.ents` lacks each match that overlaps an entity which was there before it.
    """
    for ruler in components:
        if isinstance(ruler, SpanRuler) and len(ruler):
            yield from ruler.match(doc)
        elif isinstance(ruler, EntityRuler) and len(ruler):
            for match, start, end in ruler.match(doc):
                label = doc.vocab.strings[match].partition(ruler.ent_id_sep)[0]
                yield Span(doc, start, end, label)
