"""Swap the shortcuts out of rows, to see whether a model's predictions go with them."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ...phrases.ranges import Phrase
from ...text.edits import Edit
from ...text.mentions import NOUN
from ..cases import Case, group_by_text
from ..shortcuts.search import Association, concerned
from ..texts import ParsedPhrase
from .swap_pool import SwapPool
from .swaps import Swap, apply_swap, replace

_RELIANCE_ROWS = 500


class Challenge(NamedTuple):
    """A row without its shortcuts, and the label that they pointed to."""

    case: Case
    swap: Swap
    label: str


def draw_challenges(
    cases: Sequence[Case],
    suspects: Sequence[Association],
    shortcuts: Sequence[Association],
    lang: str | None,
) -> list[Challenge]:
    """Swap the suspects out of a sample of rows, for phrases that are no shortcuts.

    A row loses all suspects that point to the same label as its strongest.
    """
    rows, chooser = group_by_text(cases), random.Random(0)
    pool = SwapPool(
        rows, lang, [words for x in shortcuts for words in x.candidate.forms]
    )
    held: dict[Case, list[Association]] = defaultdict(list)
    for suspect in suspects:
        for case in chain(*concerned(rows, suspect.places)):
            if suspect.group in (None, case.group):
                held[case].append(suspect)
    challenges = []
    for case in chooser.sample(list(held), min(len(held), _RELIANCE_ROWS)):
        label, edits = held[case][0].link.label, list[Edit]()
        for suspect in (x for x in held[case] if x.link.label == label):
            for mentions in _mentions(case, suspect):
                for new in replace(case, mentions, pool, chooser):
                    if all(new[1] <= a or b <= new[0] for a, b, _ in edits):
                        edits.append(new)
        if edits:
            challenges.append(Challenge(case, apply_swap(case, edits, lang), label))
    return challenges


def _mentions(case: Case, suspect: Association) -> list[list[ParsedPhrase]]:
    """Find a shortcut's mentions in a row. A part of a name stands for all of it."""
    found: dict[str, list[ParsedPhrase]] = defaultdict(list)
    for start, end in suspect.places[case.text]:
        for x in case.text.occurrences:
            is_within = x.phrase.start <= start and end <= x.phrase.end
            if is_within and (x.is_name or end == x.phrase.end):
                found[x.phrase.key].append(x)
                break
        else:  # The parser overlooked it, or it modifies another noun.
            words, kind = suspect.candidate.forms[0], suspect.candidate.type
            is_plural = kind == NOUN and words[-1].endswith("s")
            phrase = Phrase(start, end, "", kind)
            found[""].append(
                ParsedPhrase(phrase, words, "plural" if is_plural else "bare")
            )
    return list(found.values())
