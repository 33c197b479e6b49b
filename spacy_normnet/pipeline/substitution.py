"""Editing a doc's text while its pair and aspect stay right."""

from collections.abc import Iterable

from spacy.tokens import Doc

from ..edits import Edit, map_span, place_edits, splice
from ..mlm.passage import Range
from ..prompts.tasks import Item
from .records import read_pair_gap


def substitute(doc: Doc, aspect: Range | None, edits: Iterable[Edit]) -> Item:
    """An aspect that holds part of what is replaced grows to all that replaces it."""
    edits = sorted(edits)
    text, moved = splice(doc.text, edits), place_edits(edits)
    if (gap := read_pair_gap(doc)) is not None:
        first_end = map_span(0, gap[0], moved)[1]
        second_start = map_span(gap[1], len(doc.text), moved)[0]
        return Item(text[:first_end], text[second_start:])
    return Item(text, aspect=aspect and map_span(*aspect, moved))
