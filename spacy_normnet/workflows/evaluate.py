"""Score a model on labelled data, and report the result as text, JSON or HTML.

The data is read with the columns and labels that the model was trained with. Rows that
the model was trained on are left out, because they would inflate the scores.
"""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..base.doc_inputs import find_kind
from ..base.metrics import (
    MANY_LABELS,
    Interval,
    LabelScores,
    macro_auc,
    points,
    printable,
    score,
    write_label_table,
    write_table,
)
from ..io.columns import Columns
from ..io.examples import LabelledData
from ..io.label_cells import fold_label
from ..io.loading import Data, read_labelled
from ..io.rows import Layout, match_column, show_columns
from ..textcat.tasks import NOT_ENTAILMENT
from .classifiers import (
    Classifier,
    find_classifiers,
    is_multi_label,
    load_classifier,
    read_training,
)
from .pages import find_confused_pairs, render_page, without_folders
from .predictions import Predictor
from .scores import PredictionScores, count_labels, estimate
from .training_files import find_training_files, read_training_files, without_trained

FORMAT_VERSION = 1

_GROUPS_SHOWN = 10


def evaluate(
    model: Classifier,
    data: Data,
    *,
    trained_on: Sequence[Data] = (),
    group_column: str | None = None,
    label_map: Mapping[Any, Any] | None = None,
    wanted_precision: float = 0.9,
    out_of_scope: str | None = None,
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
) -> "Evaluation":
    """Score a model on labelled data, and find its most confident errors.

    model (Classifier): A spaCy pipeline that sets `doc.cats`, loaded or by its folder or
        name; or any other classifier that `audit` takes.
    data (Data): A labelled file, rows as dicts, a DataFrame or a `datasets.Dataset`.
    trained_on (Sequence[Data]): The training data, and then any labelled `new` data.
        Their texts are not scored. A model from `train` finds its files by itself in the
        current folder, beside the model and beside `data`.
    group_column (str | None): A column such as the event, whose groups are also scored.
    label_map (Mapping | None): The data's label for each of the model's, where they differ.
    wanted_precision (float): Find the least confidence from which this fraction of the
        predictions is right.
    out_of_scope (str | None): The data's label for rows that no label of the model fits.
        They count only in precision against coverage, where any prediction is an error.
    column, label_column, pair_column, aspect_column (str | None): The columns of the text,
        the label, a pair's second text and the aspect. By default, those of training.
    multi_label (Sequence[str] | None): Columns of 0 and 1, one for each label.
    label_separator (str | None): What separates several labels in one cell.
    labels (Sequence | None): All labels. Listed ones that the model lacks count as errors.
    missing (Sequence | None): Cells that mean "no label", whose rows are left out.
    format, encoding (str | None): The file's format, if its name does not tell, and its
        encoding, if that is not UTF-8.
    device (str | None): Where to run a model that is given by its name.
    RETURNS (Evaluation): The scores, with `to_text`, `to_json` and `to_html`.

    Example:
        >>> from spacy_normnet import evaluate
        >>> def model(texts):
        ...     return ["good" if "lovely" in text.lower() else "bad" for text in texts]
        >>> rows = [
        ...     {"text": "Lovely", "label": "good"},
        ...     {"text": "Cold", "label": "bad"},
        ...     {"text": "Not lovely", "label": "bad"},
        ... ]
        >>> found = evaluate(model, rows).to_json()
        >>> round(found["macro_f1"], 2), found["errors"][0]["text"]
        (0.67, 'Not lovely')
    """
    if not 0 < wanted_precision <= 1:
        raise ValueError(
            f"wanted_precision is above 0 and up to 1, but it is {wanted_precision}."
        )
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
    name, folders = "The model", [Path()]
    if isinstance(model, str | os.PathLike):
        # A report is passed around, so it names no private folder.
        name = Path(model).name if Path(model).is_absolute() else os.fspath(model)
        folders.append(Path(model).parent)
        model = load_classifier(model, device)
    training = read_training(model)
    like = _describe_data(model, columns, is_mapped=bool(label_map))
    columns = _follow_training(columns, like, training)
    extra = [] if out_of_scope is None else [out_of_scope]
    wider = like and replace(like, labels=like.labels and (*like.labels, *extra))
    found = read_labelled(data, columns, format=format, encoding=encoding, like=wider)
    assert found.layout is not None
    for named in filter(None, [column, label_column, pair_column, aspect_column]):
        if not match_column(found.layout.columns, named):
            raise ValueError(f"{found.name} has no column '{named}' with values.")
    folders += [found.path.parent] if found.path else []
    if not found.is_multi_label:  # Only those that occur are the data's labels.
        used = {label for x in found.examples for label in x.labels or ()}
        found = replace(found, labels=tuple(sorted(used)))
    found = without_folders(found)
    if group_column and not found.has_groups:
        raise ValueError(
            f"{found.name} has no column '{group_column}' for --group-column."
        )
    if not any((counts := count_labels(found)).values()):
        raise ValueError(
            f"{found.name} has no labels to score. Name their column with --label-column."
        )

    if isinstance(trained_on, str | os.PathLike):
        trained_on = [trained_on]
    sources = [*trained_on] or find_training_files(training, folders)
    training_data = read_training_files(sources, training, columns, like)
    unseen = without_trained(found.examples, training_data, training)
    examples = unseen or found.examples
    predict = Predictor(
        name, model, counts, label_map, multi_label=found.is_multi_label
    )
    predictions = predict([x.item for x in examples])
    unknown = [
        x for x in predictions.unknown if fold_label(x) not in map(fold_label, extra)
    ]
    if unknown and not labels:
        raise ValueError(
            f"{found.name} has labels that the model lacks: "
            f"{show_columns(unknown)}. Correct them, match them with "
            "--label-map, or leave them out with --missing. To count them as errors, list "
            "all labels with --labels."
        )
    coverage = PredictionScores(examples, predictions).trade_coverage(wanted_precision)
    left_out, outside = len(found.examples) - len(examples), set(map(fold_label, extra))
    inside = [
        i
        for i, x in enumerate(examples)
        if outside.isdisjoint(map(fold_label, x.labels or ()))
    ]
    if not inside:
        raise ValueError(
            f"Every row of {found.name} is out of scope. Add some that are not."
        )
    strangers = len(examples) - len(inside)
    examples, predictions = [examples[i] for i in inside], predictions.select(inside)
    scores = PredictionScores(examples, predictions)
    f1, details, auc = estimate(scores.macro_f1, examples), scores.describe(), None
    if predictions.probabilities is not None and (scores.gold != scores.gold[0]).any():
        auc = score(macro_auc(scores.gold, predictions.probabilities), len(examples))
    if not unseen or predict.was_trained_on(examples):
        f1["new_group"] = None
        details["notes"].append(
            "The model was trained on these very texts, so it will do worse on new ones."
        )
    elif len(training_data) < len(sources):
        details["notes"].append(
            "Overlap with the training data was not checked, and any makes the scores too "
            "high. To check it, give each labelled file of training as --trained-on FILE."
        )
    if strangers:
        details["notes"].append(
            f"{strangers:,} more row(s) are out of scope. They count only in precision against "
            "coverage."
        )
    if left_out:
        details["notes"].append(
            f"{left_out:,} more row(s) are not scored: the model was trained on them."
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
            "coverage": coverage,
        }
    )


