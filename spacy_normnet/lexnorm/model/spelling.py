"""Keys under which spellings of one word meet, and words that must stay."""

import re
import unicodedata

_UNMARKED = str.maketrans(
    {"\N{LATIN SMALL LETTER DOTLESS I}": "i", "ø": "o", "æ": "ae", "đ": "d", "ł": "l"}
)
_MARKS = re.compile("[\u0300-\u036f'-]")
_RUN = re.compile(r"(.)\1+")
_REPEAT = re.compile(r"(.)(?=\1)")
_THIRD = re.compile(r"(\D)(?=\1\1)")
_INNER_VOWELS = re.compile(r"(?<=.)[aeiou]")
_ADDRESS = re.compile(r"^\W?[@#]\w|://|^www\.|\w@\w+\.\w|\w\.(com|org|net)\b", re.I)


def fold(text: str) -> str:
    """Without diacritics, apostrophes and hyphens."""
    if text.isascii():
        return text.replace("'", "").replace("-", "")
    return _MARKS.sub("", unicodedata.normalize("NFD", text).translate(_UNMARKED))


def squeeze(text: str) -> str:
    """Each run of one character becomes that character."""
    return _REPEAT.sub("", text)


def shorten(word: str) -> str:
    """No letter more than twice in a row."""
    return _THIRD.sub("", word)


def skeleton(key: str) -> str:
    """The first letter and the consonants of a folded text."""
    return squeeze(_INNER_VOWELS.sub("", key))


def longest_run(word: str) -> int:
    return max((len(match[0]) for match in _RUN.finditer(word)), default=1)


def is_address(word: str) -> bool:
    """Whether it is a handle, a hashtag, a URL or an email address."""
    return not word.isalnum() and _ADDRESS.search(word) is not None
