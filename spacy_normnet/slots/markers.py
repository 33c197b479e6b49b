"""How slots are written in a text: naming them, and finding them again after edits."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import count, product
from string import ascii_uppercase
from typing import NamedTuple

from .quotes import DOUBLE_QUOTES

_FIELD = re.compile(r"\{(?:name|number|type)\}")
# After these, a letter is a label of its own: "option **A**", "a 'B' grade".
_LABEL_CUE = re.compile(
    r"""(\b(an?|answer( is|:)?|choice|grade|group|letter|option|part|plan|row|section|step"""
    r"""|type|vitamin) |['"]: ?|[{\[])$""",
    re.IGNORECASE,
)


class Marker(NamedTuple):
    """A slot as it stands in a text.

    before, after (str): What lies within its range and must be kept, such as a comma.
    kind (str): "exact"; "moved", if punctuation has come between name and quotes;
        "escaped", as in JSON or Markdown; or "restyled", as in 'A' and **A**.
    """

    start: int
    end: int
    name: str
    kind: str
    before: str = ""
    after: str = ""


class SlotNamer:
    """Gives out the names that a `slot_format` describes, in order.

    wrapper (str): The format with all from its first field to its last as "{name}".
    """

    def __init__(self, slot_format: str) -> None:
        fields = list(_FIELD.finditer(slot_format))
        found = Counter(field[0] for field in fields)
        if found["{name}"] + found["{number}"] != 1 or found["{type}"] > 1:
            raise ValueError(
                "slot_format must hold '{name}' or '{number}' exactly once, and may hold "
                "'{type}', as in '[{name}]' or '{type}_{number}', but it is "
                f"{slot_format!r}."
            )
        start, end = fields[0].start(), fields[-1].end()
        self.wrapper = f"{slot_format[:start]}{{name}}{slot_format[end:]}"
        self._body = slot_format[start:end]
        self._series: dict[str, Iterator[str]] = {}

    def held_by(self, text: str) -> list[Marker]:
        """Find what a text holds that could be taken for a slot of this format."""
        return find_markers(text, self.wrapper, name_shapes([next(self._names("A"))]))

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


def name_shapes(names: Iterable[str]) -> tuple[str, ...]:
    """Reduce names to their distinct shapes: "A" for any letters, "1" for any number."""
    return tuple(
        sorted({re.sub(r"\d+", "1", re.sub(r"[A-Z]+", "A", x)) for x in names})
    )


def find_markers(text: str, wrapper: str, shapes: tuple[str, ...]) -> list[Marker]:
    """Find all that is written like a slot of these shapes, overlaps too, in order."""
    if not shapes:
        return []
    markers = [
        Marker(
            *match.span("all"),
            match["name"].replace("\\", ""),
            kind,
            match.groupdict().get("before", ""),
            match.groupdict().get("after", ""),
        )
        for kind, pattern in _compile(wrapper, shapes)
        for match in pattern.finditer(text)
    ]
    # Of two ways to read one place, the first pattern's counts.
    return sorted({x.start: x for x in reversed(markers)}.values())


def is_label(text: str, marker: Marker) -> bool:
    """Check whether the words before a restyled marker show that it is no slot."""
    return bool(_LABEL_CUE.search(text, max(0, marker.start - 12), marker.start))


@lru_cache(maxsize=64)
def _compile(
    wrapper: str, shapes: tuple[str, ...]
) -> list[tuple[str, re.Pattern[str]]]:
    prefix, suffix = wrapper.split("{name}")

    def spell(part: str, escape: str = "") -> str:
        # Word processors and language models turn straight quotes into curly ones.
        return "".join(
            escape * (not x.isalnum()) + ('["“”]' if x == '"' else re.escape(x))
            for x in part
        )

    def name(escape: str = "") -> str:
        options = (
            spell(x, escape).replace("A", "[A-Z]+").replace("1", r"\d+") for x in shapes
        )
        return f"(?P<name>{'|'.join(options)})"

    sample = wrapper.replace("{name}", "A")
    left = r"(?<!\w)" if sample[0].isalnum() else ""
    right = r"(?!\w)" if sample[-1].isalnum() else ""
    exact, escape = spell(prefix) + name() + spell(suffix), r"\\?"
    forms = [("exact", left, exact, right)]
    if prefix in DOUBLE_QUOTES and suffix in DOUBLE_QUOTES:
        inner = rf"(?P<before>\**){name()}(?P<after>(?P=before)(?:['\u2019]s)?[,.;:!?…]{{0,3}})"
        emphasis = rf"(?P<before>\*{{1,3}}|__?|`){name()}(?P<after>(?P=before))"
        forms += [
            ("moved", r"(?<![\w\\])", rf'["“”„«]{inner}["“”»]', r"(?!\w)"),
            ("escaped", "", rf'\\"{inner}\\"', ""),
            ("restyled", r"(?<!\w)", rf"['\u2018]{inner}['\u2019]", r"(?!\w)"),
            ("restyled", r"(?<![\w*`])", emphasis, r"(?![\w*`])"),
        ]
    else:
        escaped = spell(prefix, escape) + name(escape) + spell(suffix, escape)
        forms += [
            ("moved", left, escaped, right),
            (
                "moved",
                r"(?<!\w)",
                f"(?P<before>__?){exact}(?P<after>(?P=before))",
                r"(?!\w)",
            ),
        ]
    return [(kind, re.compile(f"{a}(?=(?P<all>{b}){c})")) for kind, a, b, c in forms]
