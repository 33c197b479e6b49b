"""Truecasing: giving English text the capitals that sentence case would have."""

import gzip
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

from spacy.lang.en.stop_words import STOP_WORDS

from ..edits import Edit, splice
from ..mentions import TITLES
from . import word_lists

# Handles, hashtags, addresses and codes match the first part, and keep their case.
_WORD = re.compile(
    r"[@#]\w+|\bhttps?\b\S*|\bwww\.\S+|\w+(?:@|\.(?=com\b|org\b|net\b))[\w.]+|\w*[\d_]\w*"
    r"|(?P<word>(?P<stem>[^\W\d_]+)(?:['\u2019][^\W\d_]+)?)|\w+"
)
_SENTENCE_END = re.compile(r"[.!?:;|\n\u2026\u2013\u2014]|\s-")
_DRAWN_OUT = re.compile(r"([a-hj-vyz])\1\1")
# Title Case leaves these in lower case.
_SMALL_WORDS = frozenset(
    [
        "a",
        "about",
        "after",
        "an",
        "and",
        "as",
        "at",
        "but",
        "by",
        "for",
        "from",
        "in",
        "into",
        "is",
        "nor",
        "of",
        "off",
        "on",
        "or",
        "out",
        "over",
        "per",
        "the",
        "to",
        "up",
        "via",
        "vs",
        "with",
    ]
)
_DETERMINERS = frozenset(
    ["a", "an", "another", "her", "his", "its", "my", "our", "their", "this", "your"]
)


class Entry(NamedTuple):
    """A word of the shipped list.

    form (str): The word in its usual case: "baker", "Lisbon", "iPhone".
    kind (str): For a name, "given" or "name". For a common word, "noun" if it is only
        that, "verb" or "adjective" if it never is, "modifier" if it is a noun or an
        adjective, else "common". "either" is often a name and often not.
    """

    form: str
    kind: str

    @property
    def is_common(self) -> bool:
        return self.kind in ("common", "noun", "verb", "adjective", "modifier")

    @property
    def is_name(self) -> bool:
        return self.kind in ("name", "given")


class _Word(NamedTuple):
    start: int
    text: str
    stem: str
    entry: Entry


def look_up(word: str) -> Entry:
    """Find a word, ignoring case. One that is not listed has the kind "unknown"."""
    entries, lower = _read_list(), word.lower()
    if lower in entries:
        return entries[lower]
    if (
        lower.endswith("in")
        and f"{lower}g" in entries
        and entries[f"{lower}g"].is_common
    ):
        return Entry(lower, "verb")  # "callin"
    if _DRAWN_OUT.search(lower):
        return Entry(lower, "verb")  # "helppp": whatever it is, it is no name.
    return Entry(word.capitalize(), "unknown")


def truecase(text: str) -> str:
    """Mend Title Case, ALL CAPS and names in lower case. Every offset stays the same."""
    is_lower = text.islower()
    edits: list[Edit] = []
    sentences = list(_sentences(text))
    is_prose = not all(map(_is_headline, sentences))
    for words in sentences:
        # Among ordinary sentences, a few capitalized words are a name or a title.
        is_name = is_prose and len(words) < 4 and not words[-1].stem.isupper()
        is_styled = _is_headline(words) and not is_name
        styled = [True] * len(words) if is_styled else _find_styled(words)
        forms = _recase(words, styled, is_lower)
        for word, form in zip(words, forms, strict=True):
            form += word.text[len(word.stem) :].lower()
            if word.stem != form[: len(word.stem)] and len(form) == len(word.text):
                edits.append((word.start, word.start + len(form), form))
    return splice(text, edits)


def _sentences(text: str) -> Iterator[list[_Word]]:
    words: list[_Word] = []
    done = 0
    for match in _WORD.finditer(text):
        is_title = bool(words) and words[-1].text.lower() in TITLES
        if words and not is_title and _SENTENCE_END.search(text, done, match.start()):
            yield words
            words = []
        done = match.end()
        if word := match["word"]:
            # The stem of "don't" is no word, and that of "O'Brien" no name.
            is_whole = re.search(r"(?i)n.t$|^[od]\W..", word)
            stem = word if is_whole else match["stem"]
            entry = look_up(stem)
            if is_whole:
                is_verb = word[-3] in "nN" and not word[-2].isalpha()
                entry = (
                    Entry(word.lower(), "verb")
                    if is_verb
                    else Entry(word.title(), "name")
                )
            elif len(stem) == 1:
                entry = Entry("a", "common") if stem in "aA" else entry
            words.append(_Word(match.start(), word, stem, entry))
    if words:
        yield words


