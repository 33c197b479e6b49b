"""Score a model on labelled data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..data.columns import Columns
from ..data.examples import Example, LabelledData
from ..data.loading import Data, read_labelled
from ..formats.known_datasets import Layout
from ..pipeline.cats import find_classifiers, find_kind, is_multi_label
from ..stats.measures import macro_auc, score
from ..system.cache import digest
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
    like = None if label_map else _describe_data(model, columns)
    if like and like.layout and not (column or pair_column or aspect_column):
        # Those of training come first, as in `predict`. `like` still admits the usual ones.
        text, _, pair, aspect, *_ = like.layout
        columns = replace(columns, text=text, pair=pair, aspect=aspect)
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

    unseen = _without_taught(found.examples, model)
    examples = unseen or found.examples
    predict = Predictor(
        name, model, counts, label_map, multi_label=found.is_multi_label
    )
    predictions = predict([x.item for x in examples])
    scores = Scores(examples, predictions)
    f1, details, auc = estimate(scores.macro_f1, examples), scores.describe(), None
    if predictions.probabilities is not None and (scores.gold != scores.gold[0]).any():
        auc = score(macro_auc(scores.gold, predictions.probabilities), len(examples))
    if not unseen or predict.was_trained_on(examples):
        f1["new_group"] = None
        details["notes"].append(
            "The model was trained on these very texts, so it will do worse on new ones."
        )
    if left_out := len(found.examples) - len(examples):
        details["notes"].append(
            f"{left_out:,} more row(s) are not scored: the model learned them from --new."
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


def _without_taught(examples: Sequence[Example], model: Classifier) -> list[Example]:
    """Leave out the texts that `train --new` was given with a label."""
    taught = set(_read_training(model).get("labelled_new", ()))
    return [x for x in examples if digest(x.item.key).hex() not in taught]


def _describe_data(model: Classifier, columns: Columns) -> LabelledData | None:
    """Describe a pipeline's columns, and its labels if a row may have several.

    Its data then reads without flags.
    """
    if not isinstance(model, Language):
        return None
    trained = _read_training(model).get("columns")
    kind = "pair" if columns.pair else "aspect" if columns.aspect else find_kind(model)
    second = {} if kind == "text" else {kind: kind}
    layout = Layout(**(trained or {"text": "text", "label": "label", **second}))
    labels, *others = [*find_classifiers(model).values()] or [()]
    if not is_multi_label(model) or others or len(labels) < 2:
        like = LabelledData("the model", [], (), False, kind, layout=layout)
        return like if trained else None
    if layout.label in ("label", *labels):
        layout = layout._replace(label=labels[0], flags=labels)
    return LabelledData("the model", [], labels, True, kind, layout=layout)


def _read_training(model: Classifier) -> Mapping[str, Any]:
    meta = model.meta if isinstance(model, Language) else {}
    return dict(meta.get("normnet_training", {}))
