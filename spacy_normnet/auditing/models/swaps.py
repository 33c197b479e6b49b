"""Swap a noun for a noun, or a name for a name of its type, and keep the text well-formed."""

import random
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...text.articles import agree_articles
from ...text.edits import Edit, OffsetMap, Range, place_edits
from ...text.inputs import TextInput
from ...text.mentions import NOUN, TITLES
from ..cases import Case, group_by_text
from ..texts import ParsedPhrase
from .swap_pool import SwapPool, can_be_swapped

_TITLE = re.compile(rf"(?i)(?:(?:{'|'.join(TITLES)})\.?\s+)+(?=\w)")


class Swap(NamedTuple):
    """A row with some phrases replaced.

    edits (list[Edit]): The replacements, without those that mend articles.
    marks (list[Range]): Where they stand in `item`.
    """

    edits: list[Edit]
    item: TextInput
    marks: list[Range]


class RowSwaps(NamedTuple):
    """A row's swap of a noun and of a name, and which of the two is its swap of either."""

    noun: Swap | None
    name: Swap | None
    either: Swap | None


def draw_swaps(cases: Sequence[Case], lang: str | None) -> list[RowSwaps]:
    """Draw each row's swaps: of its aspect where that is a noun or name, else of any."""
    pool, chooser = SwapPool(group_by_text(cases), lang), random.Random(0)
    drawn = []
    for case in cases:
        phrases = find_swappable(case, lang)
        chooser.shuffle(phrases)
        phrases.sort(key=lambda x: not case.is_about([y.phrase[:2] for y in x]))
        swaps: dict[bool, Swap] = {}
        for mentions in phrases:
            is_name = mentions[0].is_name
            if is_name not in swaps and (
                edits := replace(case, mentions, pool, chooser)
            ):
                swaps[is_name] = apply_swap(case, edits, lang)
        first = next(iter(swaps.values()), None)
        drawn.append(RowSwaps(swaps.get(False), swaps.get(True), first))
    return drawn


def find_swappable(case: Case, lang: str | None) -> list[list[ParsedPhrase]]:
    """List the mentions of each name and noun of a row."""
    phrases: dict[tuple[bool, str], list[ParsedPhrase]] = defaultdict(list)
    for x in case.text.occurrences:
        phrases[x.is_name, x.phrase.key].append(x)
    text = case.text.item.joined
    return [
        mentions
        for mentions in phrases.values()
        if any(can_be_swapped(x, text, lang) for x in mentions)
    ]


def replace(
    case: Case, mentions: Sequence[ParsedPhrase], pool: SwapPool, chooser: random.Random
) -> list[Edit]:
    """Replace all mentions of one phrase with another, if the pool has one that fits."""
    text = case.text.item.joined
    written = [_without_title(text, x) for x in mentions]
    sizes = [len(text[start:end].split()) for start, end in written]
    fullest = max(
        range(len(mentions)), key=lambda i: (text[written[i][0]] not in "#@", sizes[i])
    )
    kind = mentions[fullest].phrase.type
    # "A sandwich" can stand for "the soup" as well, but "the water" not for "a soup".
    frame = (
        min((x.frame for x in mentions), key=lambda x: x != "a")
        if kind == NOUN
        else None
    )
    other = pool.draw(
        kind, frame or mentions[fullest].frame, sizes[fullest] > 1, case.text, chooser
    )
    if other is None:
        return []
    full = text[slice(*written[fullest])]
    return [(a, b, _write_like(text[a:b], full, other, kind)) for a, b in written]


def apply_swap(case: Case, edits: Collection[Edit], lang: str | None) -> Swap:
    """Apply replacements, which must not overlap, and mend the articles before them."""
    ordered, item = sorted(edits), case.item
    mended = agree_articles(item.joined, ordered) if lang == "en" else ordered
    move = OffsetMap(place_edits(mended)).to_edited
    return Swap(ordered, item.edit(mended), [move(a, b) for a, b, _ in ordered])


def _without_title(text: str, mention: ParsedPhrase) -> Range:
    start, end = mention.phrase[:2]
    title = _TITLE.match(text, start, end) if mention.phrase.type == "PERSON" else None
    return title.end() if title else start, end


def _write_like(old: str, full: str, new: str, kind: str) -> str:
    """Write a phrase as a mention of another was: as a tag, a short form, in its case."""
    if old[0] in "#@":
        return old[0] + re.sub(r"\W", "", new)
    if kind == "PERSON" and len(old.split()) == 1 < len(full.split()):
        is_first = full.casefold().split()[0] == old.casefold()
        new = new.split()[0 if is_first else -1]
    if old.isupper() and (kind == NOUN or len(old) > 5):
        return new.upper()
    if old.islower():
        return new.lower()
    return new[0].upper() + new[1:] if old[0].isupper() else new
