"""Write the recipe's results page."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean

from experiment.report import summarize
from experiment.storage import read_json

from .runs import METHODS, PLANTED, RUNS, Setup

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
_IDEAS = {
    "raw": "Raw text",
    "core": "`normnet`'s defaults: unpredictable cores as letters",
    "every": "Every core as a letter",
    "flagged": "Only the nouns that favour a label, as letters",
    "swap": "Random nouns in training, raw text in prediction",
    "consistency": "A consistency loss between raw text and letters",
    "typed": "Each noun as the commonest of its 16 clusters of meaning",
    "nouns": "**Every core as an ordinary noun**",
    "nouns+join": "The same, with sentences joined at random",
    "nouns+bystanders": "**The same, with bystanders**",
    "raw+bystanders": "Raw text, with bystanders",
}


def write_report(setup: Setup, page: Path) -> None:
    def figures(task: str, method: str, key: str) -> list[float]:
        files = [setup.result(run) for run in RUNS if run[:2] == (task, method)]
        return [read_json(file)[key] for file in files if file.exists()]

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
        recovered = (
            f"{(recipe - raw) / (clean - raw):.0%}" if clean != raw else "not run"
        )
        majority = summarize(figures(task, "raw", "majority")[:1], 1)
        planted.append(
            [_TASKS[task], majority, *(summarize(x, 1) for x in found), recovered]
        )
    trials = {x: read_json(Path(f"results/screening/{x}-0.json")) for x in _IDEAS}
    text = (Path(__file__).parent / "page.md").read_text(encoding="utf-8")
    page.write_text(
        text.format(
            methods=_table(["Input", "Seeds", *_COLUMNS.values()], methods),
            planted=_table(
                [
                    "Task",
                    "Majority",
                    "No shortcut",
                    "Raw text",
                    "The recipe",
                    "Recovered",
                ],
                planted,
            ),
            ideas=_table(
                ["Idea", "Rest14, held out", "MAMS, val"],
                ([_IDEAS[x], str(y["dev"]), str(y["mams"])] for x, y in trials.items()),
            ),
        ),
        encoding="utf-8",
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(
        f"| {' | '.join(x)} |" for x in (header, ["---"] * len(header), *rows)
    )
