"""Turn a Doc into a classifier's input: raw, with slots, or with stand-in nouns."""

from collections.abc import Sequence

from spacy.tokens import Doc

from ..normnet.extensions import get_normalized_pair, get_normalized_text, require_slots
from ..pipeline.doc_inputs import edit_input, read_aspect, read_pair_gap
from ..text.edits import splice
from ..text.inputs import TextInput
from .paper.stand_ins import find_stand_ins

# By what a task needs: the input's name, how it is made, and the tasks that read it.
_KINDS = {
    None: ("a single text", "a plain text", "text"),
    "pair": ("a pair", "a Doc from make_pair", "paraphrase or inference"),
    "aspect": ("an aspect", "a Doc from make_aspect", "aspect"),
}


def read_kind(doc: Doc) -> str | None:
    """Say what a Doc has beside a text: a "pair", an "aspect", or None."""
    if read_pair_gap(doc) is not None:
        return "pair"
    return None if read_aspect(doc) is None else "aspect"


def check_kind(doc: Doc, needs: str | None, name: str) -> None:
    """Refuse a Doc of another kind than the task of the component `name` reads."""
    if (kind := read_kind(doc)) == needs:
        return
    (wanted, maker, _), (found, _, task) = _KINDS[needs], _KINDS[kind]
    reader = "read the data with 'spacy-normnet.Corpus.v1', or " * (kind is None)
    raise ValueError(
        f"'{name}' classifies {wanted}, but {doc.text[:40]!r} is {found}. Give it "
        f"{maker}. In training, {reader}set "
        f"its model.task to {task}."
    )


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
