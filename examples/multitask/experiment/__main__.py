"""python -m experiment cpu|paper|report"""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import typer
from thinc.api import prefer_gpu

from .plans import PLANS
from .report import write_report
from .train import train


def main(
    step: Literal["cpu", "paper", "report"],
    data: Path = Path("assets"),
    only: str = typer.Option("", help="Keep to the runs whose names hold this."),
    page: Path = Path("../../docs/results.md"),
) -> None:
    try:
        if step == "report":
            write_report(list(PLANS.values()), page)
        else:
            if step == "paper":
                prefer_gpu()
            train(replace(PLANS[step], data=data), only)
    except (ValueError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None


typer.run(main)