class Evaluation:
    """A model's scores on labelled data, as `evaluate` returns them.

    Read them with `to_text`, `to_json` or `to_html`. The constructor is internal.

    Example:
        >>> from spacy_normnet import evaluate
        >>> rows = [{"text": "Lovely", "label": "good"}, {"text": "Cold", "label": "bad"}]
        >>> evaluation = evaluate(lambda texts: ["good"] * len(texts), rows)
        >>> evaluation.to_json()["accuracy"]
        0.5
        >>> evaluation.to_text().splitlines()[-2]
        'Never predicted: "bad".'
    """

    def __init__(self, findings: Mapping[str, Any]) -> None:
        self._findings = {"version": FORMAT_VERSION, **findings}

    def to_text(self) -> str:
        """Return the scores for a terminal, with control characters escaped."""
        found = self._findings
        labels = (LabelScores(**x) for x in found["labels"])
        parts = [write_label_table(x for x in labels if x.support or x.predicted)]
        has_many = len(found["labels"]) > MANY_LABELS and not found["multi_label"]
        if has_many and (pairs := find_confused_pairs(found)):
            cells = ([x["labelled"], x["predicted"], f"{x['rows']:,}"] for x in pairs)
            parts.append(write_table(["labelled", "predicted", "rows"], cells))
        if groups := found["groups"]:
            rows = [
                [x["group"] or "(none)", points(x["macro_f1"]), f"{x['rows']:,}"]
                for x in groups[:_GROUPS_SHOWN]
            ]
            rest = len(groups) - len(rows)
            table = write_table(["group", "macro F1", "rows"], rows)
            parts.append(table + f"\nand {rest:,} more" * (rest > 0))
        parts.append("\n".join(map(printable, self._summarize() + found["notes"])))
        return "\n\n".join(parts)

    def to_json(self) -> dict[str, Any]:
        """Return the scores as plain data, for `json.dumps`."""
        return copy.deepcopy(self._findings)

    def to_html(self) -> str:
        """Render the scores as a self-contained HTML page without scripts."""
        context = {"found": self._findings, "summary": self._summarize()}
        labels = [x["label"] for x in self._findings["labels"]]
        return render_page("evaluation.html", context, labels)

    def _summarize(self) -> list[str]:
        """Write the main scores as lines, of which the first is the headline."""
        found = self._findings
        f1 = Interval(found["macro_f1"], **found["macro_f1_interval"])
        name = "Rows with every label right" if found["multi_label"] else "Accuracy"
        scores = [f"{name}: {points(found['accuracy'])}%"]
        if found["macro_auc"] is not None:
            scores.append(f"Macro AUC: {points(found['macro_auc'])}")
        if calibration := found["calibration"]:
            scores.append(f"Calibration error: {points(calibration['error'])} points")
        lines = [f"Macro F1: {points(f1)}", ". ".join(scores) + "."]
        if coverage := found.get("coverage"):
            lines.append(_describe_threshold(coverage))
        if new := found["new_group"]:
            lowest, highest, low, high = (
                points(new[key]) for key in ("lowest", "highest", "low", "high")
            )
            outlook = f"In one more like them, expect {low} to {high}."
            if (new["low"], new["high"]) == (0, 1):
                outlook = "They are too few to tell what one more would bring."
            lines.append(
                f"In {new['groups']:,} groups, macro F1 runs from {lowest} to {highest}. "
                f"{outlook}"
            )
        return lines


