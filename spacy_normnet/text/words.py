"""What counts as one written word, in any script."""

import regex

from .edits import Range

# These scripts put no space between words, or none before a particle.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\u30fc]"
# A letter, digit or combining mark that continues a word. It needs `regex.V1`.
WORD_CHARACTER = rf"[\p{{L}}\p{{M}}\p{{N}}--{UNSPACED}]"

# The second part is the end of a letter that HTML writes as "&eacute;".
_INSIDE = regex.compile(
    rf"(?<={WORD_CHARACTER}){WORD_CHARACTER}|(?<=&#?\w{{2,8}});|\p{{M}}", regex.V1
)


def whole_words(text: str, start: int, end: int) -> Range:
    """Widen a range until it splits no written word, as tokens do in "5pm" and "cannot"."""
    while start and _INSIDE.match(text, start):
        start -= 1
    while _INSIDE.match(text, end):
        end += 1
    return start, end
