"""Measure how well the labels can be predicted from names alone, and from nouns alone."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...classify.models.linear import LinearClassifier
from ...data.splits import Split, group_folds, sample_texts, text_folds
from ...evaluating.figures import Figure, estimate
from ...stats.measures import macro_f1
from ...text.inputs import TextInput
from ..cases import Case

_MIN_TEXTS = 20
_MAX_ROWS = 10_000
_MAX_LABELS = 100
_FOLDS = 4
# Further folds are skipped once about this many rows have been held out.
_ENOUGH = 1000

# The rows to train on, and those to test on.
_Fold = tuple[Sequence[Case], Sequence[Case]]


def measure_predictability(
    cases: Sequence[Case], test: Sequence[Case] | None
) -> dict[str, Any] | None:
    """Score a linear model of the names, of the nouns and of all words, by macro F1.

    test (Sequence | None): The test file's new rows, or None if there is no such file.
    RETURNS (dict | None): The scores on `held_out` texts of the data, and `shifted` to
        the test data or to held-out groups. None if there is too little to learn from.
    """
    cases = _sample(cases)
    labels = {x.label for x in cases}
    if len({x.text for x in cases}) < _MIN_TEXTS or len(labels) > _MAX_LABELS:
        return None
    held_out = text_folds(cases, _FOLDS)[: 1 + _ENOUGH * _FOLDS // len(cases)]
    if test is None:
        shifted = _select(cases, group_folds(cases, _FOLDS))
    else:
        shifted = [(cases, _sample(test))] if test else []
    return {
        "chance": 1 / len(labels),
        "held_out": _score_views(_select(cases, held_out), is_shifted=False),
        "shifted": _score_views(shifted, is_shifted=True),
    }


def _sample(cases: Sequence[Case]) -> list[Case]:
    return [cases[i] for i in sample_texts(cases, _MAX_ROWS)]


def _select(cases: Sequence[Case], splits: Iterable[Split]) -> list[_Fold]:
    return [([cases[i] for i in x], [cases[i] for i in y]) for x, y in splits]


def _score_views(folds: Sequence[_Fold], is_shifted: bool) -> dict[str, Figure] | None:
    if not (folds := [x for x in folds if len({case.label for case in x[0]}) > 1]):
        return None
    views: dict[str, Callable[[Case], TextInput]] = {
        "names": partial(_only, names=True),
        "nouns": partial(_only, names=False),
        "all": lambda case: case.item,
    }
    tested = [case for _, unseen in folds for case in unseen]
    gold, scores = np.array([x.label for x in tested]), {}
    for name, view in views.items():
        predicted = []
        for seen, unseen in folds:
            labels, known = np.unique([x.label for x in seen], return_inverse=True)
            model = LinearClassifier().fit([*map(view, seen)], labels.tolist(), known)
            best = np.argmax(model.predict([*map(view, unseen)]), axis=1)
            predicted += [model.labels[i] for i in best]
        scores[name] = estimate(macro_f1(gold, np.array(predicted)), tested)
        if not is_shifted:  # The model has seen every group.
            scores[name]["new_group"] = None
    return scores


def _only(case: Case, *, names: bool) -> TextInput:
    phrases = (x.phrase.key for x in case.text.occurrences if x.is_name == names)
    return TextInput(" ".join(phrases))
