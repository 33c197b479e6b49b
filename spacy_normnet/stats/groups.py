"""What the figures of a few groups, such as events or sources, say about a new one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from .measures import Interval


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
