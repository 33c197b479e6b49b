"""Score the public `train` with and without new text, beside its controls."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import spacy_normnet

from .plans import CACHE, ENGLISH, Plan, Row, Sample, draw, to_points

# A label that is made rare keeps this fraction of its rows.
THINNED = 0.15


def train(plan: Plan) -> None:
    """Run the default learner. The first seed also gets rare labels."""
    for run in plan.pending():
        sample = draw(plan, run)
        result = _measure_both(sample)
        if run.seed == 0 and run.setting in ENGLISH:
            result["rare"] = _make_rare(sample, result["new"]["hide"])
        plan.save(run.name, result)


def train_frozen(plan: Plan) -> None:
    """Run the embeddings learner, for which `train` also scores its controls."""
    for run in plan.selected():
        if plan.result(name := f"{run.name}-frozen") is None:
            plan.save(name, _measure_both(draw(plan, run), learner="embeddings"))


def train_unmasked(plan: Plan) -> None:
    """Run the default learner's control, which masks nothing, on the first draw."""
    for run in plan.selected():
        name = f"{run.name}-unmasked"
        if run.seed == 0 and run.setting in ENGLISH and plan.result(name) is None:
            result = plan.result(run.name)
            # Where the default kept the names, it is its own control.
            if not result or {result[x]["hide"] for x in ("plain", "new")} != {"none"}:
                result = _measure_both(draw(plan, run), hide="none")
            plan.save(name, {x: result[x] for x in ("plain", "new")})


def _measure_both(sample: Sample, **options: Any) -> dict[str, Any]:
    return {
        "plain": measure(sample, **options),
        "new": measure(sample, new=unlabel(sample.new), **options),
    }


def measure(sample: Sample, **options: Any) -> dict[str, Any]:
    """Train, and return what `train` reports on the scored rows, in points.

    The result has the chosen strategy as `hide`, and the final model's scores as `model`.
    Under `hide="auto"`, `train` also scores controls such as `random`, without fine-tuning.
    """
    nlp = spacy_normnet.train(sample.train, test=sample.scored, cache=CACHE, **options)
    meta = nlp.meta["normnet_training"]
    scores = {
        strategy: to_points(f1=x["f1"], auc=x["auc"])
        for strategy, x in meta["scores"]["test"].items()
    }
    scores["model"] = dict(scores[meta["hide"]])
    if not sample.multi_label:
        labels = meta["labels"]["test"]
        right = sum(x["recall"] * x["support"] for x in labels)
        scores["model"] |= to_points(accuracy=right / sum(x["support"] for x in labels))
    held_out = to_points(f1=nlp.meta["performance"]["cats_macro_f"])
    return {"hide": meta["hide"], **scores, "in_domain": held_out}


def unlabel(rows: Sequence[Row]) -> list[Row]:
    return [{"text": row["text"]} for row in rows]


def _make_rare(sample: Sample, hide: str) -> dict[str, Any]:
    """Thin the commonest label in the new and the scored rows, and score with and without."""
    label = Counter(row["label"] for row in sample.new).most_common(1)[0][0]
    new, scored = (_thin(rows, label) for rows in (sample.new, sample.scored))
    thinned = Sample(sample.train, new, scored)
    plain, adapted = (
        measure(thinned, new=x, hide=hide)["model"]["f1"] for x in (None, unlabel(new))
    )
    return {"label": label, "plain": plain, "new": adapted}


def _thin(rows: Sequence[Row], label: str) -> list[Row]:
    own = [row for row in rows if row["label"] == label]
    others = [row for row in rows if row["label"] != label]
    return others + own[: round(THINNED * len(own))]
