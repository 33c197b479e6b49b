"""Write the results page from the runs' files."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks.harness import read_json
from benchmarks.pages import summarize, table, write_page
from spacy_normnet.base.metrics import Interval, points

from .datasets import DATASETS
from .plans import METHODS, RATIO, Plan, Run

_HERE = Path(__file__).parent
_RESAMPLES = 1000
_METRICS = {"accuracy": "acc.", "f1": "F1", "robustness": "ARS"}

# A test set and a metric.
Column = tuple[str, str]


def write_report(plans: Sequence[Plan], page: Path) -> None:
    parts = []
    default = "".join(_default_table(x) for x in plans if x.name == "default")
    for plan in plans:
        if plan.name == "default" or len(plan.pending()) == len(plan.runs):
            continue
        for name in dict.fromkeys(x.dataset for x in plan.runs if plan.result(x.name)):
            title = f"### Trained on {DATASETS[name].title} (`{plan.name}`)"
            parts += [title, _table(plan, name), _differences(plan, name)]
        parts += _sweep(plan, page)
    write_page(
        "paper", page, default=default, workflows="\n\n".join(filter(None, parts))
    )


def _default_table(plan: Plan) -> str:
    """Tabulate `train`'s learners beside the best figure of any method in the paper."""
    published, rows = read_json(_HERE / "published.json")["figures"], []
    for dataset in dict.fromkeys(x.dataset for x in plan.runs if plan.result(x.name)):
        for test, metric in _columns(dataset):
            if test in plan.tested_on(dataset):
                runs = [[x] for x in plan.runs if x.dataset == dataset]
                ours = [summarize(_figures(plan, x, (test, metric)), 1) for x in runs]
                theirs = [
                    *filter(None, published.get(f"{dataset} {test} {metric}", ()))
                ]
                tested = f"{DATASETS[test].title} {_METRICS[metric]}"
                best = f"{max(theirs):.1f}" if theirs else ""
                rows.append([DATASETS[dataset].title, tested, best, *ours])
    titles = ["Trained on", "Tested on", "Paper's best", "`embeddings`", "`train`"]
    return f"{table(titles, rows)}\n\n{_times(plan)}"


def _times(plan: Plan) -> str:
    """Say how long `train` took on each data set, and on which machine."""
    times: dict[str, list[str]] = {}
    for run in plan.runs:
        if run.method == "default" and (result := plan.result(run.name)):
            machine = f"{result['threads']} cores of an {result['cpu']}"
            took = f"{result['minutes']:.0f} minutes for {DATASETS[run.dataset].title}"
            times.setdefault(machine, []).append(took)
    return " ".join(f"On {x}, `train` took {', '.join(y)}." for x, y in times.items())


def _table(plan: Plan, dataset: str) -> str:
    columns, rows = _columns(dataset), []
    runs = [c for c in plan.runs if c.dataset == dataset and c.ratio == RATIO]
    for model in dict.fromkeys(run.model for run in runs):
        for method, title in METHODS.items():
            seeds = [c for c in runs if (c.model, c.method) == (model, method)]
            if any(plan.result(c.name) for c in seeds):
                figures = [_figures(plan, seeds, column) for column in columns]
                name = Path(model).name.partition("-")[0]
                rows.append([f"{title}, {name}", *(summarize(x, 1) for x in figures)])
    majority = [_majority(plan, dataset, column) for column in columns]
    rows.append(["Majority label", *majority])
    published = read_json(_HERE / "published.json")
    theirs = [published["figures"].get(f"{dataset} {t} {m}") for t, m in columns]
    for i, method in enumerate(published["methods"]):
        if method == "chunk" or any(run.method == method for run in runs):
            shown = [f"{x[i]:.1f}" if x and x[i] else "" for x in theirs]
            rows.append([f"*Paper: {METHODS[method]}, bert*", *shown])
    titles = [f"{DATASETS[test].title} {_METRICS[metric]}" for test, metric in columns]
    return table(["Method", *titles], rows)


