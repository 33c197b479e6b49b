"""A labelled row with its parsed text, and its excerpt for the report."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..text.edits import Range
from ..text.inputs import TextInput
from .texts import Text

# Of a longer text, the report quotes this many characters around the first mark.
_EXCERPT = 400


class Case(NamedTuple):
    """A labelled row. Rows with the same text, or pair of texts, share one Text.

    group (str | None): Its value in the group column, if there is one.
    """

    place: str
    text: Text
    aspect: Range | None
    label: str
    group: str | None = None

    @property
    def item(self) -> TextInput:
        return self.text.item._replace(aspect=self.aspect)

    def is_about(self, ranges: Sequence[Range]) -> bool:
        """Check whether the row's aspect overlaps one of the ranges."""
        first, last = self.aspect or (0, 0)
        return any(start < last and first < end for start, end in ranges)

    def quote(self, marks: Sequence[Range] = ()) -> dict[str, Any]:
        return {"place": self.place, "label": self.label, **excerpt(self.item, marks)}


def excerpt(item: TextInput, marks: Sequence[Range]) -> dict[str, Any]:
    """Quote an input around the first of some marks, which are in order."""
    text, start, end = item.joined, 0, _EXCERPT
    if len(text) > _EXCERPT and marks:
        start = max(0, marks[0][0] - _EXCERPT // 2)
        end = start + _EXCERPT
    shift = (start > 0) - start
    has_pair = item.pair is not None and start < item.second_start < end
    return {
        "text": "…" * (start > 0) + text[start:end] + "…" * (end < len(text)),
        "pair_start": item.second_start + shift if has_pair else None,
        "aspect": item.aspect and text[slice(*item.aspect)],
        "marks": [[a + shift, min(b, end) + shift] for a, b in marks if a < end],
    }


def group_by_text(cases: Sequence[Case]) -> dict[Text, list[Case]]:
    rows: dict[Text, list[Case]] = {}
    for case in cases:
        rows.setdefault(case.text, []).append(case)
    return rows
