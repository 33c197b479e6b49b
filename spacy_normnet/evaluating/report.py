"""The result of `evaluate`, as text, as JSON and as a page."""

import copy
from collections.abc import Mapping
from typing import Any

from ..stats.measures import Interval, LabelScores
from ..stats.tables import points, printable, write_label_table, write_table
from .pages import render_page

FORMAT_VERSION = 1

_GROUPS_SHOWN = 10


class Evaluation:
    """A model's scores, as text, JSON or HTML; the constructor is internal."""

    def __init__(self, findings: Mapping[str, Any]) -> None:
        self._findings = {"version": FORMAT_VERSION, **findings}

    def to_text(self) -> str:
        """Return the scores for a terminal, with control characters escaped."""
        found = self._findings
        labels = (LabelScores(**x) for x in found["labels"])
        parts = [write_label_table(x for x in labels if x.support or x.predicted)]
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
        return render_page(__package__, "evaluation.html", context, labels)

    def _summarize(self) -> list[str]:
        found = self._findings
        f1 = Interval(found["macro_f1"], **found["macro_f1_interval"])
        name = "Rows with every label right" if found["multi_label"] else "Accuracy"
        scores = [f"{name}: {points(found['accuracy'])}%"]
        if found["macro_auc"] is not None:
            scores.append(f"Macro AUC: {points(found['macro_auc'])}")
        if calibration := found["calibration"]:
            scores.append(f"Calibration error: {points(calibration['error'])} points")
        lines = [f"Macro F1: {points(f1)}", ". ".join(scores) + "."]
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
