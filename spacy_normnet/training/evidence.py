"""The data on which ways of hiding are judged: a dev file, groups, or invented names."""

import logging
import math
import random
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..hiding.ways import PhraseFinder
from ..hiding.writing import invent_name
from .data import Example

logger = logging.getLogger(__name__)

_MOST_FOLDS = 4
# Folds are added until this many rows have been held out.
_ENOUGH_ROWS = 1000
# A word is a name's if it stands in one so many times, and in this share of its uses.
_FEWEST_USES, _NAME_SHARE = 5, 1 / 3
_WORD = re.compile(r"[^\W\d_]{2,}")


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
        return f"{rows:,} held-out rows with invented names in place of any real ones"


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
        return Evidence("dev", _usable(Fold(*split, list(dev)) for split in splits))
    if len(groups) > 1:
        buckets = _share_out(groups)
        if folds := _usable(_leave_out(examples, x, parts, seed) for x in buckets):
            return Evidence("groups", folds)
        logger.warning("No group can be left out: one side would have only one label.")
    elif next(iter(groups)):
        logger.warning("All rows are in one group, so none can be left out.")
    words = _find_name_words(examples, finder)
    renamed = (
        Fold(train, same, _rename(same, finder, words)) for train, same in splits
    )
    return Evidence("invented names", _usable(x for x in renamed if x.new != x.same))


def count_labels(examples: Iterable[Example]) -> int:
    return len({example.label for example in examples})


def _usable(folds: Iterable[Fold]) -> list[Fold]:
    """Keep the folds that can be trained on, if together they can tell models apart."""
    kept = [x for x in folds if x.same and x.new and count_labels(x.train) > 1]
    return kept if count_labels(x for fold in kept for x in fold.new) > 1 else []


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


def _find_name_words(examples: Sequence[Example], finder: PhraseFinder) -> set[str]:
    """Find the words that often belong to a name, as "hurricane" does in tweets on Sandy."""
    items = [example.item for example in examples]
    uses: Counter[str] = Counter()
    in_names: Counter[str] = Counter()
    for item, names in zip(items, finder.find("names", items), strict=True):
        text = item.joined
        uses.update(x.lower() for x in _WORD.findall(text))
        in_names.update(x.lower() for y in names for x in _WORD.findall(text, *y[:2]))
    return {
        x for x, n in in_names.items() if n >= max(_FEWEST_USES, _NAME_SHARE * uses[x])
    }


def _rename(
    examples: Sequence[Example], finder: PhraseFinder, name_words: Collection[str]
) -> list[Example]:
    """Replace every name, and the words of names wherever they stand, by invented ones."""
    names = finder.find("names", [example.item for example in examples])
    renamed = []
    for example, some in zip(examples, names, strict=True):
        named = {i for x in some for i in range(x.start, x.end)}
        edits = [
            (*x.span(), invent_name(x[0]))
            for x in _WORD.finditer(example.item.joined)
            if x.start() in named or x[0].lower() in name_words
        ]
        renamed.append(example._replace(item=example.item.edit(edits)))
    return renamed
