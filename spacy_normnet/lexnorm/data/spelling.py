"""Fold variant spellings to common keys, and recognize handles and URLs."""

import re
import unicodedata

import regex

LONGEST_WORD = 40

_UNMARKED = str.maketrans(
    {"\N{LATIN SMALL LETTER DOTLESS I}": "i", "ø": "o", "æ": "ae", "đ": "d", "ł": "l"}
)
_MARKS = re.compile("[\u0300-\u036f'-]")
_SIGNS = regex.compile(r"(?V1)[\p{M}--\p{Inherited}]")
_RUN = re.compile(r"(.)\1+")
_REPEAT = re.compile(r"(.)(?=\1)")
_THIRD = re.compile(r"(\D)(?=\1\1)")
_INNER_VOWELS = re.compile(r"(?<=.)[aeiou]")
_ADDRESS = re.compile(r"^\W?[@#]\w|://|^www\.|\w@\w+\.\w|\w\.(com|org|net)\b", re.I)


def fold(text: str) -> str:
    """Remove diacritics, apostrophes and hyphens."""
    if text.isascii():
        return text.replace("'", "").replace("-", "")
    return _MARKS.sub("", unicodedata.normalize("NFD", text).translate(_UNMARKED))


def squeeze(text: str) -> str:
    """Collapse each run of one character to a single one."""
    return _REPEAT.sub("", text)


def shorten(word: str) -> str:
    """Cut each run of one letter to two at most."""
    return _THIRD.sub("", word)


def skeleton(key: str) -> str:
    """Reduce a folded text to its first letter and its consonants."""
    return squeeze(_INNER_VOWELS.sub("", key))


def longest_run(word: str) -> int:
    return max((len(match[0]) for match in _RUN.finditer(word)), default=1)


def is_letters(text: str) -> bool:
    """Check like `str.isalpha`, but allow a script's own marks, such as Hindi's vowel signs."""
    return text.isalpha() or (not text.isascii() and _SIGNS.sub("a", text).isalpha())


def is_long(word: str) -> bool:
    """Check for a word that is too long to mend, even without its repeated letters."""
    return len(word) > 5 * LONGEST_WORD or (
        len(word) > LONGEST_WORD and len(shorten(word)) > LONGEST_WORD
    )


def is_address(word: str) -> bool:
    """Check for a handle, a hashtag, a URL or an email address."""
    return not word.isalnum() and _ADDRESS.search(word) is not None
