"""Replace parts of a text with slots, and restore them."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from ..system.versions import check_version
from ..text.edits import Edit, OffsetMap, place_edits, splice
from .json_strings import find_json_strings
from .markers import Marker, find_markers, is_label, name_shapes
from .quotes import DOUBLE_QUOTES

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
        self,
        occurrences: Iterable[Occurrence],
        slot_format: str,
        checksum: str,
        lookalikes: Collection[str] = (),
    ) -> None:
        # An occurrence without a name is a word that `lexnorm` has respelt.
        self._changes = tuple(occurrences)
        self._occurrences = tuple(o for o in self._changes if o.name)
        self._offsets = OffsetMap([o[2:] for o in self._changes])
        self._format = slot_format
        self._checksum = checksum
        # The original text has these names in a form such as 'A' or "A,".
        self._lookalikes = frozenset(lookalikes)
        self._by_name: dict[str, list[Occurrence]] = {}
        for occurrence in self._occurrences:
            self._by_name.setdefault(occurrence.name, []).append(occurrence)
        self._shapes = name_shapes(self._by_name)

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
            return self._fill(text)[0]
        return splice(
            text,
            ((o.normalized_start, o.normalized_end, o.text) for o in self._changes),
        )

    def missing(self, text: str) -> list[str]:
        """List the slots that `restore` does not find in a text."""
        found = self if _checksum(text) == self._checksum else self._fill(text)[1]
        return [name for name in self if name not in found]

    def to_normalized(self, start: int, end: int) -> tuple[int, int]:
        """Map character offsets from the original text to the normalized one.

        A span that holds part of a replaced phrase grows to the whole slot.
        """
        return self._offsets.to_edited(start, end)

    def to_original(self, start: int, end: int) -> tuple[int, int]:
        """Map character offsets from the normalized text to the original one.

        A span that holds part of a slot grows to the whole phrase.
        """
        return self._offsets.to_original(start, end)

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
            **({"lookalikes": sorted(self._lookalikes)} if self._lookalikes else {}),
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
            } if slot_format.count("{name}") == 1:
                lookalikes = _read_lookalikes(data.get("lookalikes") or [])
                return cls(_read_occurrences(items), slot_format, checksum, lookalikes)
        raise ValueError(
            "This is not a stored SlotMap, which is an object with the keys 'version', "
            "'format', 'checksum' and 'occurrences'."
        )

    def _fill(self, text: str) -> tuple[str, Collection[str]]:
        """Fill an edited text, and say which slots it has."""
        # The text is cut into JSON strings, which are read decoded, and the rest.
        parts, done = [], 0
        for literal in find_json_strings(text):
            parts += [text[done : literal.start()], literal[0]]
            done = literal.end()
        parts.append(text[done:])
        contents = [self._decode(x) if i % 2 else x for i, x in enumerate(parts)]
        markers = [list(self._find(content)) for content in contents]
        # A writer who keeps the slots' own form elsewhere means something else by 'A'.
        if any(x.kind != "restyled" for some in markers for x in some):
            markers = [[x for x in some if x.kind != "restyled"] for some in markers]
        uses = Counter(marker.name for some in markers for marker in some)
        # While a slot keeps its number of uses, each use gets its own wording.
        wordings = {
            name: iter(known if uses[name] == len(known) else known[:1] * uses[name])
            for name, known in self._by_name.items()
        }
        for i, (content, some) in enumerate(zip(contents, markers, strict=True)):
            if not some:
                continue
            filled = splice(content, self._to_edits(content, some, wordings))
            if i % 2:
                if content == parts[i] and {filled[0], filled[-1]} <= DOUBLE_QUOTES:
                    filled = filled[1:-1]  # The slot took the place of these quotes.
                filled = json.dumps(filled, ensure_ascii=False)
            parts[i] = filled
        return "".join(parts), uses

    def _decode(self, literal: str) -> str:
        """Read a JSON string. One whose own quotes make it a slot stays as it is."""
        is_slot = any(x[:2] == (0, len(literal)) for x in self._find(literal))
        return literal if is_slot else str(json.loads(literal))

    def _find(self, text: str) -> Iterator[Marker]:
        done = 0
        for marker in find_markers(text, self._format, self._shapes):
            if marker.name not in self or marker.start < done:
                continue
            if marker.kind != "exact" and marker.name in self._lookalikes:
                continue
            if marker.kind == "restyled" and is_label(text, marker):
                continue
            yield marker
            done = marker.end

    def _to_edits(
        self,
        text: str,
        markers: Iterable[Marker],
        wordings: Mapping[str, Iterator[Occurrence]],
    ) -> Iterator[Edit]:
        done = 0
        for start, end, name, kind, before, after in markers:
            occurrence = next(wordings[name])
            size = occurrence.normalized_end - occurrence.normalized_start
            padding = size - len(self._format.replace("{name}", name))
            if padding and start > done and _is_padding(text, start - 1):
                start, padding = start - 1, padding - 1
            if padding and _is_padding(text, end):
                end += 1
            wording = occurrence.text
            if kind == "escaped":
                wording = json.dumps(wording, ensure_ascii=False)[1:-1]
            yield start, end, before + wording + after
            done = end


class Normalized(NamedTuple):
    """A normalized text and the slots that restore it."""

    text: str
    slots: SlotMap


def join_maps(
    maps: Sequence[SlotMap], text: str, lookalikes: Collection[str]
) -> SlotMap:
    """Give the last map whose normalized text this is, else one with all their slots."""
    checksum = _checksum(text)
    for slots in reversed(maps):
        if slots._checksum == checksum:
            return slots
    occurrences = (x for slots in maps for x in slots.occurrences)
    return SlotMap(occurrences, maps[0]._format if maps else "{name}", "", lookalikes)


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
    used = set(names.values())
    held = {x.name for x in find_markers(text, slot_format, name_shapes(used))}
    slots = SlotMap(occurrences, slot_format, _checksum(normalized), used & held)
    return Normalized(normalized, slots)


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


def _read_lookalikes(names: Any) -> list[str]:
    if not isinstance(names, list) or not all(isinstance(x, str) for x in names):
        raise ValueError(
            f"This stored SlotMap is damaged: 'lookalikes' is {names!r}, not a list of names."
        )
    return names
