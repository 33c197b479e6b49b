"""Measure how well the labels can be predicted from names alone, and from nouns alone."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold

from ...classify.models.linear import LinearClassifier
from ...stats.measures import macro_f1
from ...text.inputs import TextInput
from ..bootstrap import Figure, take_measure
from ..cases import Case

_MIN_TEXTS = 20
_MAX_ROWS = 10_000
_MAX_LABELS = 100
_FOLDS = 4
# Further folds are skipped once this many rows have been held out.
_ENOUGH = 1000

Split = tuple[Sequence[Case], Sequence[Case]]


def measure_predictability(
    cases: Sequence[Case], test: Sequence[Case] | None
) -> dict[str, Any] | None:
    """Score a linear model of the names, of the nouns and of all words, by macro F1.

    test (Sequence | None): The test file's new rows, or None if there is no such file.
    RETURNS (dict | None): The scores on `held_out` texts of the data, and `shifted` to
        the test data or to held-out groups. None if there is too little to learn from.
    """
    cases = _sample(cases)
    labels, texts = {x.label for x in cases}, {x.text: None for x in cases}
    if len(texts) < _MIN_TEXTS or len(labels) > _MAX_LABELS:
        return None
    numbers = {text: i for i, text in enumerate(texts)}
    held_out, rows = [], 0
    for split in _folds(cases, [numbers[x.text] for x in cases]):
        if rows < _ENOUGH:
            held_out.append(split)
            rows += len(split[1])
    if test is None:
        shifted = [*_folds(cases, [x.group for x in cases])]
    else:
        shifted = [(cases, _sample(test))] if test else []
    return {
        "chance": 1 / len(labels),
        "held_out": _score_views(held_out),
        "shifted": _score_views(shifted),
    }


def _sample(cases: Sequence[Case]) -> list[Case]:
    return random.Random(0).sample(cases, min(len(cases), _MAX_ROWS))


def _folds(cases: Sequence[Case], groups: Sequence[object]) -> Iterator[Split]:
    if (count := min(_FOLDS, len(set(groups)))) > 1:
        for seen, unseen in GroupKFold(count).split(cases, groups=groups):
            yield [cases[i] for i in seen], [cases[i] for i in unseen]


def _score_views(splits: Sequence[Split]) -> dict[str, Figure] | None:
    splits = [x for x in splits if len({case.label for case in x[0]}) > 1]
    views: dict[str, Callable[[Case], TextInput]] = {
        "names": lambda case: _only(case, names=True),
        "nouns": lambda case: _only(case, names=False),
        "all": lambda case: case.item,
    }
    return (
        {name: _score(splits, view) for name, view in views.items()} if splits else None
    )


def _only(case: Case, *, names: bool) -> TextInput:
    phrases = (x.phrase.key for x in case.text.occurrences if x.is_name == names)
    return TextInput(" ".join(phrases))


def _score(splits: Sequence[Split], view: Callable[[Case], TextInput]) -> Figure:
    tested: list[Case] = []
    predicted = []
    for seen, unseen in splits:
        model = LinearClassifier().fit([*map(view, seen)], [x.label for x in seen])
        best = np.argmax(model.predict([*map(view, unseen)]), axis=1)
        predicted += [model.labels[i] for i in best]
        tested += unseen
    measure = macro_f1(np.array([x.label for x in tested]), np.array(predicted))
    return take_measure(measure, [x.text for x in tested])
