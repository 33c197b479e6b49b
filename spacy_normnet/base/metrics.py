"""Classification metrics, their confidence intervals, calibration, and tables of scores.

Gold and predicted labels are [rows] arrays of any one type. In multi-label data they are
boolean [rows, labels] arrays.

A metric such as `macro_f1` returns a `Measure`: a function of row weights. `score` gives
every row the weight 1, and `bootstrap` weights each row by how often it is drawn, so a
thousand resamples cost a few matrix products. The `difference` of two models' measures
sees the same draws for both, which makes it a paired bootstrap.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import wasabi
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit, log_softmax, softmax

Array = NDArray[Any]
# Maps [resamples, rows] weights to a model's score in each resample.
Measure = Callable[[Array], Array]

# In multi-label data, a label is predicted from this probability on.
THRESHOLD = 0.5

# How many bootstrap resamples are held in memory at once.
_AT_ONCE = 50
# The standard deviations of the normal priors on the shared log temperature, and on each
# answer's offset from it.
_SHARED_PRIOR, _OFFSET_PRIOR = 1.0, 0.5
# Past so many exclusive labels, each has few held-out rows, and the offsets' prior narrows.
_FEW_LABELS = 10
_TINY = 1e-15
# With more labels than the first number, a report lists only so many of the worst.
MANY_LABELS, WORST_SHOWN = 20, 10


class Interval(NamedTuple):
    """A value with the ends of its 95% interval."""

    value: float
    low: float
    high: float


class LabelScores(NamedTuple):
    """How well one label is predicted. An undefined score is 0.

    support (int): The number of rows that have the label.
    predicted (int): The number of rows for which it was predicted.
    """

    label: str
    precision: float
    recall: float
    f1: float
    support: int
    predicted: int


def decide(probabilities: Array, multi_label: bool) -> Array:
    """Return each row's likeliest column or, if multi-label, a yes or no for each label."""
    return np.asarray(
        probabilities >= THRESHOLD if multi_label else probabilities.argmax(1)
    )


def to_indicators(values: Array, labels: Array | Sequence[int]) -> Array:
    """Give the boolean [rows, labels] form of gold or predicted labels."""
    return np.asarray(values[:, None] == labels if values.ndim == 1 else values, bool)


def score_labels(
    gold: Array, predicted: Array, labels: Sequence[str]
) -> list[LabelScores]:
    """Score each label. Where the arrays are [rows], they hold indices into `labels`."""
    has, given = (to_indicators(x, np.arange(len(labels))) for x in (gold, predicted))
    counts = np.stack([(has & given).sum(0), has.sum(0), given.sum(0)], 1).tolist()
    return [
        LabelScores(
            label, hits / (m or 1), hits / (n or 1), 2 * hits / (n + m or 1), n, m
        )
        for label, (hits, n, m) in zip(labels, counts, strict=True)
    ]


def macro_f1(gold: Array, predicted: Array) -> Measure:
    """Measure macro F1: the mean of 2TP / (2TP + FP + FN) over the labels in `gold`."""
    has, given = (to_indicators(x, np.unique(gold)) for x in (gold, predicted))
    # Sparse, since there may be hundreds of labels.
    is_gold, is_given = (csr_array(x[:, has.any(0)], dtype=float) for x in (has, given))
    hits, uses = 2 * is_gold * is_given, is_gold + is_given
    return lambda weights: _mean_ratio(
        weights @ hits, (weights @ uses) * (weights @ is_gold > 0)
    )


