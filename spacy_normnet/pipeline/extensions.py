"""The `Doc._` and `Span._` attributes, all derived from the stored records.

Getters are module-level functions, so that spawned processes can unpickle them.
"""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from spacy.tokens import Doc, Span

from ..slots import Normalized, SlotMap, insert_slots, name_slots
from .records import (
    Record,
    read_pair_gap,
    read_records,
    read_slot_format,
    read_variability,
    store,
)


class _Slots:
    """The slots of one doc."""

    def __init__(self, doc: Doc, slot_format: str) -> None:
        records = read_records(doc)
        cuts = sorted({record.cut for record in records if record.cut})
        self._text = doc.text
        self._format = slot_format
        names = name_slots((cut.key for cut in cuts), self._text, slot_format)
        self._spans = [(cut.start, cut.end, names[cut.key]) for cut in cuts]
        self.by_offsets = {(r.start, r.end): names[r.cut.key] for r in records if r.cut}
        self.whole = self.part(0, len(self._text))

    def part(self, start: int, end: int) -> Normalized:
        spans = [
            (a - start, b - start, n) for a, b, n in self._spans if start <= a < end
        ]
        return insert_slots(self._text[start:end], spans, self._format)


# Without this, reading the slot of every chunk would be quadratic in a doc's length.
_derived: WeakKeyDictionary[Doc, tuple[tuple[int, int], _Slots | None]] = (
    WeakKeyDictionary()
)


def _slots_of(doc: Doc) -> _Slots | None:
    state = (id(doc.user_data), len(doc.user_data))
    if doc not in _derived or _derived[doc][0] != state:
        slot_format = read_slot_format(doc)
        _derived[doc] = (
            state,
            None if slot_format is None else _Slots(doc, slot_format),
        )
    return _derived[doc][1]


def set_results(doc: Doc, records: Sequence[Record], slot_format: str) -> None:
    store(doc, records, slot_format)
    _derived.pop(doc, None)


def get_normalized_text(doc: Doc) -> str | None:
    slots = _slots_of(doc)
    return None if slots is None else slots.whole.text


def get_slots(doc: Doc) -> SlotMap | None:
    slots = _slots_of(doc)
    return None if slots is None else slots.whole.slots


def get_normalized_pair(doc: Doc) -> tuple[Normalized, Normalized] | None:
    slots, gap = _slots_of(doc), read_pair_gap(doc)
    if slots is None or gap is None:
        return None
    return slots.part(0, gap[0]), slots.part(gap[1], len(doc.text))


def slot_names(doc: Doc) -> dict[tuple[int, int], str]:
    """Map the character offsets of each normalized span to its slot."""
    slots = _slots_of(doc)
    return {} if slots is None else slots.by_offsets


def get_slot(span: Span) -> str | None:
    return slot_names(span.doc).get((span.start_char, span.end_char))


def get_is_normalized(span: Span) -> bool:
    return get_slot(span) is not None


_GETTERS: list[tuple[type[Doc] | type[Span], str, Callable[[Any], Any]]] = [
    (Doc, "normalized_text", get_normalized_text),
    (Doc, "slots", get_slots),
    (Doc, "normalized_pair", get_normalized_pair),
    (Span, "variability", read_variability),
    (Span, "is_normalized", get_is_normalized),
    (Span, "slot", get_slot),
]


def register_extensions() -> None:
    """Make the attributes available, to read stored docs without the component.

    Creating the component does this too. Importing the package does not, since
    spaCy imports it for every pipeline, and the names may be in use there.
    """
    for owner, name, getter in _GETTERS:
        if not owner.has_extension(name):
            owner.set_extension(name, getter=getter)
        elif (
            getattr(owner.get_extension(name)[2], "__module__", None)
            != getter.__module__
        ):
            raise ValueError(
                f"normnet sets {owner.__name__}._.{name}, but other code has registered "
                f"that extension. Rename it, or call {owner.__name__}.remove_extension"
                f"('{name}') before adding normnet."
            )
