"""The data on which ways of hiding are judged: a dev file, groups, or invented names."""

import logging
import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..hiding.ways import PhraseFinder
from .data import Example

logger = logging.getLogger(__name__)

_MOST_FOLDS = 4
# Folds are added until this many rows have been held out.
_ENOUGH_ROWS = 1000
_SYLLABLES = [
    a + b + c for a in "bdfgklmnprstvz" for b in "aeiou" for c in ("", "l", "n", "r")
]


class Fold(NamedTuple):
    """Rows to train on, held-out rows like them, and rows that stand for new data."""

    train: list[Example]
    same: list[Example]
    new: list[Example]


class Evidence(NamedTuple):
    """A way to judge models.

    kind (str): "dev", "groups" or "invented names".
    """

    kind: str
    folds: list[Fold]

    @property
    def description(self) -> str:
        """What stands for new data, to follow the word "on"."""
        rows = sum(len(fold.new) for fold in self.folds)
        if self.kind == "dev":
            return f"{len(self.folds[0].new):,} dev rows"
        if self.kind == "groups":
            return f"{rows:,} rows of groups left out of training"
        return f"{rows:,} held-out rows whose names were replaced by invented ones"


def gather_evidence(
    examples: Sequence[Example],
    dev: Sequence[Example] | None,
    finder: PhraseFinder,
    *,
    parts: int,
    seed: int,
) -> Evidence:
    """Build folds from the best source that there is.

    parts (int): One in so many training texts is held out in each fold.
    """
    splits = split_texts(examples, parts, seed)
    splits = splits[: min(_MOST_FOLDS, math.ceil(_ENOUGH_ROWS * parts / len(examples)))]
    groups = Counter(example.group for example in examples)
    if dev is not None:
        kind = "dev"
        folds = [Fold(*split, list(dev)) for split in splits]
    elif len(groups) > 1:
        kind = "groups"
        folds = [
            _leave_out(examples, bucket, parts, seed) for bucket in _share_out(groups)
        ]
    else:
        if next(iter(groups)):
            logger.warning("All rows are in one group, so none can be left out.")
        kind = "invented names"
        folds = [Fold(a, b, _rename(b, finder)) for a, b in splits]
    usable = [
        x for x in folds if x.same and x.new and len({y.label for y in x.train}) > 1
    ]
    return Evidence(kind, usable)


def sample_texts(examples: Sequence[Example], rows: int, seed: int) -> list[Example]:
    """Draw about so many rows, in whole texts, and at least two texts of each label."""
    if rows >= len(examples):
        return list(examples)
    shuffled = random.Random(seed).sample(examples, len(examples))
    kept = {example.text_key for example in shuffled[:rows]}
    seen: Counter[str] = Counter()
    for example in shuffled:
        seen[example.label] += 1
        if seen[example.label] <= 2:
            kept.add(example.text_key)
    return [example for example in examples if example.text_key in kept]


def split_texts(
    examples: Sequence[Example], parts: int, seed: int
) -> list[tuple[list[Example], list[Example]]]:
    """Hold out each part in turn. Labels are spread evenly, and a text stays whole."""
    keys = [example.text_key for example in examples]
    labels = dict(zip(keys, (example.label for example in examples), strict=True))
    order = sorted(
        random.Random(seed).sample(list(labels), len(labels)), key=labels.__getitem__
    )
    numbers = {key: i % parts for i, key in enumerate(order)}
    rows = [
        (example, numbers[key]) for example, key in zip(examples, keys, strict=True)
    ]
    return [
        ([x for x, n in rows if n != part], [x for x, n in rows if n == part])
        for part in range(min(parts, _MOST_FOLDS))
    ]


def _share_out(groups: Counter[str]) -> list[set[str]]:
    """Put the groups into a few buckets of similar size, the smallest bucket first."""
    buckets: list[Counter[str]] = [
        Counter() for _ in range(min(len(groups), _MOST_FOLDS))
    ]
    sizes = [0] * len(buckets)
    for group, size in groups.most_common():
        i = sizes.index(min(sizes))
        buckets[i][group] = size
        sizes[i] += size
    return [set(bucket) for bucket in sorted(buckets, key=Counter.total)]


def _leave_out(
    examples: Sequence[Example], groups: set[str], parts: int, seed: int
) -> Fold:
    new = [example for example in examples if example.group in groups]
    texts = {example.text_key for example in new}
    rest = [example for example in examples if example.text_key not in texts]
    return Fold(*split_texts(rest, parts, seed)[0], new)


def _rename(examples: Sequence[Example], finder: PhraseFinder) -> list[Example]:
    """Give every name in the texts one that no model has seen."""
    names = finder.find("names", [example.item for example in examples])
    renamed = []
    for example, some in zip(examples, names, strict=True):
        text = example.item.joined
        edits = [(x.start, x.end, _invent(text[x.start : x.end])) for x in some]
        renamed.append(example._replace(item=example.item.edit(edits)))
    return renamed


def _invent(wording: str) -> str:
    def word(old: re.Match[str]) -> str:
        new = "".join(random.Random(old[0].lower()).choices(_SYLLABLES, k=3))
        return new if old[0].islower() else new.capitalize()

    return re.sub(r"[^\W\d_]{2,}", word, wording)
