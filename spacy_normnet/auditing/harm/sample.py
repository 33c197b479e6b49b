"""Choose as many texts for the masked LM as a budget allows, and estimate counts from them.

The masked LM takes some forty times as long as the parser, so it reads only texts that
could change a figure, and of those a seeded sample.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ...stats.measures import wilson
from ...text.edits import Range
from ..texts import Text

# The word pieces that the masked LM may read, and more for each word of a large corpus.
PIECES = 6000
_PIECES_PER_WORD = 0.04

# Texts that are scored together or not at all.
Unit = tuple[Text, ...]


class Stakes(NamedTuple):
    """What can be told about a text's normalization without the masked LM.

    reach (list[Range]): What slots would take if every phrase were unpredictable.
    words (dict[str, list[Range]]): Its "opinions" and "negations".
    cost (int): About how many word pieces the masked LM would read.
    """

    reach: list[Range]
    words: dict[str, list[Range]]
    cost: int


def find_budget(texts: Iterable[Text]) -> int:
    return max(PIECES, int(_PIECES_PER_WORD * sum(len(text.words) for text in texts)))


def draw_samples(
    tiers: Sequence[Mapping[object, Sequence[Unit]]],
    stakes: Mapping[Text, Stakes],
    budget: int,
) -> dict[object, list[Unit]]:
    """Draw a random sample for each question, until the budget of word pieces is spent.

    tiers (Sequence[Mapping]): The units that bear on each question. The questions of a
        tier take turns, and those of the next get what is left.
    """
    # One order for all questions lets a text serve several.
    order = random.Random(0).sample(list(stakes), len(stakes))
    ranks = {text: rank for rank, text in enumerate(order)}
    samples: dict[object, list[Unit]] = {x: [] for tier in tiers for x in tier}
    chosen: set[Text] = set()
    left = budget
    for tier in tiers:
        queues = [
            sorted(
                (
                    x
                    for x in units
                    if sum(stakes[text].cost for text in x) <= budget // 2
                ),
                key=lambda unit: ranks[unit[0]],
            )
            for units in tier.values()
        ]
        for turn in zip_longest(*queues, fillvalue=()):
            for question, unit in zip(tier, turn, strict=True):
                left -= sum(stakes[text].cost for text in unit if text not in chosen)
                if left < 0:  # To go on with what fits would favour short texts.
                    return samples
                chosen.update(unit)
                samples[question] += [unit] if unit else []
    return samples


def extrapolate(found: int, seen: int, possible: int, draws: int) -> tuple[int, ...]:
    """Estimate how many of some possible things happen, given `found` among those `seen`.

    draws (int): The units in the sample. Things in one unit are not independent.
    RETURNS (tuple): The estimate, and the ends of its 95% interval.
    """
    share = found / seen if seen else 0.0
    unseen = max(0, possible - seen)
    return tuple(found + round(x * unseen) for x in wilson(share, draws))


def count_inside(ranges: Iterable[Range], cuts: Sequence[Range]) -> int:
    return sum(is_inside(x, cuts) for x in ranges)


def is_inside(place: Range, cuts: Sequence[Range]) -> bool:
    return any(start <= place[0] and place[1] <= end for start, end in cuts)
