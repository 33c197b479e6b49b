"""Replace parts of a text with slots, and restore them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import count, product
from string import ascii_uppercase
from typing import Any, NamedTuple

from .edits import Edit, OffsetMap, place_edits, splice
from .quotes import DOUBLE_QUOTES
from .versions import check_version

# Version 2 adds respellings. A map without any is still written as version 1.
FORMAT_VERSION = 2


class Occurrence(NamedTuple):
    """One use of a slot. Offsets count characters, and ends are exclusive.

    name (str): The slot, such as "A".
    text (str): What stood there in the original text.
    start, end (int): Its place in the original text.
    normalized_start, normalized_end (int): Its place in the normalized text.
    """

    name: str
    text: str
    start: int
    end: int
    normalized_start: int
    normalized_end: int


class SlotMap(Mapping[str, str]):
    """A read-only mapping from each slot's name to the text it first replaced."""

    def __init__(
        self, occurrences: Iterable[Occurrence], slot_format: str, checksum: str
    ) -> None:
        # An occurrence without a name is a word that `lexnorm` has respelt.
        self._changes = tuple(occurrences)
        self._occurrences = tuple(o for o in self._changes if o.name)
        self._format = slot_format
        self._checksum = checksum
        self._by_name: dict[str, list[Occurrence]] = {}
        for occurrence in self._occurrences:
            self._by_name.setdefault(occurrence.name, []).append(occurrence)

    def __getitem__(self, name: str) -> str:
        return self._by_name[name][0].text

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def __repr__(self) -> str:
        return f"SlotMap({dict(self)!r})"

    @property
    def occurrences(self) -> tuple[Occurrence, ...]:
        """All uses of the slots, in the order of the text."""
        return self._occurrences

    def restore(self, text: str) -> str:
        """Fill the slots in a text.

        text (str): The normalized text, which is restored exactly, or any other.
            There, known slots are filled in one pass and the rest is left alone.
        RETURNS (str): The text with its slots filled.
        """
        if _checksum(text) != self._checksum:
            return splice(text, self._find_slots(text))
        return splice(
            text,
            ((o.normalized_start, o.normalized_end, o.text) for o in self._changes),
        )

    def to_normalized(self, start: int, end: int) -> tuple[int, int]:
        """Map character offsets from the original text to the normalized one.

        A span that holds part of a replaced phrase grows to the whole slot.
        """
        return OffsetMap([o[2:] for o in self._changes]).to_edited(start, end)

    def to_original(self, start: int, end: int) -> tuple[int, int]:
        """Map character offsets from the normalized text to the original one.

        A span that holds part of a slot grows to the whole phrase.
        """
        return OffsetMap([o[2:] for o in self._changes]).to_original(start, end)

    def to_json(self) -> dict[str, Any]:
        """Convert to plain data, for `json.dumps` and `from_json`."""
        return {
            "version": 1 if self._changes == self._occurrences else FORMAT_VERSION,
            "format": self._format,
            "checksum": self._checksum,
            "occurrences": [
                {
                    "name": o.name,
                    "text": o.text,
                    "start": o.start,
                    "normalized": [o.normalized_start, o.normalized_end],
                }
                for o in self._changes
            ],
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "SlotMap":
        """Read what `to_json` returned."""
        match data:
            case {"version": version} if version not in (1, FORMAT_VERSION):
                check_version(version, FORMAT_VERSION, "SlotMap")
            case {
                "version": _,
                "format": str(slot_format),
                "checksum": str(checksum),
                "occurrences": [*items],
            }:
                check_slot_format(slot_format)
                return cls(_read_occurrences(items), slot_format, checksum)
        raise ValueError(
            "This is not a stored SlotMap, which is an object with the keys 'version', "
            "'format', 'checksum' and 'occurrences'."
        )

    def _find_slots(self, text: str) -> Iterator[Edit]:
        matches = [m for m in _find_markers(text, self._format) if m[2] in self]
        uses = Counter(match[2] for match in matches)
        seen: Counter[str] = Counter()
        done = 0
        for match in matches:
            (start, end), name = match.span(1), match[2]
            if start < done:
                continue
            # While a slot keeps its number of uses, each use gets its own wording.
            known = self._by_name[name]
            occurrence = known[seen[name] if uses[name] == len(known) else 0]
            seen[name] += 1
            padding = (
                occurrence.normalized_end - occurrence.normalized_start - (end - start)
            )
            if padding and start > done and _is_padding(text, start - 1):
                start, padding = start - 1, padding - 1
            if padding and _is_padding(text, end):
                end += 1
            yield start, end, occurrence.text
            done = end


class Normalized(NamedTuple):
    """A normalized text and the slots that restore it."""

    text: str
    slots: SlotMap


def check_slot_format(slot_format: str) -> None:
    if slot_format.count("{name}") != 1:
        raise ValueError(
            f"slot_format must hold '{{name}}' exactly once, as in '\"{{name}}\"' or "
            f"'[{{name}}]', but it is {slot_format!r}."
        )


def name_slots(keys: Iterable[str], text: str, slot_format: str) -> dict[str, str]:
    """Name distinct keys A, B, ..., Z, AA, ..., skipping names that the text holds."""
    taken = {match[2] for match in _find_markers(text, slot_format)}
    names = ("".join(p) for n in count(1) for p in product(ascii_uppercase, repeat=n))
    free = (name for name in names if name not in taken)
    return dict(zip(dict.fromkeys(keys), free, strict=False))


def insert_slots(
    text: str,
    spans: Sequence[tuple[int, int, str]],
    slot_format: str,
    respellings: Iterable[Edit] = (),
) -> Normalized:
    """Replace each (start, end, name), given in order and without overlap.

    respellings (Iterable[Edit]): lexnorm's edits, applied unless they overlap a slot.
    """
    edits = []
    previous_end, previous_marker = -1, ""
    for start, end, name in spans:
        marker = slot_format.replace("{name}", name)
        # A slot at the edge of a quotation would double its quote: keep them apart.
        before = (
            previous_marker[-1] if start == previous_end else text[start - 1 : start]
        )
        if {before, marker[0]} <= DOUBLE_QUOTES:
            marker = f" {marker}"
        if {marker[-1], text[end : end + 1]} <= DOUBLE_QUOTES:
            marker = f"{marker} "
        edits.append((start, end, marker))
        previous_end, previous_marker = end, marker
    names = {start: name for start, _, name in spans}
    taken = {i for start, end, _ in spans for i in range(start, end)}
    edits += [x for x in respellings if taken.isdisjoint(range(x[0], x[1]))]
    edits.sort()
    normalized = splice(text, edits)
    occurrences = [
        Occurrence(names.get(start, ""), text[start:end], start, end, *place)
        for start, end, *place in place_edits(edits)
    ]
    return Normalized(
        normalized, SlotMap(occurrences, slot_format, _checksum(normalized))
    )


def _find_markers(text: str, slot_format: str) -> Iterator[re.Match[str]]:
    """Find all slot-like strings, even overlapping ones, as groups (marker, name)."""
    prefix, suffix = (
        # Word processors and language models turn straight quotes into curly ones.
        re.escape(part).replace('"', '["“”]')
        for part in slot_format.split("{name}")
    )
    marker = slot_format.replace("{name}", "A")
    left = r"(?<!\w)" if marker[0].isalnum() else ""
    right = r"(?!\w)" if marker[-1].isalnum() else ""
    return re.finditer(f"{left}(?=({prefix}([A-Z]+){suffix}){right})", text)


def _is_padding(text: str, i: int) -> bool:
    return (
        text[i : i + 1] == " " and {text[i - 1], text[i + 1 : i + 2]} <= DOUBLE_QUOTES
    )


def _checksum(text: str) -> str:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=6).hexdigest()


def _read_occurrences(items: Iterable[Any]) -> Iterator[Occurrence]:
    done = 0
    for item in items:
        match item:
            case {
                "name": str(name),
                "text": str(text),
                "start": int(start),
                "normalized": [int(first), int(last)],
            } if done <= first < last + (not name):
                yield Occurrence(name, text, start, start + len(text), first, last)
                done = last
            case _:
                raise ValueError(
                    f"This stored slot is damaged or out of order: {item!r}."
                )
