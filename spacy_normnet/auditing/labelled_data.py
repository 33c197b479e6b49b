"""Read, check and parse the data of an audit."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..data.labelled import LabelledRow
from ..data.labelled_files import Columns, read_groups, read_labelled_data
from ..formats.rows import fold, match_column, show_columns
from ..phrases.ranges import parse_inputs
from ..text.inputs import TextInput
from .cases import Case
from .texts import Text, read_text

Data = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


class Reading(NamedTuple):
    """How to read the labelled files."""

    columns: Columns
    encoding: str | None = None
    group_column: str | None = None


class Dataset(NamedTuple):
    """Labelled rows.

    path (Path | None): Their file, unless they came from Python or standard input.
    groups (Sequence[str] | None): Each row's value in the group column.
    """

    name: str
    path: Path | None
    examples: Sequence[LabelledRow]
    groups: Sequence[str] | None


def read_dataset(data: Data, reading: Reading, like: Dataset | None = None) -> Dataset:
    """Read the data to audit or, if that is given as `like`, the test data."""
    examples = read_labelled_data(data, reading.columns, reading.encoding)
    if any(example.values for example in examples):
        raise ValueError(
            "audit needs one label for each row, not a score or several. Name one column "
            "of labels with --label-column."
        )
    column, groups = reading.group_column or None, None
    # Test data without the column is a group of its own.
    if column is not None and (
        not like or match_column(examples[0].row.values, column)
    ):
        groups = read_groups(examples, column)
    name, path = "The test data" if like else "The data", None
    if isinstance(data, str | os.PathLike):
        name, path = Path(data).name, Path(data)
        # A report is passed around, so it names no folder.
        prefix = str(path).removesuffix(name)
        examples = [
            x._replace(row=x.row._replace(place=x.row.place.removeprefix(prefix)))
            for x in examples
        ]
    if str(path) == "-":
        name, path = "Standard input", None
    dataset = Dataset(name, path, examples, groups)
    return _check(dataset) if like is None else _spell_like(dataset, like)


def _check(data: Dataset) -> Dataset:
    labels = [x.label for x in data.examples]
    if len(set(labels)) < 2:
        raise ValueError(
            f"{data.name} has the one label {labels[0]!r:.40}, so no phrase can predict "
            "anything. Is that the right column?"
        )
    groups = data.groups or ()
    if groups and len({*zip(groups, labels, strict=True)}) == len({*groups}) == len(
        {*labels}
    ):
        raise ValueError(
            f"In {data.name}, the groups are the labels, so no phrase can be compared across "
            "them. Give --group-column a column such as the event, source or month."
        )
    return data


def _spell_like(test: Dataset, data: Dataset) -> Dataset:
    spellings = {fold(example.label): example.label for example in data.examples}
    own = sorted({x.label for x in test.examples})
    if not any(fold(label) in spellings for label in own):
        raise ValueError(
            f"{test.name} has the labels {show_columns(own)}, but {data.name} has "
            f"{show_columns(sorted(spellings.values()))}. Give both the same labels."
        )
    examples = [
        x._replace(label=spellings.get(fold(x.label), x.label)) for x in test.examples
    ]
    name = f"{test.name} (test)" if test.name == data.name else test.name
    return test._replace(name=name, examples=examples)


def parse(
    nlp: Language,
    examples: Sequence[LabelledRow],
    disable: Sequence[str] = (),
    groups: Sequence[str] | None = None,
    inspect: Callable[[Text, Doc], object] | None = None,
) -> list[Case]:
    """Run the pipeline once over each distinct text.

    inspect (Callable | None): Sees each Doc before it is dropped.
    """
    items = list(dict.fromkeys(TextInput(x.text, x.pair) for x in examples))
    texts = {}
    for item, doc in zip(items, parse_inputs(nlp, items, disable), strict=True):
        texts[item] = read_text(item, doc)
        if inspect:
            inspect(texts[item], doc)
    known: Sequence[str | None] = [None] * len(examples) if groups is None else groups
    return [
        Case(x.row.place, texts[TextInput(x.text, x.pair)], x.aspect, x.label, group)
        for x, group in zip(examples, known, strict=True)
    ]


def describe_dataset(name: str, cases: Sequence[Case]) -> dict[str, Any]:
    return {
        "name": name,
        "rows": len(cases),
        "texts": len({case.text for case in cases}),
        "labels": dict(Counter(case.label for case in cases).most_common()),
        "groups": len({case.group for case in cases} - {None}),
    }