def _columns(dataset: str) -> list[Column]:
    second = {"rest14": "f1", "mams": "f1", "arts": "robustness"}
    return [
        (test, metric)
        for test in DATASETS[dataset].tested_on
        for metric in filter(None, ("accuracy", second.get(test)))
    ]


def _figures(plan: Plan, runs: Sequence[Run], column: Column) -> list[float]:
    results = filter(None, (plan.result(run.name) for run in runs))
    return [result["tests"][column[0]][column[1]] for result in results]


def _majority(plan: Plan, dataset: str, column: Column) -> str:
    """Format the accuracy of always giving the test set's commonest label."""
    test, metric = column
    if metric != "accuracy" or not (facts := plan.facts(test, "test")):
        return ""
    counts, total = facts["labels"].values(), sum(facts["labels"].values())
    if "rte" in (dataset, test):
        entailed = facts["labels"].get("entailment", 0)
        counts = (entailed, total - entailed)
    return f"{100 * max(counts) / total:.1f}"


def _differences(plan: Plan, dataset: str) -> str:
    """Tabulate each method's change in accuracy from PLMPrompt with the same seeds."""
    tests, rows = DATASETS[dataset].tested_on, []
    for method, title in METHODS.items():
        runs = [x for x in plan.runs if (x.dataset, x.method) == (dataset, method)]
        pairs = [
            (plan.result(x.name), plan.result(x._replace(method="prompt").name))
            for x in runs
            if x.ratio == RATIO and method != "prompt"
        ]
        if pairs := [x for x in pairs if all(x)]:
            rows.append([title, str(len(pairs)), *(_change(pairs, x) for x in tests)])
    titles = [DATASETS[x].title for x in tests]
    return table(["Change from PLMPrompt", "Seeds", *titles], rows) if rows else ""


def _change(pairs: Sequence[Sequence[Any]], test: str) -> str:
    """Format the mean change in accuracy, with its paired bootstrap interval.

    The bootstrap draws the test set's groups of rows, and the seeds.
    """
    groups = [[x["right"][test].split() for x in pair] for pair in pairs]
    right = np.char.count(np.array(groups), "1")
    changes, sizes = right[:, 0] - right[:, 1], np.char.str_len(groups[0][0])
    chooser, draws = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        seeds, rows = (chooser.integers(n, size=n) for n in changes.shape)
        draws.append(changes[seeds].mean(0)[rows].sum() / sizes[rows].sum())
    low, high = np.quantile(draws, [0.025, 0.975])
    return points(Interval(changes.mean(0).sum() / sizes.sum(), low, high), signed=True)


def _sweep(plan: Plan, page: Path) -> list[str]:
    """Plot accuracy by the share of entities normalized, as the paper's Figure 8 does."""
    swept = {run.dataset for run in plan.runs if run.ratio != RATIO}
    curves: dict[str, dict[int, float]] = {}
    for run in plan.runs:
        if run.dataset in swept and run.method == "chunk":
            seeds = [c for c in plan.runs if c._replace(seed=run.seed) == run]
            for test in DATASETS[run.dataset].tested_on[:2]:
                if figures := _figures(plan, seeds, (test, "accuracy")):
                    label = f"{DATASETS[run.dataset].title} to {DATASETS[test].title}"
                    curves.setdefault(label, {})[run.ratio] = mean(figures)
    if all(len(x) < 2 for x in curves.values()):
        return []
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Entities normalized (%)", ylabel="Accuracy (%)")
    for label, curve in curves.items():
        axes.plot(*zip(*sorted(curve.items()), strict=True), "o-", label=label)
    axes.legend()
    image = page.with_name(f"sweep-{plan.name}.png")
    figure.savefig(image, dpi=110)
    return ["### The threshold", f"![Accuracy by the share normalized]({image.name})"]
