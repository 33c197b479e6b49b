"""Probe models: their scores, and what swapping nouns, names and shortcuts does to them."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ...phrases.ranges import Phrase
from ...stats.measures import Measure, difference, macro_f1, score
from ...text.edits import Edit
from ...text.mentions import NOUN
from ..bootstrap import Figure, estimate, take_measure
from ..shortcuts.candidates import find_places
from ...evaluating.classifiers import Predictor
from ..cases import Case, excerpt, group_by_text
from ..shortcuts.search import Association, concerned
from .swap_pool import SwapPool
from .swaps import RowSwaps, Swap, apply_swap, draw_swaps, replace
from ..texts import Occurrence

MIN_GROUP = 10

_EXAMPLES = 6
_RELIANCE_ROWS = 500
_FLIPS = {"flips": "either", "noun_flips": "noun", "name_flips": "name"}

# For each measure, its outcome on each row that it applies to.
Outcomes = dict[str, dict[int, float]]


class Challenge(NamedTuple):
    """A row without its shortcuts, and the label that they pointed to."""

    case: Case
    swap: Swap
    label: str


def probe(
    cases: Sequence[Case],
    shortcuts: Sequence[Association],
    challenges: Sequence[Challenge],
    predictors: Mapping[str, Predictor],
    lang: str | None,
) -> dict[str, Any]:
    """Probe all models with the same swaps. Of two, subtract the first from the second."""
    if not predictors:
        return {"models": [], "difference": None}
    swaps, suggested = draw_swaps(cases, lang), _suggest(cases, shortcuts)
    runs = [_Run(x, cases, swaps, suggested, challenges) for x in predictors.values()]
    texts, challenged = [x.text for x in cases], [x.case.text for x in challenges]

    def summarize(outcomes: Outcomes, f1: Measure) -> dict[str, Figure | None]:
        figures = {
            name: estimate(
                list(rows.values()),
                [(challenged if name == "reliance" else texts)[i] for i in rows],
            )
            for name, rows in outcomes.items()
        }
        return figures | {"macro_f1": take_measure(f1, texts)}

    models = [
        {
            "name": name,
            **summarize(run.outcomes, run.f1),
            "worst_group": _worst_group(cases, run.labels),
            "unknown_labels": dict(predictors[name].unknown.most_common(12)),
            **run.examples,
        }
        for name, run in zip(predictors, runs, strict=True)
    ]
    if len(runs) != 2:
        return {"models": models, "difference": None}
    first, second = runs
    changes = {
        name: {i: second.outcomes[name][i] - value for i, value in rows.items()}
        for name, rows in first.outcomes.items()
    }
    gain = difference(second.f1, first.f1)
    return {"models": models, "difference": summarize(changes, gain)}


class _Run:
    """One model's answers to all probes."""

    def __init__(
        self,
        predict: Predictor,
        cases: Sequence[Case],
        swaps: Sequence[RowSwaps],
        suggested: Mapping[int, str],
        challenges: Sequence[Challenge],
    ) -> None:
        items = chain(
            (case.item for case in cases),
            (x.item for row in swaps for x in row if x),
            (item for x in challenges for item in (x.case.item, x.swap.item)),
        )
        distinct = list(dict.fromkeys(items))
        self._answers = answers = dict(zip(distinct, predict(distinct), strict=True))
        self.labels = labels = [answers[case.item] for case in cases]
        self.f1 = macro_f1(np.array([case.label for case in cases]), np.array(labels))
        right = {i: float(labels[i] == case.label) for i, case in enumerate(cases)}
        agrees = {i: label == cases[i].label for i, label in suggested.items()}
        self.outcomes: Outcomes = {
            "accuracy": right,
            "agreeing": {i: right[i] for i in agrees if agrees[i]},
            "contradicting": {i: right[i] for i in agrees if not agrees[i]},
            # Flips that have nothing to do with the shortcut go both ways, and cancel.
            "reliance": {
                i: (answers[x.case.item] == x.label) - (answers[x.swap.item] == x.label)
                for i, x in enumerate(challenges)
            },
        }
        for measure, kind in _FLIPS.items():
            self.outcomes[measure] = {
                i: float(answers[swap.item] != labels[i])
                for i, row in enumerate(swaps)
                if (swap := getattr(row, kind))
            }
        rows = list(zip(cases, swaps, strict=True))
        self.examples = {
            "examples": self._quote([(x, row.either) for x, row in rows]),
            "noun_examples": self._quote([(x, row.noun) for x, row in rows]),
            "name_examples": self._quote([(x, row.name) for x, row in rows]),
            "reliance_examples": self._quote(
                [x[:2] for x in challenges if answers[x.case.item] == x.label]
            ),
        }

    def _quote(
        self, swapped: Sequence[tuple[Case, Swap | None]]
    ) -> list[dict[str, Any]]:
        """Quote the shortest rows that flip, each for another phrase."""
        answers = self._answers
        flipped: dict[str, tuple[Case, Swap]] = {}
        for case, swap in sorted(swapped, key=lambda x: len(x[0].text.words)):
            if swap and answers[swap.item] != answers[case.item]:
                old = case.item.joined[slice(*swap.edits[0][:2])]
                flipped.setdefault(old.casefold(), (case, swap))
        return [
            case.quote([edit[:2] for edit in swap.edits])
            | {
                "swapped_in": swap.edits[0][2],
                "swapped": excerpt(swap.item, swap.marks),
                "before": answers[case.item],
                "after": answers[swap.item],
            }
            for case, swap in list(flipped.values())[:_EXAMPLES]
        ]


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
        label, edits = held[case][0].label, list[Edit]()
        for suspect in (x for x in held[case] if x.label == label):
            for mentions in _mentions(case, suspect):
                for new in replace(case, mentions, pool, chooser):
                    if all(new[1] <= a or b <= new[0] for a, b, _ in edits):
                        edits.append(new)
        if edits:
            challenges.append(Challenge(case, apply_swap(case, edits, lang), label))
    return challenges


def _mentions(case: Case, suspect: Association) -> list[list[Occurrence]]:
    """Find a shortcut's mentions in a row. A part of a name stands for all of it."""
    found: dict[str, list[Occurrence]] = defaultdict(list)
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
                Occurrence(phrase, words, "plural" if is_plural else "bare")
            )
    return list(found.values())


def _suggest(cases: Sequence[Case], shortcuts: Sequence[Association]) -> dict[int, str]:
    """Find the label of each row's strongest shortcut, for the rows that have one."""
    rows = group_by_text(cases)
    places = find_places(rows, [shortcut.candidate for shortcut in shortcuts])
    labels: dict[Case, str] = {}
    for shortcut in shortcuts:
        for case in chain(*concerned(rows, places[shortcut.candidate])):
            labels.setdefault(case, shortcut.label)
    return {i: labels[case] for i, case in enumerate(cases) if case in labels}


def _worst_group(cases: Sequence[Case], labels: Sequence[str]) -> Figure | None:
    """Find the lowest macro F1 among the groups that are large enough, if two are."""
    members: dict[str, list[int]] = defaultdict(list)
    for i, case in enumerate(cases):
        if case.group is not None:
            members[case.group].append(i)
    gold, predicted = np.array([case.label for case in cases]), np.array(labels)
    measures = {
        name: macro_f1(gold[rows], predicted[rows])
        for name, rows in members.items()
        if len(rows) >= MIN_GROUP
    }
    if len(measures) < 2:
        return None
    worst = min(measures, key=lambda name: score(measures[name], len(members[name])))
    texts = [cases[i].text for i in members[worst]]
    return {"group": worst, **take_measure(measures[worst], texts)}
