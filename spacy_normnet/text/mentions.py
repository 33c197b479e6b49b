"""Deciding which mentions are of one name: "Nadia Ferro", "Ms. Ferro", "#NadiaFerro"."""

import re
import unicodedata
from collections import defaultdict
from typing import NamedTuple

import regex

# The type of a phrase that is no name.
NOUN = "NOUN"
NAME_TYPES = (
    "PERSON",
    "GROUP",
    "PLACE",
    "PRODUCT",
    "EVENT",
    "NAME",
    "HANDLE",
    "HASHTAG",
)
IDENTIFYING_TYPES = ("EMAIL", "PHONE", "URL", "ID")
VALUE_TYPES = (*IDENTIFYING_TYPES, "AMOUNT", "NUMBER", "DATE", "TIME")

_TITLES_BY_GENDER = {
    "female": "frau lady madam madame miss mme mrs ms señora signora",
    "male": "herr herrn lord monsieur mr señor signor sir",
    "": "dr gen gov mx prof rep rev sen",
}
TITLES = {x: gender for gender, row in _TITLES_BY_GENDER.items() for x in row.split()}

_PLACE_CUE = re.compile(r"\b(at|from|in|into|near|nach|to) $", re.IGNORECASE)
_PART = regex.compile(r"[^\W_]+")  # Unlike re, it keeps combining marks in their word.


class Phrase(NamedTuple):
    """One mention of a name, value or noun. Offsets count characters.

    key (str): The same for all mentions of one name, value or noun in a text.
    type (str): Such as "PERSON" or "EMAIL", or else "NOUN".
    """

    start: int
    end: int
    key: str
    type: str
    is_plural: bool = False


class Mention(NamedTuple):
    """One use of a name.

    text (str): Its wording.
    type (str): Such as "PERSON" or "PLACE".
    is_place (bool): Whether its context confirms that it is a place, as in "to Paris".
    """

    text: str
    type: str
    is_place: bool = False

    @classmethod
    def at(cls, text: str, start: int, end: int, type: str) -> "Mention":
        """Describe the name between two offsets of a text."""
        is_place = type == "PLACE" and _PLACE_CUE.search(text, max(0, start - 6), start)
        return cls(text[start:end], type, bool(is_place))


class _Name(NamedTuple):
    words: tuple[str, ...]
    gender: str
    type: str
    is_place: bool


class NameLinker:
    """Numbers the distinct names among the mentions that it is shown.

    A short form joins a longer name only if just one fits, so "Ferro" stays apart when
    there are two Ferros. Show it the longest mentions of a text first.
    """

    def __init__(self) -> None:
        self._names: list[_Name] = []
        self._by_spelling: dict[str, list[int]] = defaultdict(list)
        self._by_word: dict[str, set[int]] = defaultdict(set)

    def link(self, mention: Mention) -> int:
        """Give the number of the mention's name, a new one if it fits none so far."""
        name = _parse(mention)
        spelling = "".join(name.words)
        same = [i for i in self._by_spelling[spelling] if self._agrees(i, name)]
        fitting = same[:1] or [
            i
            for i in self._by_word[name.words[0]] | self._by_word[name.words[-1]]
            if self._agrees(i, name)
            and (_shortens(name, self._names[i]) or _shortens(self._names[i], name))
        ]
        if len(fitting) == 1:
            (number,) = fitting
            known = self._names[number]
            longer = max(known, name, key=lambda x: len(x.words))
            self._names[number] = longer._replace(gender=known.gender or name.gender)
        else:
            number = len(self._names)
            self._names.append(name)
        if not same:
            self._by_spelling[spelling].append(number)
        for word in (name.words[0], name.words[-1]):
            self._by_word[word].add(number)
        return number

    def _agrees(self, number: int, name: _Name) -> bool:
        known = self._names[number]
        if name.is_place and len(known.words) > 1 and known.type == "PERSON":
            return False
        return not (known.gender and name.gender) or known.gender == name.gender


def count_words(mention: Mention) -> int:
    """Count the words of a name, without its titles."""
    return len(_parse(mention).words)


def fold_phrase(text: str) -> str:
    """Fold the spellings of a phrase that differ in case, spacing or encoding to one."""
    text = unicodedata.normalize("NFC", text).replace("\u2019", "'")
    return " ".join(text.casefold().split())


def _parse(mention: Mention) -> _Name:
    text = re.sub(r"'s$", "", fold_phrase(mention.text))
    words = _PART.findall(text) or [text]
    gender, kind = "", mention.type
    while len(words) > 1 and (words[0] in TITLES or words[0] == "the"):
        kind = "PERSON" if words[0] in TITLES else kind
        gender = TITLES.get(words.pop(0)) or gender
    return _Name(tuple(words), gender, kind, mention.is_place)


def _shortens(short: _Name, full: _Name) -> bool:
    """Check whether one name can be a short form of another."""
    if len(short.words) >= len(full.words) or short.is_place or full.is_place:
        return False
    # Recognizers mistype a lone first name, but "York" is not "New York", nor "Pro" "Pro Max".
    types = {short.type, full.type}
    if types & {"PLACE", "PRODUCT"} and "PERSON" not in types:
        return False
    if len(short.words) == 1:
        return short.words[0] in (full.words[0], full.words[-1])
    size = len(short.words)
    ends = (full.words[0], full.words[-1])
    return short.words in (ends, full.words[:size], full.words[-size:])
