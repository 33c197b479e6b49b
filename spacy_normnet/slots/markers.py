"""Name slots, in the format that the user chose."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import count, product
from string import ascii_uppercase

from .finding import Marker, MarkerFinder
from .patterns import FIELD, split_format


class SlotNamer:
    """Gives out the names that a `slot_format` describes, in order.

    wrapper (str): The format with all from its first field to its last as "{name}".
    """

    def __init__(self, slot_format: str) -> None:
        if not _is_valid(slot_format):
            raise ValueError(
                "slot_format must hold '{name}' or '{number}' exactly once, and may hold "
                "'{type}', as in '[{name}]' or '{type}_{number}', but it is "
                f"{slot_format!r}."
            )
        self._format = slot_format
        prefix, self._body, suffix = split_format(slot_format)
        self.wrapper = f"{prefix}{{name}}{suffix}"
        self._series: dict[str, Iterator[str]] = {}

    def held_by(self, text: str) -> list[Marker]:
        """Find what a text holds that could be taken for a slot of this format."""
        return MarkerFinder(self._format).find_any(text)

    def take(self, type: str, skipped: Collection[str]) -> str:
        """Give the next name. Each type counts by itself if the format shows types."""
        key = type if "{type}" in self._body else ""
        series = self._series.setdefault(key, self._names(key))
        return next(name for name in series if name not in skipped)

    def _names(self, type: str) -> Iterator[str]:
        letters = (
            "".join(p) for n in count(1) for p in product(ascii_uppercase, repeat=n)
        )
        body = self._body.replace("{type}", type)
        for number, name in enumerate(letters, 1):
            yield body.replace("{name}", name).replace("{number}", str(number))


def infer_format(wrapper: str, name: str) -> str:
    """Work out a `slot_format` from its wrapper and the name of one slot."""
    body = re.sub(r"\d+", "{number}", name)
    if body == name:
        body = re.sub(r"(?<![A-Z])[A-Z]{1,2}(?![A-Z])", "{name}", name, count=1)
    body = re.sub(r"[A-Z]+", "{type}", body)
    inferred = wrapper.replace("{name}", body)
    fits = _is_valid(inferred) and SlotNamer(inferred).wrapper == wrapper
    return inferred if fits else wrapper


def _is_valid(slot_format: str) -> bool:
    found = Counter(FIELD.findall(slot_format))
    return found["{name}"] + found["{number}"] == 1 and found["{type}"] <= 1
