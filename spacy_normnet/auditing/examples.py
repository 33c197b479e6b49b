"""A labelled row with its parsed Doc, and its excerpt for the report."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spacy.tokens import Doc

from ..base.doc_inputs import read_pair_gap
from ..edits import Range

# Of a longer text, the report quotes this many characters around the first mark.
_EXCERPT = 400


class Case(NamedTuple):
    """A labelled row. Rows with the same text, or pair of texts, share one Doc."""

    place: str
    doc: Doc
    aspect: Range | None
    label: str

    def is_about(self, ranges: Sequence[Range]) -> bool:
        """Check whether the row's aspect overlaps one of the ranges."""
        first, last = self.aspect or (0, 0)
        return any(start < last and first < end for start, end in ranges)

    def quote(self, marks: Sequence[Range] = ()) -> dict[str, Any]:
        text, start, end = self.doc.text, 0, _EXCERPT
        if len(text) > _EXCERPT and marks:
            start = max(0, marks[0][0] - _EXCERPT // 2)
            end = start + _EXCERPT
        excerpt = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
        shift = (start > 0) - start
        gap = read_pair_gap(self.doc)
        return {
            "place": self.place,
            "label": self.label,
            "text": excerpt,
            "pair_start": gap[1] + shift if gap and start < gap[1] < end else None,
            "aspect": self.aspect and text[slice(*self.aspect)],
            "marks": [[a + shift, min(b, end) + shift] for a, b in marks if a < end],
        }


def group_by_text(cases: Sequence[Case]) -> dict[Doc, list[Case]]:
    groups: dict[Doc, list[Case]] = {}
    for case in cases:
        groups.setdefault(case.doc, []).append(case)
    return groups
