"""Probe models: label flips when nouns are swapped, and accuracy against shortcuts."""

import random
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ..base.doc_inputs import edit_input
from ..edits import Edit
from ..inputs import TextInput
from .bootstrap import estimate
from .classifiers import Predictor
from .examples import Case, group_by_text
from .noun_swaps import NounPool, find_nouns
from .phrases import match_phrases
from .shortcuts import Association, concerned

_EXAMPLES = 6

# For each measure, its outcome on each row that it applies to.
Outcomes = dict[str, dict[int, float]]


class Swap(NamedTuple):
    edits: list[Edit]
    item: TextInput


def probe(
    cases: Sequence[Case],
    shortcuts: Sequence[Association],
    predictors: Mapping[str, Predictor],
) -> dict[str, Any]:
    """Probe all models with the same swaps. Of two, subtract the first from the second."""
    numbers = {doc: i for i, doc in enumerate(group_by_text(cases))}
    swaps, suggested = draw_swaps(cases), _suggest(cases, shortcuts)
    items = [edit_input(case.doc, case.aspect, []) for case in cases]

    def summarize(outcomes: Outcomes) -> dict[str, Any]:
        return {
            name: estimate(list(rows.values()), [numbers[cases[i].doc] for i in rows])
            for name, rows in outcomes.items()
        }

    models, all_outcomes = [], []
    for name, predict in predictors.items():
        labels = predict(items)
        after = dict(zip(swaps, predict([s.item for s in swaps.values()]), strict=True))
        right = {i: float(labels[i] == case.label) for i, case in enumerate(cases)}
        agrees = {i: label == cases[i].label for i, label in suggested.items()}
        outcomes = {
            "accuracy": right,
            "agreeing": {i: right[i] for i in agrees if agrees[i]},
            "contradicting": {i: right[i] for i in agrees if not agrees[i]},
            "flips": {i: float(after[i] != labels[i]) for i in swaps},
        }
        flipped = [i for i in swaps if after[i] != labels[i]]
        examples = [
            cases[i].quote([edit[:2] for edit in swaps[i].edits])
            | {
                "swapped_in": swaps[i].edits[0][2],
                "before": labels[i],
                "after": after[i],
            }
            for i in sorted(flipped, key=lambda i: len(cases[i].doc))[:_EXAMPLES]
        ]
        models.append({"name": name, **summarize(outcomes), "examples": examples})
        all_outcomes.append(outcomes)
    difference = summarize(_subtract(*all_outcomes)) if len(models) == 2 else None
    return {"models": models, "difference": difference}


def draw_swaps(cases: Sequence[Case]) -> dict[int, Swap]:
    """Draw a noun swap for each row: of its aspect if that is a noun, else of any noun."""
    nouns = {doc: find_nouns(doc) for doc in group_by_text(cases)}
    pool, chooser = NounPool(chain(*nouns.values())), random.Random(0)
    swaps = {}
    for i, case in enumerate(cases):
        own = nouns[case.doc]
        own = [noun for noun in own if case.is_about([x[:2] for x in noun])] or own
        if own and (edits := pool.swap(chooser.choice(own), case.doc.text, chooser)):
            swaps[i] = Swap(edits, edit_input(case.doc, case.aspect, edits))
    return swaps


def _suggest(cases: Sequence[Case], shortcuts: Sequence[Association]) -> dict[int, str]:
    """Find the label of each row's strongest shortcut, for the rows that have one."""
    groups = group_by_text(cases)
    places = match_phrases(groups, [shortcut.phrase for shortcut in shortcuts])
    labels: dict[int, str] = {}
    for shortcut in shortcuts:
        for case in chain(*concerned(groups, places[shortcut.phrase])):
            labels.setdefault(id(case), shortcut.label)
    return {i: labels[id(case)] for i, case in enumerate(cases) if id(case) in labels}


def _subtract(first: Outcomes, second: Outcomes) -> Outcomes:
    return {
        name: {i: second[name][i] - value for i, value in rows.items()}
        for name, rows in first.items()
    }
