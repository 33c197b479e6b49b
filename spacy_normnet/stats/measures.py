"""Macro F1 and AUC, and bootstrap intervals for the difference between two models."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# Gives a model's score in each resample, from the [resamples, rows] weights of the rows.
Measure = Callable[[Array], Array]

_AT_ONCE = 50


class Interval(NamedTuple):
    """A figure with the ends of its 95% interval."""

    value: float
    low: float
    high: float


def macro_f1(gold: Array, predicted: Array) -> Measure:
    """Measure the mean F1 of the labels that occur in `gold`."""
    labels = np.unique(gold)
    is_gold, is_predicted = gold[:, None] == labels, predicted[:, None] == labels
    hits = 2.0 * (is_gold & is_predicted)
    uses = is_gold.astype(float) + is_predicted
    return lambda weights: _mean_ratio(weights @ hits, weights @ uses)


def macro_auc(gold: Array, scores: Array) -> Measure:
    """Measure the mean area under the ROC curve, of each label against the rest.

    gold (Array): [rows] Each row's label, as a column of `scores`.
    scores (Array): [rows, labels]
    """
    labels = np.unique(gold)
    orders = [np.argsort(scores[:, label]) for label in labels]

    def measure(weights: Array) -> Array:
        wins, pairs = np.zeros((2, len(weights), len(labels)))
        for i, (label, order) in enumerate(zip(labels, orders, strict=True)):
            ties = np.unique(scores[order, label], return_index=True)[1]
            own, other = (
                np.add.reduceat(weights[:, order] * chosen, ties, axis=1)
                for chosen in (gold[order] == label, gold[order] != label)
            )
            wins[:, i] = (own * (other.cumsum(1) - other / 2)).sum(1)
            pairs[:, i] = own.sum(1) * other.sum(1)
        return _mean_ratio(wins, pairs)

    return measure


def score(measure: Measure, rows: int) -> float:
    """Take a measure on the rows as they are."""
    return float(measure(np.ones((1, rows)))[0])


def bootstrap(
    measure: Measure, texts: Sequence[Hashable], resamples: int = 1000
) -> Interval:
    """Take a measure with its percentile interval. The same texts give the same draws.

    texts (Sequence[Hashable]): Each row's text. The rows of one are drawn together.
    """
    numbers: dict[Hashable, int] = {}
    members = np.array([numbers.setdefault(text, len(numbers)) for text in texts])
    generator, chances = (
        np.random.default_rng(0),
        np.full(len(numbers), 1 / len(numbers)),
    )
    values = [
        measure(
            generator.multinomial(len(numbers), chances, _AT_ONCE)[:, members] * 1.0
        )
        for _ in range(resamples // _AT_ONCE)
    ]
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return Interval(score(measure, len(members)), low, high)


def difference(first: Measure, second: Measure) -> Measure:
    """Measure by how much one model beats another on the same rows."""
    return lambda weights: first(weights) - second(weights)


def _mean_ratio(parts: Array, wholes: Array) -> Array:
    """Average the ratios in each row, without those that a resample leaves undefined."""
    ratios = np.divide(parts, wholes, out=np.zeros_like(parts), where=wholes > 0)
    means: Array = ratios.sum(1) / np.maximum((wholes > 0).sum(1), 1)
    return means
