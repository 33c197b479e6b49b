"""Write the results page from the result files."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.pages import NOT_RUN, table, write_page

from .labelling import BASELINE_CURVE, HEADLINE
from .plans import CONFIRMATION, ENGLISH, MANY_LABELS, SCORED, SEEDS, SETTINGS, Plan

# A model is the suffix of a result file's name, and then the keys into that file.
Model = tuple[str, ...]

E5, DEFAULT, ADAPTED = ("-e5",), ("", "plain", "model"), ("", "new", "model")
UNMASKED = ("-unmasked", "plain", "model")
MODELS: dict[str, Model] = {
    "TF-IDF": ("-tfidf",),
    "textcat": ("-textcat",),
    "SetFit": ("-setfit",),
    "E5": E5,
    "`embeddings`": ("-frozen", "plain", "model"),
    "`train`": DEFAULT,
    "`train --new`": ADAPTED,
}
GAINS: dict[str, Model] = {
    "**`train`**": DEFAULT,
    "**`train --new`**": ADAPTED,
    "`--hide none`": UNMASKED,
    "`--hide none --new`": ("-unmasked", "new", "model"),
    "`--learner embeddings`": ("-frozen", "plain", "model"),
    "... with `--new`": ("-frozen", "new", "model"),
    "... with `--hide none`": ("-frozen", "plain", "none"),
    "... with random words masked": ("-frozen", "plain", "random"),
}
WAYS = {
    "label": "**`label`**",
    "suggest": "`suggest`",
    "random": "Random rows",
    "e5_least_sure": "Baseline, its least certain rows",
    "e5_random": "Baseline, random rows",
}
SCOPE_SCORES = {
    "probability": "The baseline's probability",
    "cosine": "Frozen E5's cosine to the nearest label's mean",
    "train": "**`confidence`**",
    "new": "... with `--new`",
}


def read_scores(
    plan: Plan, setting: str, model: Model, metric: str = "f1"
) -> dict[int, float]:
    """Map each seed on which a model has been run to its score."""
    scores = {}
    for seed in SEEDS:
        found = plan.result(f"{setting}-{seed}{model[0]}")
        for key in (*model[1:], metric):
            found = found and found.get(key)
        if found is not None:
            scores[seed] = found
    return scores


def average(plan: Plan, setting: str, model: Model, metric: str = "f1") -> float | None:
    """Return a model's mean score over the seeds that have been run, or None if none has."""
    scores = read_scores(plan, setting, model, metric)
    return mean(scores.values()) if scores else None


def gains(
    plan: Plan, model: Model, metric: str = "f1", over: Model = E5
) -> dict[str, float]:
    """Map each English setting to a model's mean gain over another, on the same draws."""
    found = {}
    for setting in ENGLISH:
        ours, baseline = (read_scores(plan, setting, x, metric) for x in (model, over))
        if seeds := ours.keys() & baseline.keys():
            found[setting] = mean(ours[x] - baseline[x] for x in seeds)
    return found


def gains_table(plan: Plan) -> str:
    rows = []
    for name, model in GAINS.items():
        f1s, aucs = gains(plan, model), gains(plan, model, "auc")
        if len(f1s) == len(ENGLISH):
            cells = [x(f1s.values()) for x in (mean, median, min)]
            cells += [mean(f1s[x] for x in CONFIRMATION), mean(aucs.values())]
            draws = min(len(read_scores(plan, x, model)) for x in ENGLISH)
            rows.append([name, *(f"{x:+z.1f}" for x in cells), str(draws)])
    return table(
        ["", "Mean", "Median", "Worst", "Mean of the four unseen", "Mean AUC", "Draws"],
        rows,
    )


def settings_table(plan: Plan) -> str:
    masking = {k: f"{x:+z.1f}" for k, x in gains(plan, DEFAULT, over=UNMASKED).items()}
    rows = [
        [
            f"`{x}`",
            *(_show(average(plan, x, model)) for model in MODELS.values()),
            masking.get(x, ""),
        ]
        for x in SETTINGS
    ]
    return table(["Setting", *MODELS, "Gain from masking"], rows)


