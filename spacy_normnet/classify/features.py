"""Turn a Doc into a classifier's input: raw, with slots, or with stand-in nouns."""

from collections.abc import Sequence

from spacy.tokens import Doc

from ..normnet.extensions import get_normalized_pair, get_normalized_text, require_slots
from ..pipeline.doc_inputs import edit_input, read_aspect, read_pair_gap
from ..text.edits import splice
from ..text.inputs import TextInput
from .paper.stand_ins import find_stand_ins


def has_input(doc: Doc, needs: str | None) -> bool:
    """Check that the Doc has what a task needs: a "pair", an "aspect", or None."""
    read = read_pair_gap if needs == "pair" else read_aspect
    return needs is None or read(doc) is not None


def read_features(
    doc: Doc,
    needs: str | None,
    normalized: bool,
    stand_ins: Sequence[str] | None = None,
) -> TextInput:
    """Get a classifier's input from a Doc that has what the task needs."""
    aspect = read_aspect(doc) if needs == "aspect" else None
    if normalized and stand_ins is None:
        slots = require_slots(doc)
        if needs == "pair" and (pair := get_normalized_pair(doc)):
            return TextInput(pair[0].text, pair[1].text)
        text = get_normalized_text(doc) or ""
        return TextInput(text, aspect=aspect and slots.to_normalized(*aspect))
    edits = find_stand_ins(doc, stand_ins) if stand_ins else []
    if needs is None:
        return TextInput(splice(doc.text, edits))
    return edit_input(doc, aspect, edits)
