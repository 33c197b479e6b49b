"""Means with bootstrap intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_RESAMPLES = 2000


def estimate(values: Sequence[float], groups: Sequence[int]) -> dict[str, Any] | None:
    """Compute the mean of the values, and its 95% bootstrap percentile interval.

    groups (Sequence[int]): Values of one group are drawn together, since the rows of
        one text are not independent.
    RETURNS (dict | None): None if there are no values.
    """
    if not values:
        return None
    _, members = np.unique(groups, return_inverse=True)
    sums, sizes = np.bincount(members, values), np.bincount(members)
    generator = np.random.default_rng(0)
    draws = (generator.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    means = [sums[draw].sum() / sizes[draw].sum() for draw in draws]
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return {
        "value": float(np.mean(values)),
        "low": low,
        "high": high,
        "rows": len(values),
    }
