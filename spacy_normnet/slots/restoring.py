"""Restore a text, whole or in pieces: what `SlotMap` and `SharedSlots` have in common."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from functools import cached_property
from typing import overload

from .filling import Filler, SlotTable
from .occurrences import KnownText, find_known
from .streaming import Stream


class Restorer(Mapping[str, str]):
    """Maps each slot of some normalized texts to the text that it first replaced."""

    def __init__(self, slot_format: str, lookalikes: Iterable[str] = ()) -> None:
        self._format = slot_format
        # What the original texts hold that only looks like a slot.
        self._lookalikes = set(lookalikes)
        self._texts: list[KnownText] = []
        self._wordings: dict[str, str] = {}

    def __getitem__(self, name: str) -> str:
        return self._wordings[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._wordings)

    def __len__(self) -> int:
        return len(self._wordings)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._wordings!r})"

    def restore(self, text: str) -> str:
        """Fill the slots in a text.

        text (str): A normalized text, which is restored exactly, or any other.
            There, known slots are filled in one pass and the rest is left alone.
        RETURNS (str): The text with its slots filled.
        """
        if known := find_known(self._texts, text):
            return known.undo(text)
        return self._make_filler().feed(text, is_last=True)

    @overload
    def restore_stream(self, pieces: Iterable[str | None]) -> Iterator[str]: ...

    @overload
    def restore_stream(
        self, pieces: AsyncIterable[str | None]
    ) -> AsyncIterator[str]: ...

    def restore_stream(
        self, pieces: Iterable[str | None] | AsyncIterable[str | None]
    ) -> Iterator[str] | AsyncIterator[str]:
        """Fill the slots in a text that arrives in pieces, such as a model's answer.

        pieces (Iterable | AsyncIterable): Strings, cut anywhere. None counts as empty.
        RETURNS (Iterator[str] | AsyncIterator[str]): Pieces that join to what `restore`
            gives for the whole text, each as soon as no later piece can change it.
        """
        stream = Stream(self._make_filler(), self._texts, self._table.wrapper)
        if isinstance(pieces, Iterable):
            return stream.restore(pieces)
        if isinstance(pieces, AsyncIterable):
            return stream.restore_async(pieces)
        raise TypeError(
            "restore_stream takes an iterator of strings, or an async one, but got "
            f"{pieces!r:.60}."
        )

    def missing(self, text: str) -> list[str]:
        """List the slots that `restore` does not find in a text."""
        if known := find_known(self._texts, text):
            found = {change.name for change in known.changes}
        else:
            filler = self._make_filler()
            filler.feed(text, is_last=True)
            found = set(filler.found)
        return [name for name in self if name not in found]

    def unknown(self, text: str) -> list[str]:
        """List the slots in a text that were never given out, such as invented ones."""
        if find_known(self._texts, text):
            return []
        finder = self._table.finder
        names = (
            marker.name
            for marker in finder.find_any(text)
            if marker.name not in self
            and self._lookalikes.isdisjoint([marker.name, marker.key])
            and finder.is_clearly_slot(marker)
        )
        return list(dict.fromkeys(names))

    @cached_property
    def _table(self) -> SlotTable:
        return SlotTable(self._texts, self._format)

    def _make_filler(self) -> Filler:
        return Filler(self._table, self._lookalikes)

    def _add_text(self, text: KnownText) -> None:
        self._texts.append(text)
        for change in text.changes:
            if change.name:
                self._wordings.setdefault(change.name, change.text)
        vars(self).pop("_table", None)
