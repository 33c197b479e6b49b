"""Labelled rows with their parsed texts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..data.examples import Example
from ..evaluating.pages import excerpt
from ..phrases.ranges import parse_inputs
from ..text.edits import Range
from .texts import Text, read_text


@dataclass(frozen=True, slots=True)
class Case(Example):
    """A labelled row. Rows with the same text, or pair of texts, share one Text."""

    text: Text = field(kw_only=True)

    def is_about(self, ranges: Sequence[Range]) -> bool:
        """Check whether the row's aspect overlaps one of the ranges."""
        first, last = self.item.aspect or (0, 0)
        return any(start < last and first < end for start, end in ranges)

    def quote(self, marks: Sequence[Range] = ()) -> dict[str, Any]:
        where = {"place": self.row.place, "label": self.label}
        return where | excerpt(self.item, marks)


def parse(
    nlp: Language,
    examples: Sequence[Example],
    disable: Sequence[str] = (),
    inspect: Callable[[Text, Doc], object] | None = None,
) -> list[Case]:
    """Run the pipeline once over each distinct text.

    inspect (Callable | None): Sees each Doc before it is dropped.
    """
    plain = [x.item._replace(aspect=None) for x in examples]
    items, texts = list(dict.fromkeys(plain)), {}
    for item, doc in zip(items, parse_inputs(nlp, items, disable), strict=True):
        texts[item] = read_text(item, doc)
        if inspect:
            inspect(texts[item], doc)
    return [
        Case(x.item, x.labels, x.group, x.row, text=texts[item])
        for x, item in zip(examples, plain, strict=True)
    ]


def group_by_text(cases: Iterable[Case]) -> dict[Text, list[Case]]:
    rows: dict[Text, list[Case]] = {}
    for case in cases:
        rows.setdefault(case.text, []).append(case)
    return rows


def drop_respellings(cases: Iterable[Case]) -> list[Case]:
    """Leave out the texts that repeat an earlier one in another case or spacing."""
    first: dict[object, Text] = {}
    return [x for x in cases if first.setdefault(x.item.key, x.text) is x.text]
