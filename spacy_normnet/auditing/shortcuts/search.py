"""Test which of a corpus's nouns and names predict a label."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scipy.stats import false_discovery_control

from ...stats.shortcuts import FALSE_DISCOVERY_RATE, MIN_SUPPORT, Tally, measure_link
from ...text.mentions import fold_phrase
from ..bootstrap import wilson
from .candidates import Candidate, Places, find_candidates, find_places
from ..cases import Case, group_by_text
from ..texts import Text, Words

_Z_99 = 2.576
# A word with this share of its texts in common with a longer phrase is only part of it.
_SAME = 0.9


@dataclass(eq=False)
class Association:
    """A phrase, and the label that it favours most clearly.

    cases (list[Case]): One row for each text that has the phrase.
    base_rate (float): The label's share among the texts that lack it.
    group (str | None): The one group that was looked at, if not all of the data.
    """

    candidate: Candidate
    places: Places
    cases: list[Case]
    label: str
    base_rate: float
    p_value: float
    group: str | None = None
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
        return self._effect(wilson(self.share, len(self.cases), _Z_99)[0])

    def describe(self) -> dict[str, Any]:
        wordings = Counter(
            fold_phrase(text.item.joined[start:end])
            for text, ranges in self.places.items()
            for start, end in ranges
        )
        agreeing = [case for case in self.cases if case.label == self.label]
        others = [case for case in self.cases if case.label != self.label]
        examples = [*_shortest(agreeing, 3), *_shortest(others, 2)]
        return {
            "phrase": wordings.most_common(1)[0][0],
            "type": self.candidate.type,
            "spellings": dict(wordings.most_common(10)),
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
            "examples": [case.quote(self.places[case.text]) for case in examples],
        }

    def _effect(self, share: float) -> float:
        """Rescale a share so that the base rate is 0 and certainty is 1."""
        return (share - self.base_rate) / (1 - self.base_rate or 1)


class Sample:
    """Labelled texts as independent draws.

    Rows that share a text are not independent, so a text counts once: by the row whose
    aspect is the phrase, or else by a random one.
    """

    def __init__(self, cases: Sequence[Case]) -> None:
        self.rows = group_by_text(cases)
        chooser = random.Random(0)
        for rows in self.rows.values():
            chooser.shuffle(rows)
        self.totals = Counter(rows[0].label for rows in self.rows.values())

    def split(self, places: Places) -> tuple[list[Case], Counter[str]]:
        """Get a row for each text with a phrase, and count the labels of the others."""
        cases = [rows[0] for rows in concerned(self.rows, places)]
        return cases, self.totals - Counter(self.rows[x][0].label for x in places)


class Groups:
    """A sample for each group of rows."""

    def __init__(self, cases: Iterable[Case]) -> None:
        members: dict[str, list[Case]] = defaultdict(list)
        self._of_text: dict[Text, dict[str, None]] = defaultdict(dict)
        for case in cases:
            if case.group is not None:
                members[case.group].append(case)
                self._of_text[case.text][case.group] = None
        self.samples = {name: Sample(rows) for name, rows in members.items()}

    def divide(self, places: Places) -> dict[str, Places]:
        """Divide a phrase's places among the groups that have it."""
        divided: dict[str, Places] = defaultdict(dict)
        for text, ranges in places.items():
            for name in self._of_text.get(text, ()):
                divided[name][text] = ranges
        return divided


class Associations:
    """Tests each noun and name of a corpus for an association with a label."""

    def __init__(self, cases: Sequence[Case], lang: str | None) -> None:
        self._sample, self._groups = Sample(cases), Groups(cases)
        self._label_count = len({case.label for case in cases})
        self._places = find_candidates(self._sample.rows, lang)
        self.tested = {
            candidate: self._test(candidate, places)
            for candidate, places in self._places.items()
            if len(places) >= MIN_SUPPORT
        }
        _correct(list(self.tested.values()))

    def shortcuts(self) -> list[Association]:
        """List the significant associations, strongest first."""
        return _rank([x for x in self.tested.values() if x.is_shortcut])

    def within_groups(self) -> list[Association]:
        """List the phrases that predict a label within a group, but not in all the data.

        Links that point opposite ways in two groups cancel out, and only this finds them.
        """
        if len(self._groups.samples) < 2:
            return []
        tests = [
            self._test(candidate, places, group)
            for candidate, whole in self.tested.items()
            for group, places in self._groups.divide(whole.places).items()
            if len(places) >= MIN_SUPPORT
        ]
        _correct(tests)
        clearest = {
            x.candidate: x
            for x in sorted(tests, key=lambda x: -x.p_value)
            if x.is_shortcut and not self.tested[x.candidate].is_shortcut
        }
        return _rank(list(clearest.values()))

    def look_up(self, words: Words) -> Association | None:
        """Get a phrase's association. One that was not tested has a q-value of 1."""
        unlisted = Candidate((words,))
        candidate = next((x for x in self._places if words in x.forms), unlisted)
        if candidate in self.tested:
            return self.tested[candidate]
        places = find_places(self._sample.rows, [candidate])[candidate]
        return self._test(candidate, places) if places else None

    def _test(
        self, candidate: Candidate, places: Places, group: str | None = None
    ) -> Association:
        sample = self._sample if group is None else self._groups.samples[group]
        cases, lacking = sample.split(places)
        having = Counter(case.label for case in cases)
        label, _, _, base_rate, p_value, _ = measure_link(
            Tally(len(cases), having), Tally(lacking.total(), lacking)
        )
        return Association(candidate, places, cases, label, base_rate, p_value, group)


def concerned(rows: Mapping[Text, list[Case]], places: Places) -> list[list[Case]]:
    """Select, for each text with a phrase, the rows whose aspect it is, or else all rows."""
    return [
        [case for case in rows[text] if case.is_about(ranges)] or rows[text]
        for text, ranges in places.items()
    ]


def _correct(tests: Sequence[Association]) -> None:
    q_values = false_discovery_control([x.p_value for x in tests])
    for association, q_value in zip(tests, q_values, strict=True):
        association.q_value = float(q_value)


def _rank(found: Sequence[Association]) -> list[Association]:
    """Sort by strength, and leave out the words that are only parts of longer phrases."""
    owners = {words: x for x in found for words in x.candidate.forms}
    parts = {
        part
        for longer in found
        for words in longer.candidate.forms
        for word in words
        if (part := owners.get((word,), longer)) is not longer
        and len(part.places.keys() & longer.places.keys()) >= _SAME * len(part.places)
        and all(len(form) == 1 for form in part.candidate.forms)
    }
    return sorted((x for x in found if x not in parts), key=lambda x: -x.effect_low)


def _shortest(cases: Sequence[Case], count: int) -> list[Case]:
    return sorted(cases, key=lambda case: len(case.text.words))[:count]
