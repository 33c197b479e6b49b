"""Make "a" and "an" agree with the English words that edits put after them."""

import re
from collections.abc import Iterable

from .edits import Edit

_INDEFINITE = re.compile(r"\b(a)n? $", re.IGNORECASE)
_VOWEL_SOUND = re.compile(
    r"(?i:(?!e[uw]|on[ec]e?\b|u[bknrst][aeiou]|ukr)[aeiou]|heir|hon[eo]|hour)"
    r"|[FHLMNRSX][B-DF-HJ-NP-TV-Z]"
)


def agree_articles(text: str, edits: Iterable[Edit]) -> list[Edit]:
    """Add to some edits, which are in order, those that mend the articles before them."""
    mended: list[Edit] = []
    for start, end, new in edits:
        done = mended[-1][1] if mended else 0
        if article := _INDEFINITE.search(text, max(done, start - 3), start):
            is_vowel = _VOWEL_SOUND.match(new) and not re.match(r"U[A-Z.]", new)
            mended.append(
                (article.start(), start - 1, article[1] + "n" * bool(is_vowel))
            )
        mended.append((start, end, new))
    return mended
