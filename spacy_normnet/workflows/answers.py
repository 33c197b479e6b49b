"""The questions that `label` asks, and the reading of their answers."""

import logging
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any, Final, NamedTuple, Self

from ..base.inputs import TextInput
from ..io.label_cells import (
    EMPTY,
    clean_label,
    find_placeholders,
    fold_label,
    read_cells,
    split_known,
)
from ..io.new_labels import is_apart, is_note
from ..io.rows import Row, show_columns

logger = logging.getLogger(__name__)

# The answer for a row to which none of several labels applies.
NONE = "none"
# A longer answer is a remark, and no label.
_LONGEST_LABEL = 80


class Command(Enum):
    UNDO = "undo"
    STOP = "stop"


UNDO: Final = Command.UNDO
STOP: Final = Command.STOP
# A row's labels, None to skip it, or a command.
Answer = tuple[str, ...] | Command | None


class LabelSet(NamedTuple):
    """The labels that a row may have, and whether it may have any number of them."""

    names: tuple[str, ...]
    multi_label: bool

    def with_added(self, labels: Iterable[str]) -> Self:
        """Return the set with any of these labels that it lacks, after its own."""
        return self._replace(names=tuple(dict.fromkeys([*self.names, *labels])))

    def find(self, text: str) -> str | None:
        """Return the label that a text names, in whatever case, if there is one."""
        # A spreadsheet takes the zeros off a code such as "007".
        keys = {str(int(x)): x for x in self.names if x.isdecimal()}
        return (keys | {fold_label(x): x for x in self.names}).get(fold_label(text))

    def is_blank(self, cell: Any) -> bool:
        """Check whether a cell is empty, or only says that no label could be chosen."""
        if not (text := clean_label(cell)) or self.find(text):
            return not text
        return text in {"-1", *find_placeholders([text, *self.names])} or is_note(text)

    def read(self, cell: Any, place: str, is_sure: bool = False) -> tuple[str, ...]:
        """Return the labels in a cell, spelt as this set spells them.

        is_sure (bool): Accept a new label even if it looks like a slip for a known one.
        """
        (found,) = read_cells([Row(place, {"label": cell})], "label", None)
        labels = () if found is None or found in EMPTY else found
        if self.multi_label and len(labels) == 1 and not self.find(labels[0]):
            is_none = fold_label(labels[0]) == NONE
            known = set(map(fold_label, self.names))
            labels = () if is_none else split_known(labels[0], known)
        if not self.multi_label and len(labels) != 1:
            raise ValueError(f"{place} has {len(labels)} labels. Give the row one.")
        if not is_sure:
            for label in (x for x in labels if not self.find(x)):
                self._check_new(label, place)
        return tuple(dict.fromkeys(self.find(x) or clean_label(x) for x in labels))

    def write(self, labels: Sequence[str]) -> str | list[str]:
        """Return the cell that `read` and `train` read as these labels."""
        if not self.multi_label:
            return labels[0]
        return list(labels) if labels or self.find(NONE) else NONE

    def _check_new(self, label: str, place: str) -> None:
        is_remark = len(label) > _LONGEST_LABEL or not label.isprintable()
        is_list = self.multi_label and any(sign in label for sign in ";,")
        if is_remark or is_list or not is_apart(label, self.names):
            raise ValueError(
                f"{place} is {label!r:.60}, which is no label of the model, and does not "
                f"look like a new one. The labels are {show_columns(self.names)}."
            )
        logger.warning("%s is a new label: %r.", place, label)


class Question(NamedTuple):
    """A row to label.

    number, total (int): The row's place among those to be labelled, from 1.
    """

    row: Row
    item: TextInput
    labels: LabelSet
    number: int
    total: int
