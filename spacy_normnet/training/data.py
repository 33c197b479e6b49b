"""Labelled examples for `train`, and the checks that they must pass."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ..data.labelled import to_input
from ..data.labelled_files import Columns, read_groups, read_labelled_data
from ..formats.rows import fold
from ..text.inputs import TextInput
from ..text.mentions import fold_phrase

logger = logging.getLogger(__name__)

Data = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

# A dev file that shares more of its texts with the training data is refused.
_MOST_OVERLAP = 0.2


class Example(NamedTuple):
    item: TextInput
    label: str
    group: str = ""

    @property
    def text_key(self) -> tuple[str, str]:
        """What is the same for all rows of one text, whatever their aspects."""
        return fold_phrase(self.item.text), fold_phrase(self.item.pair or "")

    @property
    def task(self) -> str:
        """The learners' task that reads all of this input."""
        if self.item.pair is not None:
            return "inference"
        return "text" if self.item.aspect is None else "aspect"


def read_training_data(
    data: Data, columns: Columns, encoding: str | None, group_column: str | None
) -> list[Example]:
    """Read the examples to learn from."""
    name = _show(data, "The training data")
    examples = _read(data, name, columns, encoding, group_column)
    counts = Counter(example.label for example in examples)
    if len(counts) < 2:
        raise ValueError(
            f"{name} has only one label, '{examples[0].label}', and a classifier needs at "
            "least two. Is that the right column? Name it with --label-column."
        )
    if single := [label for label, count in counts.items() if count == 1]:
        raise ValueError(
            f"{name} has only one row with the label {single[0]!r:.40}"
            + f", and {len(single) - 1:,} more such labels" * (len(single) > 1)
            + ". Each label needs at least two rows: add some, or leave the label out "
            "with --missing."
        )
    groups: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        groups[example.label].add(example.group)
    if len({x.group for x in examples}) > 1 and max(map(len, groups.values())) == 1:
        raise ValueError(
            f"In {name} the groups of '{group_column}' equal the labels: each label is in "
            "one group only, so it cannot be learned once that group is left out. Name a "
            "column such as the event or source, or leave out --group-column."
        )
    return examples


def read_held_out(
    data: Data,
    role: str,
    training: list[Example],
    columns: Columns,
    encoding: str | None,
) -> list[Example]:
    """Read "dev" or "test" examples, with the training data's spelling of the labels."""
    name = _show(data, f"The {role} data")
    examples = _read(data, name, columns, encoding, None)
    if examples[0].task != training[0].task:
        kinds = {"text": "single texts", "inference": "pairs", "aspect": "aspects"}
        raise ValueError(
            f"{name} has {kinds[examples[0].task]}, but the training data has "
            f"{kinds[training[0].task]}. Give both the same columns."
        )
    spellings = {fold(example.label): example.label for example in training}
    if other := sorted({x.label for x in examples if fold(x.label) not in spellings}):
        raise ValueError(
            f"{name} has labels that the training data lacks: {', '.join(other[:8])}. The "
            f"training labels are {', '.join(sorted(spellings.values())[:12])}. Rename "
            "them, or leave them out with --missing."
        )
    examples = [x._replace(label=spellings[fold(x.label)]) for x in examples]
    seen = {example.text_key for example in training}
    unseen = [example for example in examples if example.text_key not in seen]
    if len({example.label for example in (role == "dev" and unseen) or examples}) < 2:
        raise ValueError(f"{name} has only one label, so it cannot tell models apart.")
    overlap = (
        f"{name}: {len(examples) - len(unseen):,} of its {len(examples):,} rows have a text "
        "that is in the training data too"
    )
    if role == "test":
        if len(unseen) < len(examples):
            logger.warning("%s, which flatters the scores on it.", overlap)
        return examples
    if len(unseen) < (1 - _MOST_OVERLAP) * len(examples):
        raise ValueError(
            f"{overlap}, so it says nothing of new data. Give --dev other texts, from "
            "another event, source or time, or leave it out."
        )
    if len(unseen) < len(examples):
        logger.warning("%s. They are not judged on.", overlap)
    return unseen


def _read(
    data: Data,
    name: str,
    columns: Columns,
    encoding: str | None,
    group_column: str | None,
) -> list[Example]:
    rows = read_labelled_data(data, columns, encoding)
    if any(row.values for row in rows):
        raise ValueError(
            f"{name} has scores or several labels for each row, and train needs one "
            "label. Name its column with --label-column."
        )
    groups = (
        [""] * len(rows) if group_column is None else read_groups(rows, group_column)
    )
    return [Example(to_input(x), x.label, g) for x, g in zip(rows, groups, strict=True)]


def _show(data: Data, otherwise: str) -> str:
    return f"'{os.fspath(data)}'" if isinstance(data, str | os.PathLike) else otherwise
