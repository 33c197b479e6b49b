"""What a hidden phrase is written as: an ordinary word, a letter, a typed slot or nothing."""

import random
import re
from collections import Counter
from collections.abc import Sequence

from ..phrases.ranges import Phrase
from ..slots.markers import SlotNamer
from ..text.articles import agree_articles
from ..text.inputs import TextInput
from ..text.mentions import NOUN

_SLOT_FORMATS = {"letters": '"{name}"', "types": "{type}_{number}"}
STYLES = ("words", *_SLOT_FORMATS, "nothing")

# The first phrase of a type gets the first word, the second the next, and so on.
_WORDS = {
    "PERSON": ("someone", "somebody", "anyone"),
    "GROUP": ("group", "team", "body"),
    "PLACE": ("somewhere", "someplace", "elsewhere"),
    "PRODUCT": ("product", "model"),
    "EVENT": ("event", "occasion"),
    "HANDLE": ("@someone", "@somebody"),
    "HASHTAG": ("#topic", "#subject"),
    NOUN: ("thing", "item", "object", "part"),
}
_SYLLABLES = [
    a + b + c for a in "bdfgklmnprstvz" for b in "aeiou" for c in ("", "l", "n", "r")
]
_OTHER_WORDS = ("something", "anything")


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
    namer = SlotNamer(_SLOT_FORMATS[style]) if style in _SLOT_FORMATS else None
    chosen: dict[str, str] = {}
    used: Counter[str] = Counter()
    for _, _, key, kind, _ in phrases:
        if key in chosen:
            continue
        if namer is None:
            words = _WORDS.get(kind, _OTHER_WORDS)
            chosen[key] = words[used[kind] % len(words)]
            used[kind] += 1
        else:
            chosen[key] = namer.wrapper.replace("{name}", namer.take(kind, ()))
    return [chosen[x.key] + "s" * (x.is_plural and namer is None) for x in phrases]


def invent_name(wording: str, salt: str = "") -> str:
    """Replace each word by one that no model has seen. One salt always gives the same."""

    def word(old: re.Match[str]) -> str:
        new = "".join(random.Random(old[0].lower() + salt).choices(_SYLLABLES, k=3))
        return new if old[0].islower() else new.capitalize()

    return re.sub(r"[^\W\d_]{2,}", word, wording)
