"""Render findings as one HTML page that needs no other file and runs no script."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..base.edits import Range
from ..base.inputs import TextInput
from ..base.metrics import MANY_LABELS, WORST_SHOWN, printable
from ..io.examples import LabelledData

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
_OTHER_COLOR = "#999"
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
# Of a longer text, a report quotes this many characters around the first mark.
_EXCERPT = 400


def render_page(
    template: str, findings: Mapping[str, Any], labels: Iterable[str]
) -> str:
    """Fill one of the templates in `templates/`, and return the page.

    labels (Iterable[str]): The first of them get colours.
    """
    colors = dict(zip(labels, _COLORS, strict=False))
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        color=lambda label: colors.get(label, _OTHER_COLOR),
        confused_pairs=find_confused_pairs,
        count="{:,}".format,
        percent="{:.1%}".format,
        points=lambda fraction: f"{100 * fraction:+z.1f}",
        segments=_segments,
    )
    environment.globals.update(many_labels=MANY_LABELS, worst_shown=WORST_SHOWN)
    page = environment.get_template(template).render(findings)
    # The page may be written to a terminal, and must be valid UTF-8.
    return _CONTROLS.sub(lambda match: printable(match[0]), page)


def find_confused_pairs(findings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """List the commonest errors in findings with one label a row.

    RETURNS (list[dict]): Each pair's `labelled` and `predicted` label, its `rows`, and
        their `share` of the first label's rows.
    """
    labels, errors = findings["labels"], np.array(findings["confusion"])
    np.fill_diagonal(errors, 0)
    places = np.argsort(-errors, axis=None, kind="stable")[:WORST_SHOWN]
    return [
        {
            "labelled": labels[i]["label"],
            "predicted": labels[j]["label"],
            "rows": int(errors[i, j]),
            "share": errors[i, j] / labels[i]["support"],
        }
        for i, j in zip(*np.unravel_index(places, errors.shape), strict=True)
        if errors[i, j]
    ]


def without_folders(data: LabelledData) -> LabelledData:
    """Remove the file's folder from the data's name and rows, since reports are shared."""
    if data.path is None:
        return data
    folder = str(data.path).removesuffix(data.path.name)
    examples = [
        replace(x, row=x.row._replace(place=x.row.place.removeprefix(folder)))
        for x in data.examples
    ]
    return replace(data, name=data.path.name, examples=examples)


def excerpt(item: TextInput, marks: Sequence[Range]) -> dict[str, Any]:
    """Quote an input for a report. A long one is cut to the part around its first mark.

    marks (Sequence[Range]): The character ranges to highlight, in order.
    RETURNS (dict): `text`, `aspect`, and the offsets `pair_start` and `marks` in `text`.
    """
    text, start, end = item.joined, 0, _EXCERPT
    if len(text) > _EXCERPT and marks:
        start = max(0, marks[0][0] - _EXCERPT // 2)
        end = start + _EXCERPT
    shift = (start > 0) - start
    has_pair = item.pair is not None and start < item.second_start < end
    return {
        "text": "…" * (start > 0) + text[start:end] + "…" * (end < len(text)),
        "pair_start": item.second_start + shift if has_pair else None,
        "aspect": item.aspect and text[slice(*item.aspect)],
        "marks": [[a + shift, min(b, end) + shift] for a, b in marks if a < end],
    }


def _segments(example: Mapping[str, Any]) -> list[tuple[str, bool, bool]]:
    """Split an excerpt into (text, is marked, starts the pair's second text)."""
    text, marks, second = example["text"], example["marks"], example["pair_start"]
    cuts = sorted({0, len(text), second or 0, *(i for mark in marks for i in mark)})
    return [
        (text[start:end], any(a <= start < b for a, b in marks), start == second)
        for start, end in pairwise(cuts)
    ]
