"""Write the recipe's results page."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from harness import NOT_RUN, summarize, table, write_page

from .runs import METHODS, PLANTED, Plan

_COLUMNS = {
    "rest14": "Rest14",
    "mams": "MAMS",
    "arts": "ARTS",
    "robustness": "ARS",
    "flips": "Flips",
    "cpu_minutes": "Minutes",
}
_TASKS = {
    "sentences": "Rest14's sentences, MiniLM",
    "pairs": "QQP, MiniLM",
    "textcat": "Rest14's sentences, `textcat`",
}
_PLANTED_HEADER = ("Task", "Majority", "No shortcut", "Raw text", "The recipe")


def write_report(plans: Sequence[Plan], page: Path) -> None:
    (plan,) = plans

    def figures(task: str, method: str, key: str) -> list[float]:
        results = (plan.result(x.name) for x in plan.runs if x[:2] == (task, method))
        return [result[key] for result in results if result]

    methods = [
        [title, str(len(figures("rest14", method, "mams")))]
        + [summarize(figures("rest14", method, key), 1) for key in _COLUMNS]
        for method, title in METHODS.items()
    ]
    planted = []
    for task in PLANTED:
        found = [
            figures(task, method, "accuracy") for method in ("clean", "raw", "recipe")
        ]
        clean, raw, recipe = (mean(x) if all(found) else 0 for x in found)
        recovered = f"{(recipe - raw) / (clean - raw):.0%}" if clean != raw else NOT_RUN
        majority = summarize(figures(task, "raw", "majority")[:1], 1)
        planted.append(
            [_TASKS[task], majority, *(summarize(x, 1) for x in found), recovered]
        )
    write_page(
        Path(__file__).with_name("page.md"),
        page,
        methods=table(["Input", "Seeds", *_COLUMNS.values()], methods),
        planted=table([*_PLANTED_HEADER, "Recovered"], planted),
    )
