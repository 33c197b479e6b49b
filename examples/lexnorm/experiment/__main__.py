"""python -m experiment STEP ..."""

from functools import partial
from pathlib import Path

import typer

from . import cross_lingual, english, supervised
from .plan import SETS, Plan
from .report import write_report
from .unpack import unpack


def main(
    steps: list[str],
    data: Path = Path("assets"),
    sets: str = typer.Option(",".join(SETS), help="With commas between them."),
    page: Path = Path("../../docs/lexnorm-results.md"),
) -> None:
    known = {
        "unpack": unpack,
        "supervised": supervised.run,
        "cross-lingual": cross_lingual.run,
        "weights": cross_lingual.write_weights,
        "english": english.run,
        "report": partial(write_report, page=page),
    }
    if not set(steps) <= known.keys():
        raise SystemExit(f"The steps are: {', '.join(known)}.")
    try:
        for step in steps:
            known[step](Plan(data, sets=tuple(sets.split(","))))
    except (ValueError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None


typer.run(main)
