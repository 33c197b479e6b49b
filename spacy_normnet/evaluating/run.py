"""Score a model on labelled data."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..data.columns import Columns
from ..data.examples import LabelledData
from ..data.loading import Data, read_labelled
from ..formats.known_datasets import Layout
from ..pipeline.cats import find_classifiers, find_kind, is_multi_label
from ..stats.measures import macro_auc, score
from .classifiers import Classifier
from .figures import estimate
from .loading import load_classifier
from .pages import without_folders
from .predictions import Predictor
from .report import Evaluation
from .scores import Scores, count_labels


def evaluate(
    model: Classifier,
    data: Data,
    *,
    group_column: str | None = None,
    label_map: Mapping[Any, Any] | None = None,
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
    device: str | None = None,
) -> Evaluation:
    """Score a model on labelled data, and find its most confident errors.

    model (Classifier): A spaCy pipeline that sets `doc.cats`, loaded or by its folder or
        name; or any other classifier that `audit` takes.
    data (Data): A labelled file, rows as dicts, a DataFrame or a `datasets.Dataset`.
    group_column (str | None): Score each event, source or the like apart, too.
    label_map (Mapping | None): The data's label for each of the model's, where they differ.
    device (str | None): Where a model runs that is given by its name.
    The rest are as for `spacy-normnet convert`.
    RETURNS (Evaluation): The scores, with `to_text`, `to_json` and `to_html`.
    """
    columns = Columns(
        column,
        label_column,
        pair_column,
        aspect_column,
        group=group_column,
        multi_label=multi_label,
        separator=label_separator,
        labels=labels,
        missing=missing,
    )
    name = "The model"
    if isinstance(model, str | os.PathLike):
        # A report is passed around, so it names no private folder.
        name = Path(model).name if Path(model).is_absolute() else os.fspath(model)
        model = load_classifier(model, device)
    like = None if label_map else _describe_labels(model, columns)
    found = read_labelled(data, columns, format=format, encoding=encoding, like=like)
    found = without_folders(found)
    if group_column and not found.has_groups:
        raise ValueError(
            f"{found.name} has no column '{group_column}' for --group-column."
        )
    if not any((counts := count_labels(found)).values()):
        raise ValueError(
            f"{found.name} has no labels to score. Name their column with --label-column."
        )

    examples = found.examples
    predict = Predictor(
        name, model, counts, label_map, multi_label=found.is_multi_label
    )
    predictions = predict([x.item for x in examples])
    scores = Scores(examples, predictions)
    f1, details, auc = estimate(scores.macro_f1, examples), scores.describe(), None
    if predictions.probabilities is not None and (scores.gold != scores.gold[0]).any():
        auc = score(macro_auc(scores.gold, predictions.probabilities), len(examples))
    if predict.was_trained_on(examples):
        f1["new_group"] = None
        details["notes"].append(
            "The model was trained on these very texts, so it will do worse on new ones."
        )
    return Evaluation(
        {
            "model": name,
            "data": found.name,
            "rows": len(examples),
            "macro_f1": f1["value"],
            "macro_f1_interval": {"low": f1["low"], "high": f1["high"]},
            "new_group": f1["new_group"],
            "accuracy": float(scores.is_right.mean()),
            "macro_auc": auc,
            **details,
        }
    )


def _describe_labels(model: Classifier, columns: Columns) -> LabelledData | None:
    """Describe a model of several labels a row, so that its data reads without flags."""
    if not (isinstance(model, Language) and is_multi_label(model)):
        return None
    labels, *others = [*find_classifiers(model).values()] or [()]
    if others or len(labels) < 2:
        return None
    kind = "pair" if columns.pair else "aspect" if columns.aspect else find_kind(model)
    flags = Layout("text", labels[0], flags=labels)
    return LabelledData("the model", [], labels, True, kind, layout=flags)
