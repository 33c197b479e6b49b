"""Figures with their 95% intervals, in the form that the report holds them."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..stats.measures import Measure, bootstrap

Figure = dict[str, Any]


def estimate(values: Sequence[float], groups: Sequence[Hashable]) -> Figure | None:
    """Compute the mean of the values, and its bootstrap interval.

    groups (Sequence[Hashable]): Values of one group are drawn together, since the rows
        of one text are not independent.
    RETURNS (Figure | None): None if there are no values.
    """
    if not values:
        return None
    array = np.array(values, dtype=float)
    return take_measure(lambda weights: weights @ array / weights.sum(1), groups)


def take_measure(measure: Measure, groups: Sequence[Hashable]) -> Figure:
    """Take a measure with its bootstrap interval, given each row's group."""
    return {**bootstrap(measure, groups)._asdict(), "rows": len(groups)}


def wilson(share: float, size: int, z: float = 1.96) -> tuple[float, float]:
    """Compute Wilson's interval for a share among so many independent draws."""
    if not size:
        return 0.0, 1.0
    middle = share + z * z / (2 * size)
    spread = z * math.sqrt(share * (1 - share) / size + (z / (2 * size)) ** 2)
    scale = 1 + z * z / size
    return max(0.0, (middle - spread) / scale), min(1.0, (middle + spread) / scale)
