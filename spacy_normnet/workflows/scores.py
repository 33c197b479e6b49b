"""Compare a model's predictions with the labels: by label, by group and by confidence.

The results are plain data, in the form that `evaluate` and `audit` put in their reports.
The metrics and intervals themselves are in `base.metrics` and `base.significance`.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.metrics import (
    Array,
    Measure,
    bootstrap,
    macro_f1,
    score,
    score_labels,
    wilson,
)
from ..base.significance import MIN_GROUP, across_groups, group_rows
from ..io.examples import LabelledData, LabelledRow
from .pages import excerpt
from .predictions import Predictions

# The calibration bins, the errors that are quoted, and the labels that a note names.
_BINS, _ERRORS, _NAMED = 10, 50, 8
# The points of the coverage curve, and the fewest rows that a threshold must keep.
_POINTS, _LEAST_KEPT = 20, 10

Metric = dict[str, Any]


def estimate(
    measure: Measure, rows: Sequence[LabelledRow], *, is_signed: bool = False
) -> Metric:
    """Compute a metric with its bootstrap interval, and its interval for an unseen group.

    is_signed (bool): Whether the metric can be negative, as a difference can.
    RETURNS (Metric): `value`, `low`, `high`, `rows` and `new_group`, which is None unless
        at least two groups are large enough.
    """
    interval, new_group = bootstrap(measure, [x.item.key for x in rows]), None
    if len(groups := group_rows(rows)) > 1:
        floor = -1.0 if is_signed else 0.0
        found = across_groups(measure, groups.values(), len(rows), floor)
        spread = {"lowest": found.lowest, "highest": found.highest}
        new_group = {**found.new_group._asdict(), **spread, "groups": len(groups)}
    return {**interval._asdict(), "rows": len(rows), "new_group": new_group}


class PredictionScores:
    """Some examples, with a model's predictions for them.

    gold (Array): [rows, labels] Whether the row has the label.
    is_right (Array): [rows] Whether the row got all of its labels, and no other.
    """

    def __init__(
        self, examples: Sequence[LabelledRow], predictions: Predictions
    ) -> None:
        self._examples, self._predictions = examples, predictions
        self._labels, self._chosen = predictions.labels, predictions.chosen
        columns = {label: i for i, label in enumerate(self._labels)}
        self.gold = np.zeros_like(self._chosen)
        for row, example in zip(self.gold, examples, strict=True):
            row[[columns[label] for label in example.labels or ()]] = True
        self.is_right: Array = (self.gold == self._chosen).all(1)
        # [rows, decisions] A row is one decision or, if multi-label, one for each label.
        self._correct: Array = self.is_right[:, None]
        if predictions.multi_label:
            self._correct = self.gold == self._chosen
        self.macro_f1 = macro_f1(self.gold, self._chosen)

    def describe(self) -> dict[str, Any]:
        """Return the part of the findings that `evaluate` and `audit` share."""
        labels = score_labels(self.gold, self._chosen, self._labels)
        notes = []
        if fallback := self._predictions.fallback:
            notes.append(f'A score below 0.5 is read as "{fallback}".')
        if missed := [x.label for x in labels if x.support and not x.predicted]:
            notes.append(f"Never predicted: {_list(missed)}.")
        if absent := [x.label for x in labels if x.predicted and not x.support]:
            notes.append(
                f"Predicted, but in no row, so not in macro F1: {_list(absent)}."
            )
        confidence = self._find_confidence()
        return {
            "multi_label": self._predictions.multi_label,
            "labels": [x._asdict() for x in labels],
            "confusion": self._count_confusions().tolist(),
            "groups": self._score_groups(),
            "calibration": None if confidence is None else self._calibrate(confidence),
            "errors": self._list_errors(confidence),
            "notes": notes,
        }

    def trade_coverage(self, wanted: float) -> dict[str, Any] | None:
        """Return precision against coverage, when rows under a confidence get no prediction.

        Coverage is the fraction of rows that keep their prediction, and precision the
        fraction of those that is right, with its Wilson interval.

        wanted (float): A precision.
        RETURNS (dict | None): `curve`, and as `reached` the point with the most coverage
            that has the `wanted` precision, or None. None if there are no probabilities.
        """
        if (decisions := self._find_confidence()) is None:
            return None
        # As `predict` gives it.
        confidence = decisions.min(1).round(4)
        order = np.argsort(-confidence)
        confidence, hits = confidence[order], self.is_right[order].cumsum()
        # A threshold keeps all rows of one confidence, or none of them.
        sizes = np.append(np.flatnonzero(np.diff(confidence)) + 1, len(hits))

        def describe(size: int) -> Metric:
            value, low, high = wilson(float(hits[size - 1] / size), int(size))
            point = {"threshold": float(confidence[size - 1]), "rows": int(size)}
            point["coverage"] = float(size / len(hits))
            return point | {"precision": value, "low": low, "high": high}

        steps = np.linspace(0, len(hits), _POINTS + 1)[1:]
        curve = np.unique(sizes[np.searchsorted(sizes, steps)])
        is_enough = sizes >= min(_LEAST_KEPT, len(hits))
        reaching = sizes[is_enough & (hits[sizes - 1] / sizes >= wanted)]
        return {
            "curve": list(map(describe, curve)),
            "wanted": wanted,
            "reached": describe(reaching[-1]) if len(reaching) else None,
        }

    def _count_confusions(self) -> Array:
        """Return the confusion matrix or, if multi-label, a 2 x 2 one for each label."""
        has, given = self.gold, self._chosen
        if not self._predictions.multi_label:
            return np.asarray(has.T.astype(float) @ given, int)
        cells = [[(a & b).sum(0) for b in (~given, given)] for a in (~has, has)]
        return np.moveaxis(np.array(cells), 2, 0)

    def _score_groups(self) -> list[dict[str, Any]]:
        """Score each group, the weakest first. Those too small for an interval come last."""
        members = group_rows(self._examples, min_rows=1)
        scored = []
        for name, rows in members.items() if len(members) > 1 else ():
            measure = macro_f1(self.gold[rows], self._chosen[rows])
            value, low, high = score(measure, len(rows)), None, None
            if len(rows) >= MIN_GROUP:
                texts = [self._examples[i].item.key for i in rows]
                _, low, high = bootstrap(measure, texts)
            metrics = {"rows": len(rows), "macro_f1": value, "low": low, "high": high}
            scored.append({"group": name, **metrics})
        return sorted(scored, key=lambda x: (x["low"] is None, x["macro_f1"]))

    def _find_confidence(self) -> Array | None:
        """Return the [rows, decisions] probability of each decision, if there are any."""
        if (probabilities := self._predictions.probabilities) is None:
            return None
        if self._predictions.multi_label:
            return np.maximum(probabilities, 1 - probabilities)
        return probabilities[self._chosen][:, None]

    def _calibrate(self, confidence: Array) -> dict[str, Any]:
        """Return a reliability diagram's bins, and the expected calibration error.

        That is the mean of |confidence - accuracy| over bins of equal width, each weighted
        by its number of decisions.
        """
        places = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
        bins, error = [], 0.0
        for place in np.unique(places):
            inside = places == place
            count, sure = int(inside.sum()), float(confidence[inside].mean())
            right, low, high = wilson(float(self._correct[inside].mean()), count)
            error += abs(sure - right) * count / places.size
            metrics = {"confidence": sure, "accuracy": right, "low": low, "high": high}
            bins.append({"count": count, **metrics})
        return {"error": error, "bins": bins}

    def _list_errors(self, confidence: Array | None) -> list[dict[str, Any]]:
        """Quote the rows with the most confident wrong decisions."""
        wrong = np.flatnonzero(~self.is_right)
        confidences: list[Any] = [None] * len(self._examples)
        if confidence is not None:
            highest = (confidence * ~self._correct).max(1)
            wrong = wrong[np.argsort(-highest[wrong], kind="stable")]
            confidences = highest.tolist()
        rows = wrong[:_ERRORS].tolist()
        answers = self._predictions.select(rows).to_lists()
        examples = (self._examples[i] for i in rows)
        return [
            {
                "place": x.row.place,
                "labelled": list(x.labels or ()),
                "predicted": predicted,
                "confidence": confidences[i],
                **excerpt(x.item, list(filter(None, [x.item.aspect]))),
            }
            for i, x, predicted in zip(rows, examples, answers, strict=True)
        ]


def count_labels(data: LabelledData) -> dict[str, int]:
    """Count each label's rows, the commonest first."""
    counts = Counter(dict.fromkeys(data.labels, 0))
    counts.update(label for x in data.examples for label in x.labels or ())
    return dict(counts.most_common())


def _list(labels: Sequence[str]) -> str:
    named = ", ".join(f'"{label}"' for label in labels[:_NAMED])
    return named + f" and {len(labels) - _NAMED:,} more" * (len(labels) > _NAMED)
