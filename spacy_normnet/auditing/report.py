"""An audit's findings, as JSON and as a page."""

import copy
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

FORMAT_VERSION = 1

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
_OTHER_COLOR = "#999"


class Report:
    """The findings of `audit`, as JSON or HTML; the constructor is internal."""

    def __init__(self, findings: Mapping[str, Any]) -> None:
        self._findings = {"version": FORMAT_VERSION, **findings}

    def to_json(self) -> dict[str, Any]:
        """Return the findings as plain data, for `json.dumps`."""
        return copy.deepcopy(self._findings)

    def to_html(self) -> str:
        """Render the findings as a self-contained HTML page without scripts."""
        colors = dict(zip(self._findings["data"]["labels"], _COLORS, strict=False))
        environment = Environment(
            loader=PackageLoader(__package__, "templates"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters.update(
            color=lambda label: colors.get(label, _OTHER_COLOR),
            count="{:,}".format,
            percent="{:.1%}".format,
            points=lambda share: f"{100 * share:+.1f}",
            segments=_segments,
        )
        return environment.get_template("report.html").render(self._findings)


def _segments(example: Mapping[str, Any]) -> list[tuple[str, bool, bool]]:
    """Split an excerpt into (text, is marked, starts the pair's second text)."""
    text, marks, second = example["text"], example["marks"], example["pair_start"]
    cuts = sorted({0, len(text), second or 0, *(i for mark in marks for i in mark)})
    return [
        (text[start:end], any(a <= start < b for a, b in marks), start == second)
        for start, end in pairwise(cuts)
    ]
