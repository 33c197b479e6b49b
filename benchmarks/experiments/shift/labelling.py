"""Score `train --new` with a few labels, chosen by `label` or at random, beside the baseline.

The data's own labels stand in for the person who would answer.
"""

from collections.abc import Sequence

import numpy as np

import spacy_normnet

from .baselines import embed_standardized, fit_regression
from .plans import CACHE, ENGLISH, Plan, Row, Run, Sample, draw
from .train import measure, unlabel

CURVE, HEADLINE = (10, 20, 50, 100), 50
# The baseline gets more random labels too, to find how many it needs to catch up.
BASELINE_CURVE = (*CURVE, 200, 300, 500)
# The baseline's sample weight for a new row.
_WEIGHT = 6.0


def run_labelling(plan: Plan) -> None:
    """Label the new rows of each run whose default model has been trained."""
    for run in plan.selected():
        name, trained = f"{run.name}-labels", plan.result(run.name)
        if run.setting in ENGLISH and trained and plan.result(name) is None:
            sample = draw(plan, run)
            ours = _score_train(sample, trained["new"]["hide"])
            plan.save(name, ours | _score_baseline(run, sample))


def _score_train(sample: Sample, hide: str) -> dict[str, dict[str, float]]:
    new, answers = unlabel(sample.new), {x["text"]: x["label"] for x in sample.new}
    nlp = spacy_normnet.train(sample.train, new=new, hide=hide, cache=CACHE)
    asked = spacy_normnet.label(
        nlp, new, n=max(CURVE), annotator=lambda row: answers[row["text"]]
    )
    sheet = spacy_normnet.suggest(nlp, new, n=HEADLINE) or []
    sheet = [row | {"label": answers[row["text"]]} for row in sheet]

    def score(rows: Sequence[Row]) -> float:
        return measure(sample, new=[new, rows], hide=hide)["model"]["f1"]

    return {
        "label": {str(n): score(asked[:n]) for n in CURVE},
        "suggest": {str(HEADLINE): score(sheet)},
        "random": {str(HEADLINE): score(sample.new[:HEADLINE])},
    }


def _score_baseline(run: Run, sample: Sample) -> dict[str, dict[str, float]]:
    """Refit the E5 baseline with its least certain new rows, and with random ones."""
    train, new, scored = embed_standardized(
        run, sample.train, sample.new, sample.scored
    )
    model = fit_regression(sample, train)
    ordered = np.sort(model.predict_proba(new))
    least_sure = np.argsort(ordered[:, -1] - ordered[:, -2])

    def score(rows: Sequence[int]) -> float:
        gold = sample.encode([*sample.train, *(sample.new[i] for i in rows)])
        weights = np.repeat([1.0, _WEIGHT], [len(train), len(rows)])
        model.fit(np.vstack([train, new[rows]]), gold, sample_weight=weights)
        return sample.score(sample.scored, model.predict_proba(scored))["f1"]

    every = list(range(len(new)))
    return {
        "e5_least_sure": {str(n): score(least_sure[:n].tolist()) for n in CURVE},
        "e5_random": {str(n): score(every[:n]) for n in BASELINE_CURVE},
    }
