"""Groups, such as events or sources: whether they differ, and what a new one will bring."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit

from .measures import Array, Interval

# A random split passes for different groups once in 200 times.
_PERMUTATIONS = 199
_COMMON = 5


class AcrossGroups(NamedTuple):
    """The mean of some groups' figures, and their spread.

    new_group (Interval): Where the figure of one more such group will lie.
    mean (Interval): Where the mean of many more will lie.
    lowest, highest (float): Among the groups that were seen.
    """

    new_group: Interval
    mean: Interval
    lowest: float
    highest: float
    groups: int


def across_groups(
    figures: Sequence[float], bounds: tuple[float, float] = (-1.0, 1.0)
) -> AcrossGroups:
    """Compute Student's prediction and confidence intervals from each group's figure.

    Resampling texts leaves out how much groups differ, which is most of the doubt.

    bounds (tuple): What the figure can be; by default, a gain in a score. One group
        narrows them down no further.
    """
    count, value = len(figures), float(np.mean(figures))
    reach = np.inf
    if count > 1:
        reach = stdtrit(count - 1, 0.975) * np.std(figures, ddof=1)
    new_group, mean = (
        Interval(value, *np.clip([value - x, value + x], *bounds).tolist())
        for x in (reach * (1 + 1 / count) ** 0.5, reach / count**0.5)
    )
    return AcrossGroups(
        new_group, mean, float(min(figures)), float(max(figures)), count
    )


def differ(words: Any, groups: Array, labels: Array) -> bool:
    """Test whether groups differ in their words more than a random split would.

    This is a permutation test of the chi-squared statistic, within each label, so
    that other shares of the labels do not count as a difference.

    words (sparse matrix): [texts, words] 1 where a text has a word.
    groups, labels (Array): [texts]
    """
    strata = np.unique(labels, return_inverse=True)[1]
    # Each label has its own cell for each group, and its own column for each word.
    _, cells, sizes = np.unique(
        strata * len(groups) + np.unique(groups, return_inverse=True)[1],
        return_inverse=True,
        return_counts=True,
    )
    rows, found = words.nonzero()
    _, columns, totals = np.unique(
        strata[rows] * words.shape[1] + found, return_inverse=True, return_counts=True
    )
    # Rare words say little, and would drown the others.
    weights = (totals >= _COMMON) / np.sqrt(totals)
    scaled = csr_array((weights[columns], (rows, columns)), (len(cells), len(totals)))
    by_label, generator = np.argsort(strata), np.random.default_rng(0)

    def measure(order: Array) -> float:
        entries = (sizes[cells[by_label]] ** -0.5, (cells[by_label], order))
        return float(np.square((csr_array(entries) @ scaled).data).sum())

    observed = measure(by_label)
    shuffles = (
        np.lexsort([generator.random(len(strata)), strata])
        for _ in range(_PERMUTATIONS)
    )
    return all(measure(order) < observed * (1 - 1e-9) for order in shuffles)