def _describe_threshold(coverage: Mapping[str, Any]) -> str:
    """Say which least confidence gives the wanted precision, and how many rows it keeps."""
    wanted = f"a precision of {100 * coverage['wanted']:g}%"
    if (point := coverage["reached"]) is None:
        return f"No least confidence gives {wanted}."
    if point["coverage"] == 1:
        return f"The model has {wanted} or more without leaving out any row."
    precision = Interval(point["precision"], point["low"], point["high"])
    return (
        f"For {wanted}, give predict --min-confidence {point['threshold']}. That keeps "
        f"{points(point['coverage'])}% of the rows, at a precision of {points(precision)}."
    )


def _follow_training(
    columns: Columns, like: LabelledData | None, training: Mapping[str, Any]
) -> Columns:
    """Fill in the columns and settings that the user left open with those of training.

    The usual column names still work, because `read_labelled` is also given `like`.
    """
    if like is None or like.layout is None:
        return columns
    text, _, pair, aspect, *_ = like.layout
    if not (columns.text or columns.pair or columns.aspect):
        columns = replace(columns, text=text, pair=pair, aspect=aspect)
    trained = training.get("files", {}).get("columns", {})
    return replace(
        columns,
        separator=columns.separator or trained.get("separator"),
        missing=[*(columns.missing or ()), *trained.get("missing", ())],
    )


def _describe_data(
    model: Classifier, columns: Columns, is_mapped: bool
) -> LabelledData | None:
    """Describe a pipeline's columns and labels as empty data, for `read_labelled(like=)`.

    is_mapped (bool): Whether a label map is given, so that the data has other labels.
    RETURNS (LabelledData | None): None if the model says nothing about its data.
    """
    if not isinstance(model, Language):
        return None
    trained = read_training(model).get("columns")
    kind = "pair" if columns.pair else "aspect" if columns.aspect else find_kind(model)
    second = {} if kind == "text" else {kind: kind}
    layout = Layout(**(trained or {"text": "text", "label": "label", **second}))
    labels, *others = [*find_classifiers(model).values()] or [()]
    is_multi = is_multi_label(model) and not others and len(labels) > 1
    if not trained and (is_mapped or not is_multi):
        return None
    if is_multi and not is_mapped and layout.label in ("label", *labels):
        layout = layout._replace(label=labels[0], flags=labels)
    if is_mapped or others:
        labels = ()
    elif "entailment" in labels:
        labels = (*labels, NOT_ENTAILMENT)
    known = tuple(columns.labels or labels)
    return LabelledData("the model", [], known, is_multi, kind, layout=layout)
