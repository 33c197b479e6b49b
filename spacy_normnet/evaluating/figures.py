"""Scores with their 95% intervals, in the form that the reports hold them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.examples import Example
from ..stats.groups import across_groups
from ..stats.measures import Measure, bootstrap

# The least number of rows for which a group's score says something.
MIN_GROUP = 10

Figure = dict[str, Any]


def estimate(
    measure: Measure, rows: Sequence[Example], *, is_signed: bool = False
) -> Figure:
    """Take a measure, with an interval for more such texts, and one for a new group.

    is_signed (bool): Whether the figure can be negative, as a difference can.
    RETURNS (Figure): Its `new_group` is None without two groups that are large enough.
    """
    interval = bootstrap(measure, [x.item.key for x in rows])
    figure = {**interval._asdict(), "rows": len(rows)}
    values = [
        float(measure(np.bincount(members, minlength=len(rows))[None] * 1.0)[0])
        for members in divide(rows).values()
        if len(members) >= MIN_GROUP
    ]
    if len(values) < 2:
        return figure | {"new_group": None}
    found = across_groups(values, (-1.0 if is_signed else 0.0, 1.0))
    spread = {"lowest": found.lowest, "highest": found.highest, "groups": found.groups}
    return figure | {"new_group": found.new_group._asdict() | spread}


def divide(rows: Sequence[Example]) -> dict[str, list[int]]:
    """List the rows of each group, but of none in which no row has a label to find."""
    members: dict[str, list[int]] = defaultdict(list)
    for i, row in enumerate(rows):
        members[row.group].append(i)
    return {x: some for x, some in members.items() if any(rows[i].labels for i in some)}
