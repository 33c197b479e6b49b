"""python -m recipe [--only TEXT]"""

from pathlib import Path

import typer

from .measure import measure
from .runs import RUNS, Setup


def main(
    data: Path = Path("assets"),
    only: str = typer.Option("", help="Keep to the runs whose names start with this."),
) -> None:
    try:
        measure(Setup(data), [run for run in RUNS if run.name.startswith(only)])
    except (ValueError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None


typer.run(main)
