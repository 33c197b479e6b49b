"""What a hidden phrase is written as: an ordinary word, a letter, a typed slot or nothing."""

import random
import re
from collections.abc import Sequence

from ..slots.markers import SlotNamer
from ..text.articles import agree_articles
from ..text.inputs import TextInput
from ..text.mentions import Phrase
from ..text.stand_ins import choose_words

_SLOT_FORMATS = {"letters": '"{name}"', "types": "{type}_{number}"}
STYLES = ("words", *_SLOT_FORMATS, "nothing")

_SYLLABLES = [
    a + b + c for a in "bdfgklmnprstvz" for b in "aeiou" for c in ("", "l", "n", "r")
]


def check_style(style: str, share: float) -> None:
    """Refuse an unknown style, or a share of rows that is none."""
    if style not in STYLES:
        raise ValueError(f"Unknown style {style!r}. Use one of: {', '.join(STYLES)}.")
    if not 0 <= share <= 1:
        raise ValueError(f"share must be from 0 to 1, but it is {share}.")


def write_hidden(
    item: TextInput, phrases: Sequence[Phrase], style: str, lang: str | None
) -> TextInput:
    """Replace an input's phrases, which are in order."""
    stand_ins = choose_stand_ins(phrases, style)
    edits = [(x.start, x.end, new) for x, new in zip(phrases, stand_ins, strict=True)]
    if item.aspect is not None:  # It must not vanish.
        first, last = item.aspect
        edits = [
            (a, b, new or "thing" * (a < last and first < b)) for a, b, new in edits
        ]
    agrees = lang == "en" and style != "nothing"
    return item.edit(agree_articles(item.joined, edits) if agrees else edits)


def choose_stand_ins(phrases: Sequence[Phrase], style: str) -> list[str]:
    """Say what each phrase of a text is written as. Those with one key get the same."""
    if style == "nothing":
        return [""] * len(phrases)
    if style == "words":
        return choose_words((x.key, x.type, x.is_plural) for x in phrases)
    namer = SlotNamer(_SLOT_FORMATS[style])
    chosen: dict[str, str] = {}
    for _, _, key, kind, _ in phrases:
        if key not in chosen:
            chosen[key] = namer.wrapper.replace("{name}", namer.take(kind, ()))
    return [chosen[x.key] for x in phrases]


def invent_name(wording: str, salt: str = "") -> str:
    """Replace each word by one that no model has seen. One salt always gives the same."""

    def word(old: re.Match[str]) -> str:
        new = "".join(random.Random(old[0].lower() + salt).choices(_SYLLABLES, k=3))
        return new if old[0].islower() else new.capitalize()

    return re.sub(r"[^\W\d_]{2,}", word, wording)
