"""The `check_labels` function: find the training rows whose labels are likely to be wrong.

Each row is predicted by a model that was fitted without it. Rows are then ranked by how
much likelier that model finds another label than the row's own.
"""

import logging
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from ..base.files import open_output, refuse_overwriting
from ..base.metrics import Array, decide, to_indicators
from ..io.columns import Columns
from ..io.examples import LabelledData
from ..io.loading import Data, read_labelled
from ..io.new_labels import SUGGESTED, find_similar
from ..io.sheets import check_sheet_format, has_content, render_sheet
from ..io.splits import text_folds
from ..textcat.strategies import PhraseFinder
from .data import TrainingData
from .inputs import check_training_data, identify_language
from .learners import TASKS, LearnerSettings, choose_learner, make_learner

logger = logging.getLogger(__name__)

_FOLDS = 5


def check_labels(
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    n: int = 50,
    learner: str | None = None,
    encoder: str | os.PathLike[str] | None = None,
    seed: int = 0,
    column: str | None = None,
    label_column: str | None = None,
    pair_column: str | None = None,
    aspect_column: str | None = None,
    multi_label: Sequence[str] | None = None,
    label_separator: str | None = None,
    labels: Sequence[Any] | None = None,
    missing: Sequence[Any] | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> list[dict[str, Any]]:
    """List the rows whose labels are most likely to be wrong, by cross-validation.

    Only rows on which the model disagrees with the label are listed. Correct their labels,
    and give them to `train` as `new`, where they replace those of the training data.

    data (Data): A labelled file, or rows as dicts, a DataFrame or a Dataset.
    output (str | PathLike | None): A new file to write, or "-" for standard output.
    n (int): The largest number of rows to list.
    learner, encoder, seed: As for `train`, but nothing is fine-tuned.
    column, label_column, pair_column, aspect_column, multi_label, label_separator, labels,
        missing, format, encoding: As for `train`.
    RETURNS (list[dict]): The rows, the likeliest error first, each with its own columns
        and `suggested_label`.

    Example:
        >>> from spacy_normnet import check_labels
        >>> labels = enumerate(["good", "bad"] * 20)
        >>> rows = [{"text": f"Meal {i} was {x}.", "label": x} for i, x in labels]
        >>> rows[0]["label"] = "bad"
        >>> check_labels(rows, learner="linear")
        [{'text': 'Meal 0 was good.', 'label': 'bad', 'suggested_label': 'good'}]
    """
    if n < 1:
        raise ValueError(f"n must be 1 or more, but it is {n}.")
    encoder = os.fspath(encoder) if encoder else None
    name = choose_learner(learner, encoder, None)
    path = None if output is None or os.fspath(output) == "-" else Path(output)
    check_sheet_format(path)
    refuse_overwriting([path], [data] if isinstance(data, str | os.PathLike) else [])
    if path is not None and has_content(path):
        raise ValueError(
            f"'{path}' exists already, and may hold someone's work. Choose another output, "
            "or delete the file."
        )
    columns = Columns(
        *(column, label_column, pair_column, aspect_column),
        multi_label=multi_label,
        separator=label_separator,
        labels=labels,
        missing=missing,
    )
    found = read_labelled(
        data, columns, format=format, encoding=encoding, name="The training data"
    )
    check_training_data(found)
    gold, probabilities = _cross_validate(found, name, encoder, int(seed))
    is_multi = found.is_multi_label
    chosen = to_indicators(decide(probabilities, is_multi), range(len(found.labels)))
    odds = _rate_own_labels(gold, probabilities, is_multi)
    suspects = [i for i in np.argsort(odds, kind="stable") if any(gold[i] != chosen[i])]
    rows = []
    for i in suspects[:n]:
        names = [found.labels[x] for x in np.flatnonzero(chosen[i])]
        row, cell = found.examples[i].row, (names or "none") if is_multi else names[0]
        rows.append(row._replace(values=row.values | {SUGGESTED: cell}))
    logger.info(
        f"The model disagrees with {len(suspects):,} of {len(gold):,} labels."
        + f" Check the first {len(rows):,}, correct their label in place, and give the "
        "sheet to `train --new`." * bool(rows)
    )
    if output is not None:
        header = [*found.examples[0].row.values, SUGGESTED]
        with open_output(path) as stream:
            stream.write(render_sheet(rows, path, "csv", header=header))
    return [row.to_dict() for row in rows]


def _cross_validate(
    found: LabelledData, name: str, encoder: str | None, seed: int
) -> tuple[Array, Array]:
    """Return the rows' labels and their held-out probabilities, both as [rows, labels].

    A row keeps its label if the other folds lack it, since no model could have predicted it,
    unless the label looks like a misspelling of another.
    """
    language, rows = identify_language(found, [], None, "none"), found.examples
    with tempfile.TemporaryDirectory() as scratch:
        folder, task = Path(scratch), TASKS[found.kind]
        settings = LearnerSettings(task, language.is_english, encoder, None, folder)
        learner, finder = make_learner(name, settings), PhraseFinder("", folder)
        data = TrainingData(
            rows, (), found.labels, found.is_multi_label, finder, language.code, seed
        )
        learner.prepare(data)
        gold = to_indicators(data.gold, range(len(found.labels)))
        probabilities = gold.astype(float)
        for train, held_out in text_folds(rows, _FOLDS, seed):
            model = learner.fit_heads(replace(data, source=[rows[i] for i in train]))
            unseen: Array = gold[train].sum(0) == 0
            seen = list(compress(found.labels, ~unseen))
            for label in np.flatnonzero(unseen):
                unseen[label] = not find_similar(found.labels[label], seen)
            if held_out := [i for i in held_out if not (gold[i] & unseen).any()]:
                items = [rows[i].item for i in held_out]
                probabilities[held_out] = learner.predict(model, items)
    # A label with one row weighs as much as any other, so the models overuse it.
    probabilities[(gold.sum(0) == 1) & ~gold] = 0
    return gold, probabilities


def _rate_own_labels(gold: Array, probabilities: Array, multi_label: bool) -> Array:
    """Return a score that is the lower, the more the model prefers another answer.

    It is the ratio of the label's probability to the highest one. If multi-label, it is the
    probability of the row's least likely yes or no.
    """
    if multi_label:
        return np.asarray(np.where(gold, probabilities, 1 - probabilities).min(1))
    return np.asarray(probabilities[gold] / probabilities.max(1))
