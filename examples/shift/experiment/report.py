"""Write the results page and its plot from the result files."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from harness import NOT_RUN, summarize, table, write_page

from spacy_normnet.training.summary import MOVED_BOUNDARY

from .plans import CONTROL, SCORED, SETTINGS, STEPS, Plan

HEADER = [
    "Setting",
    "Chosen",
    "F1 with none",
    "F1 gain",
    "AUC gain",
    "Gain of random words",
    "Gain of a moved boundary",
    "Change on `id_test`",
]


def gain(result: Any, part: str, way: str | None = None, measure: str = "f1") -> float:
    """Give a model's points over `--hide none`; by default, the chosen model's."""
    scores = result["scores"][part]
    return 100 * (scores[way or result["hide"]][measure] - scores["none"][measure])


def collect(
    plan: Plan, evidence: str, steps: int | None = STEPS
) -> dict[str, list[Any]]:
    """Give each setting's results, one for each seed that has been run."""
    results: dict[str, list[Any]] = {}
    for run in plan.runs:
        if (run.evidence, run.steps) == (evidence, steps) and (
            result := plan.result(run.name)
        ):
            results.setdefault(run.setting, []).append(result)
    return results


def figures(result: Any) -> list[float | None]:
    has_boundary = MOVED_BOUNDARY in result["scores"]["ood_test"]
    return [
        100 * result["scores"]["ood_test"]["none"]["f1"],
        gain(result, "ood_test"),
        gain(result, "ood_test", measure="auc"),
        gain(result, "ood_test", "random"),
        gain(result, "ood_test", MOVED_BOUNDARY) if has_boundary else None,
        gain(result, "id_test"),
    ]


def results_table(plan: Plan, evidence: str, steps: int | None = STEPS) -> str:
    rows, means = [], []
    for setting, results in collect(plan, evidence, steps).items():
        columns = [
            [x for x in c if x is not None]
            for c in zip(*map(figures, results), strict=True)
        ]
        cells = [summarize(x, 1) if i == 1 else _mean(x) for i, x in enumerate(columns)]
        rows.append([f"`{setting}`", ", ".join(x["hide"] for x in results), *cells])
        if setting != CONTROL:
            means.append([mean(x) if x else None for x in columns])
    if not rows:
        return NOT_RUN
    total = [_mean([x for x in c if x is not None]) for c in zip(*means, strict=True)]
    name = f"**Mean of {len(means)}**" + ", without the control" * (
        len(rows) > len(means)
    )
    lines = [HEADER, *rows, [name, "", *(x and f"**{x}**" for x in total)]]
    kept = [i for i, _ in enumerate(HEADER) if any(row[i] for row in rows)]
    header, *body = ([line[i] for i in kept] for line in lines)
    return table(header, body)


def variability_table(plan: Plan) -> str:
    results = [x for run in plan.runs if (x := plan.result(run.name))]
    if len(results) < len(SCORED):
        return NOT_RUN
    rows = []
    for way in list(results[0])[1:]:
        gains = [
            [100 * (x[way][m] - x["none"][m]) for m in ("f1", "auc")] for x in results
        ]
        gains.append([mean(column) for column in zip(*gains, strict=True)])
        share = f"{mean(x[way]['share'] for x in results):.0%}"
        rows.append([way, share, *(f"{f1:+.1f} / {auc:+.1f}" for f1, auc in gains)])
    return table(["Hidden", "Words", *(f"`{x}`" for x in SCORED), "Mean"], rows)


def draw(plans: Sequence[Plan], file: Path) -> None:
    """Plot each setting's gain on new data against its cost in domain."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.6), layout="constrained")
    for axes, plan in zip(
        figure.subplots(1, 2, sharex=True, sharey=True), plans, strict=True
    ):
        points: dict[tuple[float, float], list[str]] = {}
        for setting, results in collect(plan, "dev").items():
            cost, won = (
                mean(gain(x, part) for x in results) for part in ("id_test", "ood_test")
            )
            points.setdefault((round(-cost, 1), round(won, 1)), []).append(setting)
        for point, names in points.items():
            axes.scatter(*point, color=f"C{SETTINGS.index(names[0])}", zorder=3)
            axes.annotate(
                "\n".join(names), point, (6, 3), textcoords="offset points", size=8
            )
        axes.axhline(0, color="0.7", linewidth=1)
        axes.axvline(0, color="0.7", linewidth=1)
        axes.margins(0.15, 0.12)
        axes.set(title=f"--learner {plan.name}", xlabel="Macro F1 lost in domain")
    figure.axes[0].set_ylabel("Macro F1 gained on new data")
    figure.savefig(file, dpi=110, metadata={"Software": None})


def write_report(plans: Sequence[Plan], page: Path) -> None:
    linear, transformer, variability = plans
    write_page(
        Path(__file__).with_name("page.md"),
        page,
        transformer=results_table(transformer, "dev"),
        full=results_table(transformer, "dev", None),
        variability=variability_table(variability),
        **{x: results_table(linear, x) for x in ("dev", "groups", "neither")},
    )
    draw([linear, transformer], page.with_suffix(".png"))


def _mean(values: Sequence[float]) -> str:
    return f"{round(mean(values), 1) + 0.0:.1f}" if values else ""
