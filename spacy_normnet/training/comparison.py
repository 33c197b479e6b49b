"""Score a model's predictions, and its gains over another's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..data.examples import Example
from ..stats.groups import across_groups
from ..stats.measures import (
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

# A smaller group's score is mostly noise.
_SMALLEST_GROUP = 20


class Scores(NamedTuple):
    """A model's macro F1 and AUC, and its gains over a baseline if there is one.

    f1_spread (tuple | None): The lowest and the highest gain of a left-out group.
    """

    f1: float
    auc: float
    f1_gain: Interval | None = None
    auc_gain: Interval | None = None
    f1_spread: tuple[float, float] | None = None


@dataclass(frozen=True)
class Judge:
    """Scores [rows, labels] probabilities for some labelled rows.

    groups (Sequence[Array]): The rows of each left-out group, as masks. With them, an
        interval holds for one more group; without, for more texts like these.
    """

    examples: Sequence[Example]
    gold: Array
    groups: Sequence[Array] = ()

    def score(self, chances: Array, baseline: Array | None = None) -> Scores:
        measures = self._measures(chances)
        f1, auc = (score(x, len(self.gold)) for x in measures)
        if baseline is None:
            return Scores(f1, auc)
        gains = list(map(difference, measures, self._measures(baseline)))
        if self.groups:
            f1s, aucs = (across_groups(self._by_group(x)) for x in gains)
            spread = f1s.lowest, f1s.highest
            return Scores(f1, auc, f1s.new_group, aucs.new_group, spread)
        texts = [example.item.key for example in self.examples]
        # AUC passes over each label.
        resamples = 1000 if chances.shape[1] <= 10 else 200
        f1_gain, auc_gain = (bootstrap(x, texts, resamples) for x in gains)
        return Scores(f1, auc, f1_gain, auc_gain)

    def fit_boundary(self, chances: Array) -> Array:
        """Find the factor for each label's probability that gives the best macro F1."""
        factors = np.ones(chances.shape[1])
        for label in range(1, len(factors)):
            options = np.tile(factors, (161, 1))
            options[:, label] = np.exp(sorted(np.linspace(-8, 8, 161), key=abs))
            f1s = (macro_f1(self.gold, (chances * x).argmax(1)) for x in options)
            factors = options[np.argmax([score(x, len(self.gold)) for x in f1s])]
        return factors

    def _measures(self, chances: Array) -> tuple[Measure, Measure]:
        predicted = decide(chances, self.gold.ndim == 2)
        return macro_f1(self.gold, predicted), macro_auc(self.gold, chances)

    def _by_group(self, measure: Measure) -> list[float]:
        return list(measure(np.array(self.groups, float)).tolist())


def mask_groups(folds: Sequence[Sequence[Example]]) -> list[Array]:
    """Mark the rows of each sizeable group among the folds' rows, or else of each fold."""
    groups = np.array([example.group for fold in folds for example in fold])
    names, sizes = np.unique(groups, return_counts=True)
    if len(large := names[sizes >= _SMALLEST_GROUP]) >= len(folds):
        return [groups == name for name in large]
    numbers = np.arange(len(folds)).repeat(list(map(len, folds)))
    return [numbers == i for i in range(len(folds))]
