"""English spelling by sound: digits for syllables, "d" for "th", a dropped "g"."""

import re
from itertools import islice, product

_SOUNDS = {
    "0": ("o",),
    "1": ("one", "i"),
    "2": ("to", "too"),
    "3": ("e",),
    "4": ("for", "fore", "a"),
    "8": ("ate", "eat", "ait", "ight", "aight", "at"),
    "^d": ("th",),
    "^k": ("c",),
    "z$": ("s", "se"),
    "in'?$": ("ing",),
    "(?<=[^aeiou])n$": ("ing", "en"),
    "ah?$": ("er",),
    "a[sz]$": ("ers",),
    "(?<=[^aeiou])d$": ("ed",),
    "ite$": ("ight",),
    "x$": ("cks", "ks"),
}
_SOUND = re.compile("|".join(f"({pattern})" for pattern in _SOUNDS))
_NUMBER = re.compile(r"\d\d|\d(st|nd|rd|th|[ap]m|[a-z])$")


def spell_by_sound(word: str) -> list[str]:
    """List the other spellings that the rules allow, words or not."""
    if _NUMBER.search(word):
        return []
    parts: list[tuple[str, ...]] = []
    end = 0
    for match in islice(_SOUND.finditer(word), 3):
        spellings = list(_SOUNDS.values())[(match.lastindex or 0) - 1]
        parts += [(word[end : match.start()],), (match[0], *spellings)]
        end = match.end()
    forms = ("".join(x) + word[end:] for x in product(*parts))
    return [x for x in forms if x != word and x.isalpha()]