def macro_auc(gold: Array, scores: Array) -> Measure:
    """Measure the mean area under the ROC curve, of each label against the rest.

    A label's AUC is the fraction of (positive, negative) pairs of rows in which the
    positive one scores higher. A tie counts half.

    gold (Array): If it is [rows], it holds column indices of `scores`.
    scores (Array): [rows, labels]
    """
    has = to_indicators(gold, np.arange(scores.shape[1]))
    rankings = []
    for label in np.flatnonzero(has.any(0)):
        order = np.argsort(scores[:, label])
        ties = np.unique(scores[order, label], return_index=True)[1]
        rankings.append((order, ties, has[order, label]))

    def measure(weights: Array) -> Array:
        wins, pairs = np.zeros((2, len(weights), len(rankings)))
        for i, (order, ties, is_own) in enumerate(rankings):
            own, other = (
                np.add.reduceat(weights[:, order] * chosen, ties, axis=1)
                for chosen in (is_own, ~is_own)
            )
            wins[:, i] = (own * (other.cumsum(1) - other / 2)).sum(1)
            pairs[:, i] = own.sum(1) * other.sum(1)
        return _mean_ratio(wins, pairs)

    return measure


def mean(values: Sequence[float] | Array) -> Measure:
    """Measure the mean of a value for each row, such as whether it is right."""
    array = np.asarray(values, dtype=float)
    return lambda weights: weights @ array / weights.sum(1)


def difference(first: Measure, second: Measure) -> Measure:
    """Measure by how much one model beats another on the same rows."""
    return lambda weights: first(weights) - second(weights)


def score(measure: Measure, rows: int) -> float:
    """Return a measure's value on the rows as they are, without resampling."""
    return float(measure(np.ones((1, rows)))[0])


