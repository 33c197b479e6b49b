"""The tables in docs/results/performance.md."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import read_results, table, write_page

TEXTS = ("sentences", "tickets", "documents")
ROWS = {
    "exact": "`exact`",
    "auto": "**`auto`**, the default",
    "auto, int8": "`auto` in int8",
    **{name: f"`{name}`" for name in ("lean", "fast", "faster", "fastest")},
}


def write_performance(page: Path) -> None:
    stored = read_results()
    runs = [stored[f"speed_{texts}"] for texts in TEXTS]
    rows = [[title, *(_cell(x, name) for x in runs)] for name, title in ROWS.items()]
    write_page(
        "performance",
        page,
        speeds=table(["`speed`", *map(str.capitalize, TEXTS)], rows),
        auto_error=_span(x["scorers"]["auto"]["mean_error"] for x in runs[1:]),
        jobs=_tabulate_jobs(stored["interfaces"]["jobs"]),
    )


def _tabulate_jobs(jobs: dict[str, Any]) -> str:
    """Give each figure through the command line and through Python, and then its least."""

    def cell(job: dict[str, Any], key: str, style: str) -> str:
        *ours, least = (
            format(job[x][key], style) for x in ("cli", "python", "least") if x in job
        )
        return f"{' / '.join(ours)} ({least})"

    styles = {"start": ".1f", "rate": ",.0f", "gigabytes": ".1f"}
    rows = [
        [name, f"{job['rows']:,}", *(cell(job, *x) for x in styles.items())]
        for name, job in jobs.items()
    ]
    return table(["Job", "Rows", "Seconds to start", "Rows a second", "GB"], rows)


def _cell(run: dict[str, Any], name: str) -> str:
    if name == "exact":
        return f"{run['exact_words_per_second']:.0f} words/s"
    if not (scorer := run["scorers"].get(name)):
        return "Same as `exact`" if name == "auto" else ""
    return f"{_span(scorer['speedups'])}×, {scorer['agreement']:.1f}%"  # noqa: RUF001


def _span(values: Iterable[float]) -> str:
    """Format the lowest and the highest value, or one number if they round alike."""
    low, *_, high = sorted(2 * list(values))
    digits = 2 if high < 1 else 1 if high < 10 else 0
    return " to ".join(dict.fromkeys(f"{x:.{digits}f}" for x in (low, high)))