def few_rows_table(plan: Plan) -> str:
    rows = []
    for name, key in (("SetFit", "setfit"), ("`train`", "train")):
        f1s = [average(plan, x, ("-few", key)) for x in SCORED]
        rows.append([name, *map(_show, [*f1s, None if None in f1s else mean(f1s)])])
    return table(["", *(f"`{x}`" for x in SCORED), "Mean"], rows)


def describe_rare(plan: Plan) -> str:
    cases = [x["rare"] for x in _results(plan) if "rare" in x]
    changes = [x["new"] - x["plain"] for x in cases]
    if not changes:
        return NOT_RUN
    return (
        f"{mean(changes):+.1f} points on average, and by {min(changes):+.1f} at worst"
    )


def variability_table(plan: Plan) -> str:
    results = _results(plan)
    if len(results) < len(SCORED):
        return NOT_RUN
    rows = []
    for strategy in results[0]:
        f1s = [x[strategy]["f1"] for x in results]
        rows.append([f"`{strategy}`", *map(_show, [*f1s, mean(f1s)])])
    return table(["`--hide`", *(f"`{x}`" for x in SCORED), "Mean"], rows)


def labelling_fields(plan: Plan) -> dict[str, str]:
    """Tabulate each way of choosing rows, by the number of labels."""

    def read(way: str, n: int) -> list[float | None]:
        return [average(plan, x, ("-labels", way), str(n)) for x in ENGLISH]

    def show(scores: Sequence[float | None]) -> str:
        return "" if None in scores else _show(mean(scores))

    rows = [
        [
            name,
            show([average(plan, x, E5 if "e5" in way else ADAPTED) for x in ENGLISH]),
        ]
        + [show(read(way, n)) for n in BASELINE_CURVE]
        for way, name in WAYS.items()
    ]
    pairs = zip(read("label", HEADLINE), read("e5_least_sure", HEADLINE), strict=True)
    leads = [ours - theirs for ours, theirs in pairs]
    draws = (read_scores(plan, x, ("-labels", "label"), str(HEADLINE)) for x in ENGLISH)
    return {
        "labelling": table(["Labels", "0", *map(str, BASELINE_CURVE)], rows),
        "labelling_lead": f"{mean(leads):.1f} points, and by {min(leads):.1f} at least",
        "labelling_draws": str(min(map(len, draws))),
    }


def trust_fields(plan: Plan) -> dict[str, str]:
    """Tabulate how well rows out of scope are found, and count the wrong labels that are."""

    def read(*keys: str) -> float | None:
        return average(plan, MANY_LABELS, ("-trust", *keys[:-1]), keys[-1])

    rows = [
        [name, *(_show(read(kind, "auc", score)) for kind in ("far", "near"))]
        for score, name in SCOPE_SCORES.items()
    ]
    found = read_scores(plan, MANY_LABELS, ("-trust", "swapped"), "found")
    return {
        "scope": table(["Score", "Far", "Near"], rows),
        "calibration": _show(read("far", "calibration_error", "train")),
        "swapped": f"{read('swapped', 'swapped'):.0f}",
        "found": ", ".join(map(str, found.values())),
    }


def write_report(plans: Sequence[Plan], page: Path) -> None:
    test, _, variability = plans
    ours, baseline = (
        _show(average(test, MANY_LABELS, x, "accuracy")) for x in (DEFAULT, E5)
    )
    write_page(
        "shift",
        page,
        gains=gains_table(test),
        settings=settings_table(test),
        few_rows=few_rows_table(test),
        rare=describe_rare(test),
        banking=ours,
        banking_baseline=baseline,
        variability=variability_table(variability),
        **labelling_fields(test),
        **trust_fields(test),
    )


def _results(plan: Plan) -> list[Any]:
    return [x for run in plan.runs if (x := plan.result(run.name))]


def _show(score: float | None) -> str:
    return "" if score is None else f"{score:.1f}"
