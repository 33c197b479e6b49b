"""Testing which phrases predict a label."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from scipy.stats import false_discovery_control, hypergeom
from spacy.tokens import Doc

from ..normnet.extensions import get_slots
from .examples import Case, group_by_text
from .phrases import Phrase, Places, find_phrases, match_phrases

MIN_SUPPORT = 5
FALSE_DISCOVERY_RATE = 0.01

_Z_99 = 2.576
# A phrase with this share of its texts in common with a longer one is only part of it.
_SAME = 0.9


@dataclass
class Association:
    """A phrase, and the label that it favours most clearly.

    cases (list[Case]): One row for each text that has the phrase.
    base_rate (float): The label's share among the texts that lack it.
    """

    phrase: Phrase
    places: Places
    cases: list[Case]
    label: str
    base_rate: float
    p_value: float
    q_value: float = 1.0

    @property
    def is_shortcut(self) -> bool:
        return self.q_value < FALSE_DISCOVERY_RATE

    @property
    def share(self) -> float:
        return sum(case.label == self.label for case in self.cases) / len(self.cases)

    @property
    def effect_low(self) -> float:
        """The effect at the lower end of the share's Wilson interval."""
        n, share, z = len(self.cases), self.share, _Z_99
        spread = z * math.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)
        return self._effect((share + z * z / (2 * n) - spread) / (1 + z * z / n))

    def describe(self) -> dict[str, Any]:
        doc, ranges = next(iter(self.places.items()))
        agreeing = [case for case in self.cases if case.label == self.label]
        others = [case for case in self.cases if case.label != self.label]
        examples = [*_shortest(agreeing, 3), *_shortest(others, 2)]
        return {
            "phrase": doc.text[slice(*ranges[0])].lower(),
            "label": self.label,
            "support": len(self.cases),
            "labels": dict(Counter(case.label for case in self.cases).most_common()),
            "share": self.share,
            "base_rate": self.base_rate,
            "effect": self._effect(self.share),
            "effect_low": self.effect_low,
            "p_value": self.p_value,
            "q_value": self.q_value,
            "is_shortcut": self.is_shortcut,
            "removed": _share_in_slots(self.places),
            "examples": [case.quote(self.places[case.doc]) for case in examples],
        }

    def _effect(self, share: float) -> float:
        """Rescale a share so that the base rate is 0 and certainty is 1."""
        return (share - self.base_rate) / (1 - self.base_rate or 1)


class Associations:
    """Tests each phrase of a corpus for an association with a label.

    Rows that share a text are not independent, so a text counts once: by the row whose
    aspect is the phrase, or else by a random one.
    """

    def __init__(self, cases: Sequence[Case]) -> None:
        self._groups = group_by_text(cases)
        chooser = random.Random(0)
        for group in self._groups.values():
            chooser.shuffle(group)
        self._totals = Counter(group[0].label for group in self._groups.values())
        self._label_count = len({case.label for case in cases})
        self.tested = {
            phrase: self._test(phrase, places)
            for phrase, places in find_phrases(self._groups).items()
            if len(places) >= MIN_SUPPORT
        }
        q_values = false_discovery_control([x.p_value for x in self.tested.values()])
        for association, q_value in zip(self.tested.values(), q_values, strict=True):
            association.q_value = float(q_value)

    def shortcuts(self) -> list[Association]:
        """List the significant associations, strongest first."""
        found = [x for x in self.tested.values() if x.is_shortcut]
        parts = {
            (word,)
            for longer in found
            for word in longer.phrase
            if len(longer.phrase) > 1
            and (word,) in self.tested
            and len(longer.places) >= _SAME * len(self.tested[word,].places)
        }
        return sorted(
            (x for x in found if x.phrase not in parts), key=lambda x: -x.effect_low
        )

    def look_up(self, phrase: Phrase) -> Association | None:
        """Get a phrase's association. One that was not tested has a q-value of 1."""
        if phrase in self.tested:
            return self.tested[phrase]
        places = match_phrases(self._groups, [phrase])[phrase]
        return self._test(phrase, places) if places else None

    def _test(self, phrase: Phrase, places: Places) -> Association:
        cases = [rows[0] for rows in concerned(self._groups, places)]
        counts = Counter(case.label for case in cases)
        firsts = Counter(self._groups[doc][0].label for doc in places)
        without = {label: self._totals[label] - firsts[label] for label in counts}
        size = len(self._groups)
        p_value, label = min(
            (_fisher(n, size, n + without[label], len(cases)), label)
            for label, n in counts.items()
        )
        base_rate = without[label] / (size - len(cases) or 1)
        # Bonferroni's correction, for having chosen among the labels.
        p_value = min(1.0, p_value * self._label_count)
        return Association(phrase, places, cases, label, base_rate, p_value)


def concerned(groups: Mapping[Doc, list[Case]], places: Places) -> list[list[Case]]:
    """Select, for each text with a phrase, the rows whose aspect it is, or else all rows."""
    return [
        [case for case in groups[doc] if case.is_about(ranges)] or groups[doc]
        for doc, ranges in places.items()
    ]


@cache
def _fisher(hits: int, size: int, labelled: int, drawn: int) -> float:
    """Compute the p-value of Fisher's exact test, one-sided."""
    return float(hypergeom.sf(hits - 1, size, labelled, drawn))


def _share_in_slots(places: Places) -> float:
    is_removed = []
    for doc, ranges in places.items():
        slots = get_slots(doc)
        cuts = () if slots is None else slots.occurrences
        is_removed += [
            any(c.start <= a and b <= c.end for c in cuts) for a, b in ranges
        ]
    return sum(is_removed) / len(is_removed)


def _shortest(cases: Sequence[Case], count: int) -> list[Case]:
    return sorted(cases, key=lambda case: len(case.doc))[:count]
