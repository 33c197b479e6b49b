"""Put the result of `train` into a table and a sentence."""

from collections.abc import Mapping, Sequence
from typing import Any

# The row of a model that hid nothing, with its decision boundary fitted on the dev data.
MOVED_BOUNDARY = "none, boundary moved"

_WHAT = {
    "names": "names",
    "nouns": "names and nouns",
    "unpredictable": "unpredictable phrases",
    "shortcuts": "the phrases that predict a label",
    "random": "random words",
}


def write_sentence(result: Mapping[str, Any]) -> str:
    """Say what was chosen, what that gained and cost, and on what evidence."""
    way, evidence, ways = result["hide"], result["evidence"], result["ways"]
    done = (
        "Hid nothing"
        if way == "none"
        else f"Hid {_WHAT[way]} in half of the training rows"
    )
    if way != "none" and not result["share"]:
        return f"Hid nothing: --hide {way} found nothing to hide."
    if result["requested"] != "auto":
        return f"{done}, as asked; --hide auto would measure whether hiding helps."
    if not ways:
        return (
            f"{done}: with too few texts, or no names to replace, hiding could not be "
            "tested. Give --dev or --group-column."
        )
    if way == "none":
        best = max((x for x in ways if x != "none"), key=lambda x: ways[x]["new"]["f1"])
        is_real = ways[best]["new"]["f1_gain"]["low"] > 0
        return (
            f"{done}, since hiding does not clearly help here: at best, hiding "
            f"{_WHAT[best]} {_changes(ways[best], evidence)}"
            + ", which is too small a gain for its cost or for this evidence" * is_real
            + "."
        )
    parts = [f"{done}, which {_changes(ways[way], evidence)}"]
    if ways[way]["new"]["auc_gain"]["low"] <= 0:
        parts.append(
            "AUC did not clearly rise, so the gain may only move the decision boundary"
        )
    if way == "random":
        parts.append(
            "random words did best of the ways that help, so the gain is word dropout's"
        )
    else:
        lead, share = result["gain_over_random"], ways["random"]["share"]
        verb = "beat" if lead["low"] > 0 else "did not clearly beat"
        parts.append(
            f"it {verb} hiding {share:.0%} of the words at random, by {_interval(lead)}"
        )
    return "; ".join(parts) + "."


def write_table(result: Mapping[str, Any]) -> str:
    """Lay out the scores of every model, in points, with the chosen one starred."""
    tables = []
    if ways := result["ways"]:
        header = [
            "hide",
            "words",
            "new F1",
            "gain",
            "new AUC",
            "gain",
            "in-domain F1",
            "gain",
        ]
        rows = [
            [
                _star(way, result),
                f"{x['share']:.0%}",
                *_cells(x["new"]),
                *_cells(x["same"])[:2],
            ]
            for way, x in ways.items()
        ]
        tables.append(_align([header, *rows]))
    for part, scores in result["scores"].items():
        header = ["hide", f"{part} F1", "gain", f"{part} AUC", "gain"]
        rows = [[_star(way, result), *_cells(x)] for way, x in scores.items()]
        tables.append(_align([header, *rows]))
    return "\n\n".join(tables)


def _changes(scores: Mapping[str, Any], evidence: Mapping[str, str]) -> str:
    new, same = scores["new"], scores["same"]
    return (
        f"changed macro F1 by {_interval(new['f1_gain'])} and AUC by "
        f"{_interval(new['auc_gain'])} on {evidence['description']}, and in domain by "
        f"{_interval(same['f1_gain'])} and {_interval(same['auc_gain'])}"
    )


def _interval(gain: Mapping[str, float] | None) -> str:
    if gain is None:
        return ""
    value, low, high = (f"{100 * gain[key]:+z.1f}" for key in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def _cells(scores: Mapping[str, Any]) -> list[str]:
    return [
        cell
        for name in ("f1", "auc")
        for cell in (f"{100 * scores[name]:.1f}", _interval(scores.get(f"{name}_gain")))
    ]


def _star(way: str, result: Mapping[str, Any]) -> str:
    return f"{way} *" if way == result["hide"] else way


def _align(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(lines)
