"""The rows on which a model is judged: held-out ones, and ones that stand for new data."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from ..data.examples import Example
from ..data.splits import Split, group_folds, text_folds
from .lesson import Lesson

logger = logging.getLogger(__name__)

_PARTS = 5
_MOST_GROUP_FOLDS = 4
# Folds are added until this many rows have been held out.
_ENOUGH_ROWS = 1000


class Fold(NamedTuple):
    """What to train on, held-out rows like it, and rows that stand for new data."""

    lesson: Lesson
    same: list[Example]
    new: Sequence[Example] = ()


class Evidence(NamedTuple):
    """Some folds, and where their new rows come from, if they have any."""

    folds: list[Fold]
    kind: Literal["dev", "groups"] | None = None

    @property
    def same(self) -> list[Example]:
        return [example for fold in self.folds for example in fold.same]

    @property
    def new(self) -> list[Example]:
        return [example for fold in self.folds for example in fold.new]

    @property
    def description(self) -> str:
        """What stands for new data, to follow the word "on"."""
        if self.kind == "dev":
            return f"{len(self.folds[0].new):,} dev rows"
        return f"{len(self.new):,} rows of groups left out of training"


def gather_evidence(
    lesson: Lesson, dev: Sequence[Example] | None, *, by_group: bool, one_fold: bool
) -> Evidence:
    """Build folds, whose new rows are the dev data, or else groups that they leave out."""
    if by_group and dev is None:
        folds = [
            _leave_out(lesson, split, number)
            for number, split in enumerate(group_folds(lesson.old, _MOST_GROUP_FOLDS))
            if _vary([lesson.old[i] for i in split.train])
        ]
        folds = [fold for fold in folds if fold.same and fold.new]
        if one_fold:  # Take the one that is best supplied on both sides.
            folds = sorted(folds, key=_supply)[-1:]
        if _vary(Evidence(folds).new):
            return Evidence(folds, "groups")
        logger.warning(
            "No group can be left out: there is only one, or one side would have only "
            "one label."
        )
    count = 1 if one_fold else math.ceil(_ENOUGH_ROWS * _PARTS / len(lesson.old))
    folds = [_hold_out(lesson, x) for x in text_folds(lesson.old, _PARTS, lesson.seed)]
    # If each label has only one text, no row can be held out.
    folds = [x for x in folds if x.same][:count] or [Fold(lesson, list(lesson.old))]
    return Evidence([x._replace(new=dev or ()) for x in folds], "dev" if dev else None)


def _hold_out(lesson: Lesson, split: Split) -> Fold:
    """Split the old rows. Those with a label that the fold cannot learn are not judged."""
    train, held_out = ([lesson.old[i] for i in part] for part in split)
    known = {label for example in train for label in example.labels or ()}
    judged = [x for x in held_out if known.issuperset(x.labels or ())]
    return Fold(replace(lesson, old=train), judged)


def _leave_out(lesson: Lesson, groups: Split, number: int) -> Fold:
    rest, left_out, _ = _hold_out(lesson, groups)
    # Where the model will adapt to new text, each trial adapts to the groups it lacks.
    unlabelled = [replace(x, labels=None) for x in left_out if lesson.unlabelled]
    rest = replace(rest, new=unlabelled)
    splits = text_folds(rest.old, _PARTS, lesson.seed)
    return _hold_out(rest, splits[number % len(splits)])._replace(new=left_out)


def _vary(examples: Sequence[Example]) -> bool:
    """Check for more than one label, and more than one text."""
    labels, texts = {x.labels for x in examples}, {x.item.key for x in examples}
    return len(labels) > 1 and len(texts) > 1


def _supply(fold: Fold) -> tuple[bool, int]:
    return _vary(fold.new), min(len(fold.lesson.old), 3 * len(fold.new))
