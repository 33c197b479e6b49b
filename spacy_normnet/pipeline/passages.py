"""From spaCy's spans to a scorer's passages, and from its scores back."""

from collections.abc import Sequence

from spacy.tokens import Doc, Span

from ..mlm.passage import Passage, Range, Scores
from .records import read_pair_gap


def make_passage(doc: Doc, spans: Sequence[Span]) -> Passage:
    """Spans with the same text, ignoring case, are one phrase."""
    phrases: dict[str, list[Range]] = {}
    for span in spans:
        phrases.setdefault(_phrase(span), []).append((span.start_char, span.end_char))
    sentence_starts = [token.idx for token in doc if token.is_sent_start]
    return Passage(
        doc.text, list(phrases.values()), sentence_starts, read_pair_gap(doc)
    )


def spread_scores(spans: Sequence[Span], phrase_scores: Scores) -> Scores:
    """Give each span the score of its phrase."""
    phrases = [_phrase(span) for span in spans]
    scores = dict(zip(dict.fromkeys(phrases), phrase_scores, strict=True))
    return [scores[phrase] for phrase in phrases]


def _phrase(span: Span) -> str:
    return span.text.casefold()
