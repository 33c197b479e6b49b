"""python -m recipe [--only TEXT]"""

from pathlib import Path

import typer

from .measure import measure
from .report import write_report
from .runs import RUNS, Setup


def main(
    data: Path = Path("assets"),
    only: str = typer.Option("", help="Keep to the runs whose names start with this."),
    page: Path = Path("../../docs/recipe-results.md"),
) -> None:
    try:
        measure(Setup(data), [run for run in RUNS if run.name.startswith(only)])
        write_report(Setup(data), page)
    except (ValueError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None


typer.run(main)
