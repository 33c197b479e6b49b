"""The validation data of `train`, and the scores of a model on it.

In-domain rows are held out of the training data. Shifted rows stand for the data to come:
they are the dev file, or groups that are left out of training.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import numpy as np

from ..base.metrics import (
    Array,
    Interval,
    Measure,
    bootstrap,
    decide,
    difference,
    macro_auc,
    macro_f1,
    score,
)
from ..base.significance import across_groups, group_rows
from ..io.examples import LabelledRow
from ..io.splits import Split, group_folds, text_folds
from .data import TrainingData

logger = logging.getLogger(__name__)


_PARTS = 5
_MOST_GROUP_FOLDS = 4
# Folds are added until this many rows have been held out.
_ENOUGH_ROWS = 1000


class Fold(NamedTuple):
    """The data to train on, and the in-domain and shifted rows to score the model on."""

    data: TrainingData
    in_domain: list[LabelledRow]
    shifted: Sequence[LabelledRow] = ()


class Validation(NamedTuple):
    """Some folds, and where their shifted rows come from, if they have any."""

    folds: list[Fold]
    kind: Literal["dev", "groups"] | None = None

    @property
    def in_domain(self) -> list[LabelledRow]:
        return [row for fold in self.folds for row in fold.in_domain]

    @property
    def shifted(self) -> list[LabelledRow]:
        return [row for fold in self.folds for row in fold.shifted]

    @property
    def is_held_out(self) -> bool:
        """False if no row could be held out, so that the in-domain rows were trained on."""
        return self.folds[0].in_domain[0] not in self.folds[0].data.source

    @property
    def description(self) -> str:
        """The shifted rows in words, such as "500 dev rows"."""
        if self.kind == "dev":
            return f"{len(self.folds[0].shifted):,} dev rows"
        return f"{len(self.shifted):,} rows of groups left out of training"


def build_validation(
    data: TrainingData, dev: Sequence[LabelledRow] | None, *, by_group: bool
) -> Validation:
    """Split the source rows into folds. No text is on both sides of one.

    dev (Sequence[LabelledRow] | None): The shifted rows of every fold.
    by_group (bool): Without `dev`, whether to leave out groups as the shifted rows.
    """
    if by_group and dev is None:
        folds = [
            _leave_out(data, split, number)
            for number, split in enumerate(group_folds(data.source, _MOST_GROUP_FOLDS))
            if _is_varied([data.source[i] for i in split.train])
        ]
        folds = [fold for fold in folds if fold.in_domain and fold.shifted]
        if _is_varied(Validation(folds).shifted):
            return Validation(folds, "groups")
        logger.warning(
            "No group can be left out: there is only one, or one side would have only "
            "one label."
        )
    folds = hold_out(data, _PARTS)[
        : math.ceil(_ENOUGH_ROWS * _PARTS / len(data.source))
    ]
    return Validation(
        [x._replace(shifted=dev or ()) for x in folds], "dev" if dev else None
    )


def hold_out(data: TrainingData, parts: int) -> list[Fold]:
    """Make a fold for each part of the source rows."""
    folds = [_hold_out(data, x) for x in text_folds(data.source, parts, data.seed)]
    # If each label has only one text, no row can be held out.
    return [x for x in folds if x.in_domain] or [Fold(data, list(data.source))]


def _hold_out(data: TrainingData, split: Split) -> Fold:
    """Make a fold, without the held-out rows whose label its training part lacks."""
    train, held_out = ([data.source[i] for i in part] for part in split)
    known = {label for row in train for label in row.labels or ()}
    scored = [x for x in held_out if known.issuperset(x.labels or ())]
    return Fold(replace(data, source=train), scored)


def _leave_out(data: TrainingData, groups: Split, number: int) -> Fold:
    """Make a fold that leaves out some groups, and a fifth of the other rows."""
    rest, left_out, _ = _hold_out(data, groups)
    # Where the model will adapt to new text, each trial adapts to the groups it lacks.
    unlabelled = [replace(x, labels=None) for x in left_out if data.unlabelled]
    rest = replace(rest, target=unlabelled)
    splits = text_folds(rest.source, _PARTS, data.seed)
    return _hold_out(rest, splits[number % len(splits)])._replace(shifted=left_out)


def _is_varied(rows: Sequence[LabelledRow]) -> bool:
    """Check for more than one label, and more than one text."""
    labels, texts = {x.labels for x in rows}, {x.item.key for x in rows}
    return len(labels) > 1 and len(texts) > 1


class ValidationScores(NamedTuple):
    """A model's macro F1 and AUC, and its gains over a baseline if there is one.

    f1_spread (tuple | None): The lowest and the highest gain of a left-out group.
    """

    f1: float
    auc: float
    f1_gain: Interval | None = None
    auc_gain: Interval | None = None
    f1_spread: tuple[float, float] | None = None


@dataclass(frozen=True)
class ValidationScorer:
    """Scores [rows, labels] probabilities for some labelled rows.

    groups (Sequence[list[int]]): The row indices of each left-out group. With groups, a
        gain has a prediction interval for an unseen group. Otherwise it has a bootstrap
        confidence interval.
    """

    rows: Sequence[LabelledRow]
    gold: Array
    groups: Sequence[list[int]] = ()

    def score(
        self, probabilities: Array, baseline: Array | None = None
    ) -> ValidationScores:
        """Return macro F1 and AUC, with the paired gains over a baseline's probabilities."""
        measures = self._measures(probabilities)
        f1, auc = (score(x, len(self.gold)) for x in measures)
        if baseline is None:
            return ValidationScores(f1, auc)
        gains = list(map(difference, measures, self._measures(baseline)))
        if self.groups:
            f1s, aucs = (across_groups(x, self.groups, len(self.gold)) for x in gains)
            spread = f1s.lowest, f1s.highest
            return ValidationScores(f1, auc, f1s.new_group, aucs.new_group, spread)
        texts = [row.item.key for row in self.rows]
        # AUC passes over each label.
        resamples = 1000 if probabilities.shape[1] <= 10 else 200
        f1_gain, auc_gain = (bootstrap(x, texts, resamples) for x in gains)
        return ValidationScores(f1, auc, f1_gain, auc_gain)

    def fit_boundary(self, probabilities: Array) -> Array:
        """Find the factor for each label's probability that gives the best macro F1."""
        factors = np.ones(probabilities.shape[1])
        for label in range(1, len(factors)):
            options = np.tile(factors, (161, 1))
            options[:, label] = np.exp(sorted(np.linspace(-8, 8, 161), key=abs))
            f1s = (macro_f1(self.gold, (probabilities * x).argmax(1)) for x in options)
            factors = options[np.argmax([score(x, len(self.gold)) for x in f1s])]
        return factors

    def _measures(self, probabilities: Array) -> tuple[Measure, Measure]:
        predicted = decide(probabilities, self.gold.ndim == 2)
        return macro_f1(self.gold, predicted), macro_auc(self.gold, probabilities)


def mask_groups(folds: Sequence[Sequence[LabelledRow]]) -> list[list[int]]:
    """List the row indices of each large group, or of each fold if those are more."""
    groups = group_rows([row for fold in folds for row in fold])
    if len(groups) >= len(folds):
        return list(groups.values())
    return [list(range(*x)) for x in pairwise(accumulate(map(len, folds), initial=0))]
