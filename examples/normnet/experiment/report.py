"""Write the results page from the cells' files."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import typer

from spacy_normnet.classify.models.tasks import to_two_way

from .datasets import DATASETS
from .plans import METHODS, PLANS, RATIO, Cell, Plan
from .storage import read_json

_HERE = Path(__file__).parent
_METRICS = {"accuracy": "acc.", "f1": "F1", "robustness": "ARS"}

# A test set and a metric.
Column = tuple[str, str]


def write_report(plans: Sequence[Plan], page: Path) -> None:
    lines = [
        "# Results",
        "",
        "The paper's experiments, run by [its spaCy project](learners.md#the-papers-experiments).",
        "`spacy project run report examples/normnet` writes them here.\n"
        "Elsewhere are the results of\n"
        "[multi-task training](#multi-task-training), [the recipe](recipe-results.md) and\n"
        "[lexnorm](lexnorm-results.md).",
    ]
    for plan in plans:
        done = len(plan.cells) - len(plan.pending())
        lines += ["", f"## The `{plan.name}` workflow", ""]
        lines.append(f"{done} of its {len(plan.cells)} training runs are done.")
        if done:
            for name in dict.fromkeys(cell.dataset for cell in plan.cells):
                lines += [
                    "",
                    f"### Trained on {DATASETS[name].title}",
                    "",
                    *_table(plan, name),
                ]
            lines += _sweep(plan, page)
    lines += ["", (_HERE / "method.md").read_text(encoding="utf-8")]
    # The multi-task project writes the rest of the page.
    old = page.read_text(encoding="utf-8") if page.exists() else ""
    rest = "".join(old.partition("\n## Multi-task training")[1:])
    page.write_text("\n".join(lines) + rest, encoding="utf-8")


def _table(plan: Plan, dataset: str) -> list[str]:
    columns = _columns(dataset)
    titles = [f"{DATASETS[test].title} {_METRICS[metric]}" for test, metric in columns]
    rows = [["Model", "Method", "Seeds", *titles], ["---"] * (3 + len(columns))]
    cells = [c for c in plan.cells if c.dataset == dataset and c.ratio == RATIO]
    for model in dict.fromkeys(cell.model for cell in cells):
        for method, title in METHODS.items():
            if seeds := [c for c in cells if (c.model, c.method) == (model, method)]:
                figures = [_figures(plan, seeds, column) for column in columns]
                count = f"{len(figures[0])} of {len(seeds)}"
                rows.append([Path(model).name, title, count, *map(summarize, figures)])
    rows.append(
        ["", "The commonest label", "", *(_majority(plan, dataset, x) for x in columns)]
    )
    published = read_json(_HERE / "published.json")
    for i, method in enumerate(published["methods"]):
        figures = [
            published["figures"].get(f"{dataset} {t} {m}", [None] * 4)[i]
            for t, m in columns
        ]
        shown = ["" if figure is None else f"{figure:.2f}" for figure in figures]
        rows.append(["*The paper, BERT*", METHODS[method], "3", *shown])
    lines = [*(f"| {' | '.join(row)} |" for row in rows), *_sizes(plan, dataset)]
    augmented = [plan.result(cell) for cell in cells if cell.method == "subaug"]
    if augmented and augmented[0].exists():
        size = read_json(augmented[0])["examples"]
        lines.append(f"SubAug brings the training examples to {size:,}.")
    return lines


def _columns(dataset: str) -> list[Column]:
    second = {"rest14": "f1", "mams": "f1", "arts": "robustness"}
    return [
        (test, metric)
        for test in DATASETS[dataset].tested_on
        for metric in filter(None, ("accuracy", second.get(test)))
    ]


def _figures(plan: Plan, cells: Sequence[Cell], column: Column) -> list[float]:
    files = [plan.result(cell) for cell in cells if plan.result(cell).exists()]
    return [read_json(file)["tests"][column[0]][column[1]] for file in files]


def summarize(figures: Sequence[float], digits: int = 2) -> str:
    if len(figures) < 2:
        return f"{figures[0]:.{digits}f}" if figures else "not run"
    return f"{mean(figures):.{digits}f} ({min(figures):.1f} to {max(figures):.1f})"


def _majority(plan: Plan, dataset: str, column: Column) -> str:
    """The accuracy of always giving the test set's commonest label."""
    test, metric = column
    if metric != "accuracy" or not plan.facts(test, "test").exists():
        return ""
    counts = read_json(plan.facts(test, "test"))["labels"]
    if "rte" in (dataset, test):
        counts = to_two_way(counts)
    return f"{100 * max(counts.values()) / sum(counts.values()):.2f}"


def _sizes(plan: Plan, dataset: str) -> list[str]:
    notes = []
    for name, part in [
        (dataset, "train"),
        *((x, "test") for x in DATASETS[dataset].tested_on),
    ]:
        if plan.facts(name, part).exists():
            facts = read_json(plan.facts(name, part))
            size, whole = sum(facts["labels"].values()), facts["available"]
            share = f" of {whole:,}, drawn at random," if size < whole else ""
            notes.append(f"{size:,}{share} from `{facts['file']}`")
    return (
        ["", f"Examples: {notes[0]} to train on; {'; '.join(notes[1:])} to test."]
        if notes
        else []
    )


def _sweep(plan: Plan, page: Path) -> list[str]:
    """The paper's Figure 8: accuracy by the share of entities that are normalized."""
    swept = {cell.dataset for cell in plan.cells if cell.ratio != RATIO}
    curves: dict[str, dict[int, float]] = {}
    for cell in plan.cells:
        if cell.dataset in swept and cell.method == "chunk":
            seeds = [c for c in plan.cells if c._replace(seed=cell.seed) == cell]
            for test in DATASETS[cell.dataset].tested_on[:2]:
                if figures := _figures(plan, seeds, (test, "accuracy")):
                    label = f"{DATASETS[cell.dataset].title} to {DATASETS[test].title}"
                    curves.setdefault(label, {})[cell.ratio] = mean(figures)
    if not curves:
        return []
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Entities normalized (%)", ylabel="Accuracy (%)")
    for label, points in curves.items():
        axes.plot(*zip(*sorted(points.items()), strict=True), "o-", label=label)
    axes.legend()
    image = page.with_name(f"sweep-{plan.name}.png")
    figure.savefig(image, dpi=110)
    return [
        "",
        "### The threshold",
        "",
        f"![Accuracy by the share normalized]({image.name})",
    ]


def main(page: Path) -> None:
    write_report(list(PLANS.values()), page)


if __name__ == "__main__":
    typer.run(main)