def bootstrap(
    measure: Measure, texts: Sequence[Hashable], resamples: int = 1000
) -> Interval:
    """Return a measure's value with its 95% percentile bootstrap interval.

    The draws are seeded, so the same texts always give the same interval. It holds for
    more texts of the same groups. For an unseen group, see `significance.across_groups`.

    texts (Sequence[Hashable]): Each row's text. Rows that share one are drawn together.
    """
    numbers: dict[Hashable, int] = {}
    members = np.array([numbers.setdefault(text, len(numbers)) for text in texts])
    generator, size = np.random.default_rng(0), len(numbers)
    draws = (
        generator.multinomial(size, np.full(size, 1 / size), _AT_ONCE)
        for _ in range(resamples // _AT_ONCE)
    )
    values = [measure(counts[:, members] * 1.0) for counts in draws]
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return Interval(score(measure, len(members)), low, high)


def wilson(fraction: float, size: int, z: float = 1.96) -> Interval:
    """Return the Wilson score interval of a proportion among `size` independent draws."""
    if not size:
        return Interval(fraction, 0.0, 1.0)
    middle = fraction + z * z / (2 * size)
    spread = z * (fraction * (1 - fraction) / size + (z / (2 * size)) ** 2) ** 0.5
    low, high = ((middle + x) / (1 + z * z / size) for x in (-spread, spread))
    return Interval(fraction, max(0.0, low), min(1.0, high))


def _mean_ratio(parts: Array, wholes: Array) -> Array:
    """Average the ratios in each row, without those that a resample leaves undefined."""
    ratios = np.divide(parts, wholes, out=np.zeros_like(parts), where=wholes > 0)
    means: Array = ratios.sum(1) / np.maximum((wholes > 0).sum(1), 1)
    return means


def fit_temperatures(probabilities: Array, gold: Array) -> list[float]:
    """Fit temperature scaling, so that a confidence of 0.8 is right four times in five.

    The calibrated probabilities are softmax(log(p) / T), which changes no prediction. T
    depends on the model's answer: the predicted label or, if multi-label, each label's no
    and yes. One T for all could not correct a rare label that is predicted too readily.
    The temperatures maximize the likelihood of the gold labels, under normal priors.

    probabilities (Array): [rows, labels] Predictions for held-out rows.
    RETURNS (list[float]): One temperature for each answer, for `calibrate`.
    """
    from scipy.optimize import (
        minimize,  # It is slow to import, and only training needs it.
    )

    logits, answers = _to_choices(probabilities, gold.ndim == 2)
    count = probabilities.shape[1] * gold.ndim
    true = np.arange(len(logits)), gold.ravel().astype(int)
    offsets = _OFFSET_PRIOR * min(1, _FEW_LABELS / logits.shape[1])
    precisions = np.append(np.full(count, offsets**-2), _SHARED_PRIOR**-2)

    def loss(logs: Array) -> tuple[float, Array]:
        scaled = logits / np.exp(logs[answers] + logs[-1])[:, None]
        probabilities = log_softmax(scaled, axis=1)
        slopes = scaled[true] - (np.exp(probabilities) * scaled).sum(1)
        gradient = np.append(np.bincount(answers, slopes, count), slopes.sum())
        prior = precisions @ logs**2 / 2
        return prior - probabilities[true].sum(), gradient + precisions * logs

    bounds = [(-4, 4)] * (count + 1)
    logs = minimize(loss, np.zeros(count + 1), jac=True, bounds=bounds).x
    return list(np.exp(logs[:-1] + logs[-1]).tolist())


def calibrate(
    probabilities: Array, temperatures: list[float], multi_label: bool
) -> Array:
    """Apply the result of `fit_temperatures` to [rows, labels] probabilities."""
    _, answers = _to_choices(probabilities, multi_label)
    factors = 1 / np.take(temperatures, answers).reshape(len(probabilities), -1)
    return sharpen(probabilities, factors, multi_label)


def sharpen(probabilities: Array, factors: Array, multi_label: bool) -> Array:
    """Multiply the logits of [rows, labels] probabilities by positive factors.

    factors (Array): [rows, 1] or, if multi-label, also [rows, labels].
    """
    logits = np.log(probabilities + _TINY)
    if multi_label:
        return np.asarray(expit(factors * (logits - np.log(1 - probabilities + _TINY))))
    return np.asarray(softmax(factors * logits, 1))


def _to_choices(probabilities: Array, multi_label: bool) -> tuple[Array, Array]:
    """Return the logits of each decision, and the index of its answer's temperature.

    A row is one decision or, if multi-label, one binary decision for each label.
    """
    if not multi_label:
        return np.log(probabilities + _TINY), probabilities.argmax(1)
    choices = np.column_stack([1 - probabilities.ravel(), probabilities.ravel()])
    labels = np.tile(np.arange(probabilities.shape[1]), len(probabilities))
    return np.log(choices + _TINY), 2 * labels + choices.argmax(1)


def write_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lay out a table, with its first column to the left and the others to the right."""
    table = wasabi.table(
        [[printable(str(cell)) for cell in row] for row in rows],
        header=list(header),
        divider=True,
        aligns=["r" if i else "l" for i in range(len(header))],
        max_col=80,
        spacing=2,
    )
    return "\n".join(line.rstrip() for line in table.strip("\n").split("\n"))


def write_label_table(scores: Iterable[LabelScores]) -> str:
    """Lay out each label's precision, recall, F1 and support, or only the worst of many."""
    shown = every = list(scores)
    if len(every) > MANY_LABELS:
        shown = sorted(every, key=lambda x: (x.f1, -x.support))[:WORST_SHOWN]
    table = write_table(
        ["label", "precision", "recall", "F1", "support"],
        (
            [x.label, *map(points, (x.precision, x.recall, x.f1)), f"{x.support:,}"]
            for x in shown
        ),
    )
    note = f"\nThese are the {len(shown)} worst of {len(every):,} labels."
    return table + note * (shown is not every)


def points(value: float | Interval, *, signed: bool = False) -> str:
    """Write a fraction in percentage points: "71.2", or "+1.3 (-0.4 to +3.0)"."""
    if isinstance(value, Interval):
        return "{} ({} to {})".format(*(points(x, signed=signed) for x in value))
    return f"{100 * value:{'+' * signed}z.1f}"


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on, or could not show."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text)
