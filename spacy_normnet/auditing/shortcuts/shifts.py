"""Choose the groups across which shortcuts are compared, and check that they differ."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from ...data.examples import LabelledData
from ...stats.groups import differ
from ..cases import Case, group_by_text
from .scopes import Scopes


def compare_groups(
    data: LabelledData, cases: list[Case], test: LabelledData | None, new: list[Case]
) -> tuple[Scopes, bool]:
    """Join both files' rows. Where the column does not tell them apart, a file is a group.

    RETURNS (tuple): The comparison, and whether the groups, or the test file that
        would be one, are a random split. That shares every accident of the data.
    """
    has_groups = len({x.group for x in cases}) > 1
    is_random = False
    if test and not (test.has_groups and len({x.group for x in cases + new}) > 1):
        whole, new = _assign(cases, data.name), _assign(new, test.name)
        if not has_groups:
            cases = whole
        elif is_random := bool(new) and not _differ(whole + new):
            new = []
    rows = cases + new
    if len({x.group for x in rows}) > 1 and not _differ(rows):
        return Scopes(rows, can_clear=False), True
    return Scopes(rows), is_random


def _assign(cases: Sequence[Case], group: str) -> list[Case]:
    return [replace(case, group=group) for case in cases]


def _differ(cases: Sequence[Case]) -> bool:
    rows = [some[0] for some in group_by_text(cases).values()]
    words = CountVectorizer(analyzer=lambda case: case.text.words, binary=True)
    groups, labels = np.array([(x.group, x.label) for x in rows]).T
    return differ(words.fit_transform(rows), groups, labels)