def _recase(
    words: Sequence[_Word], styled: Sequence[bool], is_lower: bool
) -> list[str]:
    """Choose the form of each word's stem in one sentence."""
    forms = []
    for i, (_, _, stem, entry) in enumerate(words):
        before = words[i - 1] if i else None
        if entry.is_name and (styled[i] or stem.islower()):
            stem = entry.form
        elif styled[i] and (entry.is_common or _is_modified(entry, before)):
            stem = stem.lower()
        elif styled[i] and stem.isupper() and (len(stem) > 3 or entry.kind == "either"):
            stem = entry.form
        elif is_lower and stem == "i":
            stem = "I"
        forms.append(stem)
    # A word whose case says nothing joins the name beside it.
    for i, word in enumerate(words):
        is_open = styled[i] or is_lower or not word.entry.is_common
        if is_open and forms[i].islower() and _joins_name(words, forms, i):
            forms[i] = forms[i].capitalize()
    if (styled[0] or is_lower) and forms[0].islower():
        forms[0] = forms[0].capitalize()
    return forms


def _is_headline(words: Sequence[_Word]) -> bool:
    large = [word for word in words if word.text not in _SMALL_WORDS]
    return sum(word.stem.islower() for word in large) <= len(large) // 10


def _find_styled(words: Sequence[_Word]) -> list[bool]:
    """Mark the words of a sentence whose capitals are a headline's or a shout's."""
    styled: list[bool] = []
    for is_capital, group in groupby(words, key=lambda word: word.stem[0].isupper()):
        run = list(group)
        # No name holds a verb, as "Man Quits After Review" does.
        is_headline = len(run) > 2 and any(
            word.entry.kind == "verb" or word.stem.lower() in ("is", "to", "with")
            for word in run[1:]
        )
        shouts = sum(word.stem.isupper() and word.entry.is_common for word in run)
        styled += [
            is_capital
            and (
                is_headline
                or (
                    word.stem.isupper()
                    and word.entry.is_common
                    and (len(word.stem) > 3 or shouts > 1)
                )
            )
            for word in run
        ]
    return styled


def _is_modified(entry: Entry, before: _Word | None) -> bool:
    """Tell "a Baker" and "Local Baker" from "Ann Baker"."""
    if entry.kind != "either" or entry.form.isupper() or before is None:
        return False
    word = before.stem.lower()
    return (
        word in _DETERMINERS
        or word in word_lists.OPINION_ADJECTIVES
        or (
            before.entry.kind in ("adjective", "modifier")
            and word not in STOP_WORDS
            and not word.endswith(("ed", "ing", "s"))
        )
    )


def _joins_name(words: Sequence[_Word], forms: Sequence[str], i: int) -> bool:
    word = words[i]
    lower = word.stem.lower()
    before, after = (
        words[j] if 0 <= j < len(words) and _touch(*sorted((word, words[j]))) else None
        for j in (i - 1, i + 1)
    )
    follows = before is not None and before.entry.is_name
    precedes = after is not None and after.entry.is_name
    if not word.entry.is_common:
        return len(lower) > 1 and (follows or precedes)
    if (
        word.stem.istitle()
        and before is not None
        and not before.entry.is_common
        and not forms[i - 1].islower()
    ):
        # "Miami Heat": a verb would be followed by its object.
        is_last = after is None or after.stem.lower() in ("and", "is", "of")
        can_end = is_last and word.entry.kind == "common" and lower not in STOP_WORDS
        if can_end or word.entry.kind == "noun":
            return True
    opens = after is not None and not after.entry.is_common and after.text != "I"
    return (
        (precedes or (opens and word.stem.istitle()))
        and lower in word_lists.NAME_OPENERS
    ) or (follows and lower in word_lists.NAME_CLOSERS)


def _touch(first: _Word, second: _Word) -> bool:
    """Check that a space alone, or the full stop of a title, parts two words."""
    gap = second.start - first.start - len(first.stem)
    return gap == 1 or (gap == 2 and first.stem.lower() in TITLES)


@cache
def _read_list() -> dict[str, Entry]:
    data = files(__package__).joinpath("data", "english.txt.gz").read_bytes()
    lines = gzip.decompress(data).decode().splitlines()
    entries = (Entry(*line.split("\t")) for line in lines)
    return {entry.form.lower(): entry for entry in entries}
