"""An audit's findings, as text, as JSON and as a page."""

import copy
from collections.abc import Mapping
from typing import Any

from ...evaluating.pages import render_page
from ...stats.tables import printable
from .limits import describe_failure

FORMAT_VERSION = 2


class Report:
    """The findings of `audit`, as text, JSON or HTML; the constructor is internal."""

    def __init__(self, findings: Mapping[str, Any], command: str) -> None:
        self._findings: dict[str, Any] = {"version": FORMAT_VERSION, **findings}
        self._failures = [
            describe_failure(x) for x in findings["limits"] if not x["is_met"]
        ]
        # The findings are passed around, so their own command lacks private folders.
        self._command = command

    def to_text(self) -> str:
        """Return the verdict for a terminal, with control characters escaped."""
        verdict = self._findings["verdict"]
        lines = [verdict["headline"], *(f"- {x}" for x in verdict["details"])]
        lines.append(verdict["advice"])
        if verdict["command"]:
            lines.append(f"  {self._command}")
        return "\n".join(map(printable, lines + self._failures))

    def to_json(self) -> dict[str, Any]:
        """Return the findings as plain data, for `json.dumps`."""
        return copy.deepcopy(self._findings)

    def to_html(self) -> str:
        """Render the findings as a self-contained HTML page without scripts."""
        context = self._findings | {"failures": self._failures}
        labels = self._findings["data"]["labels"]
        return render_page("spacy_normnet.auditing", "audit.html", context, labels)
