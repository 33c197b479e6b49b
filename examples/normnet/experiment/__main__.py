"""python -m experiment STEP PLAN"""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import typer

from .convert import convert
from .normalize import calibrate, normalize
from .plans import PLANS
from .train import train


def main(
    step: Literal["convert", "calibrate", "normalize", "train"],
    plan: Literal["cpu", "paper"],
    data: Path = Path("assets"),
    only: str = typer.Option("", help="Keep to the cells whose names hold this."),
) -> None:
    chosen = replace(
        PLANS[plan], cells=[c for c in PLANS[plan].cells if only in c.name]
    )
    if not chosen.cells:
        raise SystemExit(
            f"No cell has '{only}' in its name, as in {PLANS[plan].cells[0].name}."
        )
    try:
        if step == "convert":
            convert(chosen, data)
        else:
            {"calibrate": calibrate, "normalize": normalize, "train": train}[step](
                chosen
            )
    except (ValueError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None


typer.run(main)
