"""Test which of a corpus's nouns and names predict a label."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...stats.shortcuts import MIN_SUPPORT, Link, Tally, measure_link, search
from ...text.mentions import fold_phrase
from ..cases import Case, group_by_text
from ..texts import Text, Words
from .candidates import Candidate, Places, find_candidates, find_places

# A word with this share of its texts in common with a longer phrase is only part of it.
_SAME = 0.9


@dataclass(eq=False)
class Association:
    """A phrase, and the label that it favours most clearly.

    cases (list[Case]): One row for each text that has the phrase.
    group (str | None): The one group that was looked at, if not all of the data.
    """

    candidate: Candidate
    places: Places
    cases: list[Case]
    link: Link
    group: str | None = None

    @property
    def weight(self) -> float:
        """How much it matters: its texts, times the effect that is certain."""
        return self.link.support * self.link.effect_low

    def describe(self) -> dict[str, Any]:
        wordings = Counter(
            fold_phrase(text.item.joined[start:end])
            for text, ranges in self.places.items()
            for start, end in ranges
        )
        agreeing = [case for case in self.cases if case.label == self.link.label]
        others = [case for case in self.cases if case.label != self.link.label]
        examples = [*_shortest(agreeing, 3), *_shortest(others, 2)]
        return {
            "phrase": wordings.most_common(1)[0][0],
            "type": self.candidate.type,
            "spellings": dict(wordings.most_common(10)),
            "labels": dict(Counter(case.label for case in self.cases).most_common()),
            **self.link._asdict(),
            "effect": self.link.effect,
            "effect_low": self.link.effect_low,
            "is_shortcut": self.link.is_shortcut,
            "examples": [case.quote(self.places[case.text]) for case in examples],
        }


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

    def choose(self, places: Places) -> list[Case]:
        """Get a row for each text with a phrase."""
        return [rows[0] for rows in concerned(self.rows, places)]

    def tally(self, places: Places) -> tuple[Tally, Tally]:
        """Count the labels of the texts with a phrase, and of the others."""
        having = Counter(case.label for case in self.choose(places))
        lacking = self.totals - Counter(self.rows[x][0].label for x in places)
        return Tally(len(places), having), Tally(lacking.total(), lacking)


class Groups:
    """A sample for each group of rows."""

    def __init__(self, cases: Iterable[Case]) -> None:
        members: dict[str, list[Case]] = defaultdict(list)
        self._of_text: dict[Text, dict[str, None]] = defaultdict(dict)
        for case in cases:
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
        self._places = find_candidates(self._sample.rows, lang)
        self.tested = {
            x.candidate: x
            for x in self._search({(x, None): y for x, y in self._places.items()})
        }

    def shortcuts(self) -> list[Association]:
        """List the significant associations, strongest first."""
        return _rank([x for x in self.tested.values() if x.link.is_shortcut])

    def within_groups(self) -> list[Association]:
        """List the phrases that predict a label within a group, but not in all the data.

        Links that point opposite ways in two groups cancel out, and only this finds them.
        """
        if len(self._groups.samples) < 2:
            return []
        tests = self._search(
            {
                (candidate, group): places
                for candidate, whole in self.tested.items()
                for group, places in self._groups.divide(whole.places).items()
            }
        )
        clearest = {
            x.candidate: x
            for x in sorted(tests, key=lambda x: -x.link.p_value)
            if x.link.is_shortcut and not self.tested[x.candidate].link.is_shortcut
        }
        return _rank(list(clearest.values()))

    def look_up(self, words: Words) -> Association | None:
        """Get a phrase's association. One that was not tested has a q-value of 1."""
        unlisted = Candidate((words,))
        candidate = next((x for x in self._places if words in x.forms), unlisted)
        if candidate in self.tested:
            return self.tested[candidate]
        places = find_places(self._sample.rows, [candidate])[candidate]
        if not places:
            return None
        link = measure_link(*self._sample.tally(places))
        return Association(candidate, places, self._sample.choose(places), link)

    def _search(
        self, phrases: Mapping[tuple[Candidate, str | None], Places]
    ) -> list[Association]:
        """Test phrases, each in one group or, for None, in all of the data."""
        samples = dict([(None, self._sample), *self._groups.samples.items()])
        tallies = {
            (candidate, group): samples[group].tally(places)
            for (candidate, group), places in phrases.items()
            if len(places) >= MIN_SUPPORT
        }
        return [
            Association(
                x,
                phrases[x, group],
                samples[group].choose(phrases[x, group]),
                link,
                group,
            )
            for (x, group), link in search(tallies).items()
        ]


def concerned(rows: Mapping[Text, list[Case]], places: Places) -> list[list[Case]]:
    """Select, for each text with a phrase, the rows whose aspect it is, or else all rows."""
    return [
        [case for case in rows[text] if case.is_about(ranges)] or rows[text]
        for text, ranges in places.items()
    ]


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
    return sorted(
        (x for x in found if x not in parts), key=lambda x: -x.link.effect_low
    )


def _shortest(cases: Sequence[Case], count: int) -> list[Case]:
    return sorted(cases, key=lambda case: len(case.text.words))[:count]
