"""Markdown tables and results pages."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean

from .plan import write_bytes

NOT_RUN = "not run"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def summarize(figures: Sequence[float], digits: int = 2) -> str:
    """Format one seed's figure, or the mean and range of several."""
    if len(figures) < 2:
        return f"{figures[0]:.{digits}f}" if figures else NOT_RUN
    return f"{mean(figures):.{digits}f} ({min(figures):.1f} to {max(figures):.1f})"


def write_page(template: Path, page: Path, **parts: object) -> None:
    """Write a page from a template, with each {name} in it filled from `parts`."""
    write_bytes(page, template.read_text(encoding="utf-8").format(**parts).encode())
