"""Convert spaCy's spans to a scorer's input, and its scores back to spans."""

from collections.abc import Sequence
from itertools import compress

from spacy.tokens import Doc, Span

from ..phrases.layout import read_layout
from ..phrases.names import name_key
from ..pipeline.doc_inputs import read_pair_gap
from ..pipeline.standard_forms import read_standard
from ..scoring.types import Passage, Scores
from ..text.edits import Range, StandardText
from ..text.mentions import fold_phrase


def make_passage(
    doc: Doc, spans: Sequence[Span], wanted: Sequence[bool] | None = None
) -> Passage:
    """Build a scorer's input. Spans with the same text, ignoring case, are one phrase.

    So are the mentions of one name. After `lexnorm`, the passage is the standard text.

    wanted (Sequence[bool] | None): For each span, whether its phrase needs a score.
    """
    standard = read_standard(doc) or StandardText(
        read_layout(doc).with_markup(doc.text), ()
    )
    move, gap = standard.offsets.to_standard, read_pair_gap(doc)
    phrases: dict[str, list[Range]] = {}
    for span in spans:
        place = move(span.start_char, span.end_char)
        phrases.setdefault(_phrase(span), []).append(place)
    starts = [move(token.idx, token.idx)[0] for token in doc if token.is_sent_start]
    only = None
    if wanted is not None:
        needed = set(map(_phrase, compress(spans, wanted)))
        only = {i for i, phrase in enumerate(phrases) if phrase in needed}
    return Passage(
        standard.text, list(phrases.values()), starts, gap and move(*gap), only
    )


def spread_scores(spans: Sequence[Span], phrase_scores: Scores) -> Scores:
    """Give each span the score of its phrase."""
    phrases = [_phrase(span) for span in spans]
    scores = dict(zip(dict.fromkeys(phrases), phrase_scores, strict=True))
    return [scores[phrase] for phrase in phrases]


def standard_wording(doc: Doc, start: int, text: str) -> str:
    """Get lexnorm's standard form of `text`, which stands in the Doc at `start`."""
    standard = read_standard(doc)
    if standard is None:
        return text
    return standard.text[slice(*standard.offsets.to_standard(start, start + len(text)))]


def _phrase(span: Span) -> str:
    return fold_phrase(
        name_key(span) or standard_wording(span.doc, span.start_char, span.text)
    )
