"""Auditing labelled data, and models on it."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..base.doc_inputs import make_input
from ..formats.labelled import LabelledRow, to_input
from ..formats.labelled_files import Columns, label_rows, read_examples
from ..formats.rows import MAX_CHARACTERS, Row, fold, progress
from ..inputs import TextInput
from ..normnet.component import NormNet
from ..pipelines import Settings
from .classifiers import Classifier, make_predictor
from .examples import Case
from .information_loss import measure_information_loss
from .phrases import to_phrase
from .probes import probe
from .report import Report
from .shortcuts import FALSE_DISCOVERY_RATE, MIN_SUPPORT, Associations

Data = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


class Dataset(NamedTuple):
    name: str
    examples: Sequence[LabelledRow]


def audit(
    data: Data,
    *,
    nlp: Language | None = None,
    classifiers: Mapping[str, Classifier] | None = None,
    test: Data | None = None,
    phrases: Sequence[str] = (),
    column: str | None = None,
    label_column: str | None = None,
    pair_column: str | None = None,
    aspect_column: str | None = None,
) -> Report:
    """Find the noun phrases that predict a label, and what normalizing would destroy.

    data (Data): A labelled file that `spacy-normnet convert` reads, or rows as dicts.
    nlp (Language | None): A pipeline with normnet. None is the default one.
    classifiers (Mapping | None): One or two models to probe, by name. Each is a
        pipeline, or a function from a list of inputs to their labels.
    test (Data | None): The data to probe them on. None is `data`.
    phrases (Sequence[str]): Phrases to describe even if they are no shortcuts.
    column, label_column, pair_column, aspect_column (str | None): As for `convert`.
    RETURNS (Report): The findings, with `to_json` and `to_html`.
    """
    columns = Columns(column, label_column, pair_column, aspect_column)
    return audit_datasets(
        read_dataset(data, columns),
        None if test is None else read_dataset(test, columns),
        Settings() if nlp is None else nlp,
        classifiers or {},
        [phrases] if isinstance(phrases, str) else phrases,
    )


def read_dataset(data: Data, columns: Columns, encoding: str | None = None) -> Dataset:
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        examples = read_examples(path, columns, encoding)
        # A report is passed around, so it names no folder.
        prefix = "" if path.name == str(path) else str(path).removesuffix(path.name)
        return Dataset(
            path.name,
            [
                x._replace(row=x.row._replace(place=x.row.place.removeprefix(prefix)))
                for x in examples
            ],
        )
    rows = []
    for number, values in enumerate(data, 1):
        if not isinstance(values, Mapping):
            raise TypeError(
                f"Row {number} is {values!r:.40}. Give dicts with a 'text' and a 'label'; "
                "from pandas, frame.to_dict('records')."
            )
        rows.append(Row(f"row {number}", dict(values)))
    return Dataset("The data", label_rows(rows, "The data", columns))


def audit_datasets(
    data: Dataset,
    test: Dataset | None,
    pipeline: Language | Settings,
    classifiers: Mapping[str, Classifier],
    phrases: Sequence[str],
) -> Report:
    _check(data, test, classifiers, phrases)
    test = test and _spelt_like(test, data)
    labels = {x.label for dataset in (data, test or data) for x in dataset.examples}
    predictors = {n: make_predictor(n, c, labels) for n, c in classifiers.items()}
    for predict in predictors.values():
        # Scoring the data can take long: find an unfit model first.
        predict([to_input(example) for example in (test or data).examples[:16]])
    nlp = pipeline.load()[0] if isinstance(pipeline, Settings) else pipeline
    normnets = [name for name, pipe in nlp.pipeline if isinstance(pipe, NormNet)]
    if not normnets:
        raise ValueError("The pipeline has no normnet. Call nlp.add_pipe('normnet').")
    later = nlp.pipe_names[nlp.pipe_names.index(normnets[0]) :]
    cases = parse(nlp, data.examples, later[1:])
    probed = cases if test is None else parse(nlp, test.examples, later)
    associations = Associations(cases)
    shortcuts = associations.shortcuts()
    lookups = [associations.look_up(to_phrase(nlp.make_doc(p))) for p in phrases]
    return Report(
        {
            "data": _describe(data.name, cases),
            "test": test and _describe(test.name, probed),
            "method": {
                "phrases_tested": len(associations.tested),
                "min_support": MIN_SUPPORT,
                "false_discovery_rate": FALSE_DISCOVERY_RATE,
            },
            "shortcuts": [shortcut.describe() for shortcut in shortcuts],
            "lookups": [
                found.describe() if found else {"phrase": phrase, "support": 0}
                for phrase, found in zip(phrases, lookups, strict=True)
            ],
            "harm": measure_information_loss(cases),
            **probe(probed if predictors else [], shortcuts, predictors),
        }
    )


def parse(
    nlp: Language, examples: Sequence[LabelledRow], disable: list[str]
) -> list[Case]:
    """Run the pipeline once over each distinct text."""
    items = list(dict.fromkeys(TextInput(x.text, x.pair) for x in examples))
    longest = max(len(item.text) + len(item.pair or "") for item in items)
    docs: dict[TextInput, Doc] = {}
    with progress(len(items)) as bar:
        parsed = nlp.pipe(
            (make_input(nlp, item) for item in items),
            batch_size=max(1, min(256, 4 * MAX_CHARACTERS // longest)),
            disable=disable,
        )
        for item, doc in zip(items, parsed, strict=True):
            doc.tensor = doc.tensor[:0].copy()  # Most of a doc's memory.
            docs[item] = doc
            bar.update()
    return [
        Case(x.row.place, docs[TextInput(x.text, x.pair)], x.aspect, x.label)
        for x in examples
    ]


def _check(
    data: Dataset,
    test: Dataset | None,
    classifiers: Mapping[str, Classifier],
    phrases: Sequence[str],
) -> None:
    if any(example.values for x in (data, test or data) for example in x.examples):
        raise ValueError(
            "audit needs one label for each row, not a score or several. Name one column "
            "of labels with --label-column."
        )
    if len({example.label for example in data.examples}) < 2:
        raise ValueError(
            f"{data.name} has the one label '{data.examples[0].label}', so no phrase can "
            "predict anything. Is that the right column?"
        )
    if len(classifiers) > 2:
        raise ValueError(f"Give one classifier or two, not {len(classifiers)}.")
    if test is not None and not classifiers:
        raise ValueError("Test data serves to probe a classifier, but none was given.")
    if not all(phrase.strip() for phrase in phrases):
        raise ValueError("A phrase to look up is empty.")


def _spelt_like(test: Dataset, data: Dataset) -> Dataset:
    spellings = {fold(example.label): example.label for example in data.examples}
    examples = [
        x._replace(label=spellings.get(fold(x.label), x.label)) for x in test.examples
    ]
    return Dataset(test.name, examples)


def _describe(name: str, cases: Sequence[Case]) -> dict[str, Any]:
    return {
        "name": name,
        "rows": len(cases),
        "texts": len({case.doc for case in cases}),
        "labels": dict(Counter(case.label for case in cases).most_common()),
    }
