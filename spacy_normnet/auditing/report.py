"""An audit's findings, as text, as JSON and as a page."""

import copy
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from .limits import describe_failure

FORMAT_VERSION = 1

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
_OTHER_COLOR = "#999"
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


class Report:
    """The findings of `audit`, as text, JSON or HTML; the constructor is internal."""

    def __init__(self, findings: Mapping[str, Any], command: str) -> None:
        self._findings = {"version": FORMAT_VERSION, **findings}
        # The findings are passed around, so their own command lacks private folders.
        self._command = command

    def to_text(self) -> str:
        """Return the verdict for a terminal, with control characters escaped."""
        verdict = self._findings["verdict"]
        lines = [verdict["headline"], *(f"- {x}" for x in verdict["details"])]
        lines.append(verdict["advice"])
        if verdict["command"]:
            lines.append(f"  {self._command}")
        lines += self._list_failures()
        return "\n".join(_escape(line) for line in lines)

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
        page = environment.get_template("report.html").render(
            self._findings, failures=self._list_failures()
        )
        # The page may be written to a terminal, and must be valid UTF-8.
        return _CONTROLS.sub(lambda match: _escape(match[0]), page)

    def _list_failures(self) -> list[str]:
        return [
            describe_failure(x) for x in self._findings["limits"] if not x["is_met"]
        ]


def _escape(text: str) -> str:
    """Spell out what a terminal would act on, or could not show."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text)


def _segments(example: Mapping[str, Any]) -> list[tuple[str, bool, bool]]:
    """Split an excerpt into (text, is marked, starts the pair's second text)."""
    text, marks, second = example["text"], example["marks"], example["pair_start"]
    cuts = sorted({0, len(text), second or 0, *(i for mark in marks for i in mark)})
    return [
        (text[start:end], any(a <= start < b for a, b in marks), start == second)
        for start, end in pairwise(cuts)
    ]
