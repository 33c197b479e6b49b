"""What a hidden phrase is written as: an ordinary word, a letter, a typed slot or nothing."""

from collections import Counter
from collections.abc import Sequence

from ..articles import agree_articles
from ..inputs import TextInput
from ..markers import SlotNamer
from ..normnet.records import NOUN
from .phrases import Phrase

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
_OTHER_WORDS = ("something", "anything")


def write_hidden(
    item: TextInput, phrases: Sequence[Phrase], style: str, lang: str | None
) -> TextInput:
    """Replace phrases, which are in order. Those with one key get the same stand-in."""
    if style == "nothing":
        return item.edit((x.start, x.end, "") for x in phrases)
    namer = SlotNamer(_SLOT_FORMATS[style]) if style in _SLOT_FORMATS else None
    stand_ins: dict[str, str] = {}
    used: Counter[str] = Counter()
    for phrase in phrases:
        if phrase.key in stand_ins:
            continue
        if namer is None:
            words = _WORDS.get(phrase.type, _OTHER_WORDS)
            stand_ins[phrase.key] = words[used[phrase.type] % len(words)]
            used[phrase.type] += 1
        else:
            name = namer.take(phrase.type, ())
            stand_ins[phrase.key] = namer.wrapper.replace("{name}", name)
    edits = [
        (x.start, x.end, stand_ins[x.key] + "s" * (x.is_plural and namer is None))
        for x in phrases
    ]
    return item.edit(agree_articles(item.joined, edits) if lang == "en" else edits)
