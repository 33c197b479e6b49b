"""Work out which characters to replace, given the spans that are unpredictable."""

from collections.abc import Sequence

import regex
from spacy.tokens import Doc, Span

from ..phrases.names import entity_type, name_key
from ..phrases.rules import Rule
from ..pipeline.doc_inputs import read_pair_gap
from ..pipeline.protection import Protection, mark
from ..pipeline.standard_forms import read_standard
from ..slots.quotes import DOUBLE_QUOTES, balance, find_partners, take_quotes
from ..text.edits import Range
from ..text.mentions import NOUN, fold_phrase
from .passages import standard_wording
from .records import SlotRange


class Replacer:
    """Applies a replacement rule, respecting protected text, quotes and overlaps."""

    def __init__(self, rule: Rule, slot_format: str, protection: Protection) -> None:
        self.slot_format = slot_format
        self.rule = rule
        self._brings_quotes = {slot_format[0], slot_format[-1]} <= DOUBLE_QUOTES
        self._protection = protection

    def __call__(
        self, doc: Doc, spans: Sequence[Span], unpredictable: Sequence[bool]
    ) -> list[SlotRange | None]:
        """Find the range to replace for each span, if any. Ranges are equal or disjoint.

        spans (Sequence[Span]): Of the doc, or of its truecased copy.
        """
        if not any(unpredictable):
            return [None] * len(spans)
        cuts, taken = self._find_cuts(doc, spans)
        chosen = {
            cut.key
            for cut, flag in zip(cuts, unpredictable, strict=True)
            if flag and cut and not any(taken[cut.start : cut.end])
        }
        # Where cuts overlap, as those of a span group can, the longest wins.
        made: dict[tuple[int, int], SlotRange] = {}
        for cut in sorted(filter(None, cuts), key=lambda cut: cut.start - cut.end):
            if cut.key in chosen and not any(taken[cut.start : cut.end]):
                mark(taken, cut.start, cut.end)
                made[cut.start, cut.end] = cut
        return [made.get((cut.start, cut.end)) if cut else None for cut in cuts]

    def can_replace(self, doc: Doc, spans: Sequence[Span]) -> list[bool]:
        """Check for each span whether its score could lead to a slot."""
        cuts, taken = self._find_cuts(doc, spans)
        return [cut is not None and not any(taken[cut.start : cut.end]) for cut in cuts]

    def _find_cuts(
        self, doc: Doc, spans: Sequence[Span]
    ) -> tuple[list[SlotRange | None], bytearray]:
        """Apply the rule to each span, and mark the characters that must stay."""
        text = doc.text
        partners = find_partners(text)
        taken = self._protection(doc, text)
        if (gap := read_pair_gap(doc)) is not None and 0 < gap[1] < len(text):
            mark(taken, gap[1] - 1, gap[1])
        clusters = _find_clusters(text)
        cuts = [self._cut(span, text, partners, clusters) for span in spans]
        return cuts, taken

    def _cut(
        self,
        span: Span,
        text: str,
        partners: dict[int, int],
        clusters: dict[int, Range],
    ) -> SlotRange | None:
        replacement = self.rule(span)
        if replacement is None:
            return None
        part = replacement.span
        start, end = part.start_char, part.end_char
        # Words that lexnorm merged are replaced together.
        if standard := read_standard(span.doc):
            start, end = standard.offsets.to_original(
                *standard.offsets.to_standard(start, end)
            )
        start, end = clusters.get(start, (start,))[0], clusters.get(end, (0, end))[1]
        start, end = balance(text, start, end, partners)
        if not any(map(str.isalnum, text[start:end])):
            return None
        if self._brings_quotes:
            start, end = take_quotes(text, start, end, partners)
        if (name := name_key(span)) and part == span:
            return SlotRange(start, end, fold_phrase(name), span.label_)
        key = replacement.key
        if text.endswith(key, 0, part.end_char):
            key = standard_wording(span.doc, part.end_char - len(key), key)
        return SlotRange(start, end, fold_phrase(key), entity_type(part.root) or NOUN)


def _find_clusters(text: str) -> dict[int, Range]:
    """Map each offset inside a grapheme, such as an emoji sequence, to its range."""
    graphemes = () if text.isascii() else regex.finditer(r"\X", text)
    return {i: x.span() for x in graphemes for i in range(x.start() + 1, x.end())}
