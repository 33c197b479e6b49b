"""From a doc to what a classifier reads."""

from spacy.tokens import Doc

from ..prompts.tasks import Item
from .extensions import get_normalized_pair, get_normalized_text, get_slots
from .records import read_aspect, read_pair_gap


def has_input(doc: Doc, needs: str | None) -> bool:
    """needs (str | None): "pair" or "aspect", as the task says."""
    read = read_pair_gap if needs == "pair" else read_aspect
    return needs is None or read(doc) is not None


def make_item(doc: Doc, needs: str | None, normalized: bool) -> Item:
    """The doc must have the input that the task needs."""
    text, slots = doc.text, get_slots(doc) if normalized else None
    if normalized and slots is None:
        raise ValueError(
            "The learner has normalized = true, but normnet has not run on this Doc. Put "
            "normnet before it. In training, list normnet and all components before it "
            "under annotating_components."
        )
    if needs == "pair" and (gap := read_pair_gap(doc)):
        if normalized and (pair := get_normalized_pair(doc)):
            return Item(pair[0].text, pair[1].text)
        return Item(text[: gap[0]], text[gap[1] :])
    aspect = read_aspect(doc) if needs == "aspect" else None
    if slots is None:
        return Item(text, aspect=aspect)
    return Item(
        get_normalized_text(doc) or "", aspect=aspect and slots.to_normalized(*aspect)
    )
