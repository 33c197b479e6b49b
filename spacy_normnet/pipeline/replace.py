"""From decisions on spans to the characters that slots replace."""

import re
from collections.abc import Iterable, Sequence

from spacy.tokens import Doc, Span

from ..punctuation import DOUBLE_QUOTES, balance, find_partners, take_quotes
from .records import Cut, read_pair_gap
from .rules import Rule


class Replacer:
    """Applies a rule, within the limits that hold for every rule."""

    def __init__(
        self,
        rule: Rule,
        slot_format: str,
        protected_phrases: Iterable[str],
        protected_spans_key: str,
    ) -> None:
        self.slot_format = slot_format
        self._rule = rule
        self._brings_quotes = {slot_format[0], slot_format[-1]} <= DOUBLE_QUOTES
        self._protected_phrases = _compile_phrases(protected_phrases)
        self._protected_spans_key = protected_spans_key

    def __call__(
        self, doc: Doc, spans: Sequence[Span], unpredictable: Sequence[bool]
    ) -> list[Cut | None]:
        """RETURNS (list[Cut | None]): For each span. Cuts are equal or apart."""
        if not any(unpredictable):
            return [None] * len(spans)
        text = doc.text
        partners = find_partners(text)
        taken = self._protect(doc, text)
        cuts = [self._cut(span, text, partners) for span in spans]
        chosen = {
            cut.key
            for cut, flag in zip(cuts, unpredictable, strict=True)
            if flag and cut and not any(taken[cut.start : cut.end])
        }
        # Where cuts overlap, as those of a span group can, the longest wins.
        made: dict[tuple[int, int], Cut] = {}
        for cut in sorted(filter(None, cuts), key=lambda cut: cut.start - cut.end):
            if cut.key in chosen and not any(taken[cut.start : cut.end]):
                _mark(taken, cut.start, cut.end)
                made[cut.start, cut.end] = cut
        return [made.get((cut.start, cut.end)) if cut else None for cut in cuts]

    def _cut(self, span: Span, text: str, partners: dict[int, int]) -> Cut | None:
        replacement = self._rule(span)
        if replacement is None:
            return None
        part = replacement.span
        start, end = balance(text, part.start_char, part.end_char, partners)
        if start == end:
            return None
        if self._brings_quotes:
            start, end = take_quotes(text, start, end, partners)
        return Cut(start, end, replacement.key.casefold())

    def _protect(self, doc: Doc, text: str) -> bytearray:
        """RETURNS (bytearray): 1 for each character that no slot may take."""
        taken = bytearray(len(text))
        for span in doc.spans.get(self._protected_spans_key, []):
            _mark(taken, span.start_char, span.end_char)
        if self._protected_phrases is not None:
            for match in self._protected_phrases.finditer(text):
                _mark(taken, *match.span(1))
        if (gap := read_pair_gap(doc)) is not None and 0 < gap[1] < len(text):
            _mark(taken, gap[1] - 1, gap[1])
        return taken


def _mark(taken: bytearray, start: int, end: int) -> None:
    taken[start:end] = b"\1" * (end - start)


def _compile_phrases(phrases: Iterable[str]) -> re.Pattern[str] | None:
    """Match by characters, since tokenization varies with case, context and merges."""
    words = sorted(
        (phrase.split() for phrase in phrases), key=lambda w: -len(" ".join(w))
    )
    if not all(words):
        raise ValueError("protected_phrases holds an empty phrase. Remove it.")
    if not words:
        return None
    options = "|".join(r"\s+".join(map(re.escape, phrase)) for phrase in words)
    # spaCy doubles each "$" of a config whenever it saves and loads a pipeline.
    options = re.sub(r"(\\\$)+", r"\\$+", options)
    return re.compile(rf"(?<!\w)(?=({options})(?!\w))", re.IGNORECASE)
