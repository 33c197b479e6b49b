"""A project's command: python -m experiment STEP [PLAN] [--only TEXT]."""

from argparse import ArgumentParser
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from .plan import Plan

P = TypeVar("P", bound=Plan)


def main(
    plans: Sequence[P],
    steps: Mapping[str, Callable[[P], None]],
    report: Callable[[Sequence[P], Path], None],
    page: str,
) -> None:
    """Run the step that the command line names, on the first plan if it names none.

    report (Callable): The step "report", which writes the page from all plans' results.
    page (str): The page's file name in docs/results/.
    """
    named = {plan.name: plan for plan in plans}
    parser = ArgumentParser()
    parser.add_argument("step", choices=[*steps, "report"])
    parser.add_argument("plan", nargs="?", choices=named, default=plans[0].name)
    parser.add_argument("--data", type=Path, default="assets", help="the data folder")
    parser.add_argument("--only", default="", help="keep to runs whose names hold this")
    parser.add_argument("--page", type=Path, default=f"../../docs/results/{page}")
    args = parser.parse_args()
    plan = replace(named[args.plan], data=args.data, only=args.only)
    if not plan.selected():
        parser.error(
            f"No run has '{args.only}' in its name, as in {plan.runs[0].name}."
        )
    try:
        if args.step == "report":
            report(plans, args.page)
        else:
            steps[args.step](plan)
    except (ValueError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None
