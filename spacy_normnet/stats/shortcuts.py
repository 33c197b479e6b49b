"""Test whether a phrase predicts a label."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from scipy.stats import false_discovery_control, hypergeom

MIN_SUPPORT = 5
FALSE_DISCOVERY_RATE = 0.01


def favoured_label(
    having: Mapping[str, int], lacking: Mapping[str, int], label_count: int
) -> tuple[float, str]:
    """Find the label that a phrase favours most clearly, with its p-value.

    having, lacking (Mapping[str, int]): The labels of the texts with and without it.
    """
    drawn = sum(having.values())
    size = drawn + sum(lacking.values())
    p_value, label = min(
        (_fisher(n, size, n + lacking.get(label, 0), drawn), label)
        for label, n in having.items()
    )
    # Bonferroni's correction, for having chosen among the labels.
    return min(1.0, p_value * label_count), label


def find_shortcuts(phrases: Iterable[Iterable[str]], labels: Sequence[str]) -> set[str]:
    """Find the phrases that predict a label, given those of each labelled text."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for keys, label in zip(phrases, labels, strict=True):
        for key in set(keys):
            counts[key][label] += 1
    totals = Counter(labels)
    p_values = {
        key: favoured_label(having, totals - having, len(totals))[0]
        for key, having in counts.items()
        if having.total() >= MIN_SUPPORT
    }
    q_values = false_discovery_control(list(p_values.values()))
    return {
        x for x, q in zip(p_values, q_values, strict=True) if q < FALSE_DISCOVERY_RATE
    }


@cache
def _fisher(hits: int, size: int, labelled: int, drawn: int) -> float:
    """Compute the p-value of Fisher's exact test, one-sided."""
    return float(hypergeom.sf(hits - 1, size, labelled, drawn))
