"""Measure on Banking77 how well confidence finds rows out of scope, and `check-labels` errors."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import spacy_normnet
from spacy_normnet.base.metrics import Array

from .baselines import embed, embed_standardized, fit_regression
from .plans import CACHE, MANY_LABELS, Plan, Row, Run, Sample, draw, read_far, to_points
from .train import unlabel

# The fractions of the labels that are left out of training, and of the rows that are swapped.
_LEFT_OUT, _SWAPPED = 0.2, 0.05
CHECKED = 50


def run_trust(plan: Plan) -> None:
    """Run both measurements for each seed, which draws the labels to leave out or to swap."""
    for run in plan.selected():
        if run.setting == MANY_LABELS and plan.result(f"{run.name}-trust") is None:
            sample, chooser = draw(plan, run), random.Random(run.seed)
            absent = chooser.sample(
                sample.labels, round(_LEFT_OUT * len(sample.labels))
            )
            fewer = [x for x in sample.train if x["label"] not in absent]
            result = {
                "near": _score_scope(run, Sample(fewer, [], sample.scored)),
                "swapped": _find_swapped(sample, chooser),
            }
            if run.seed == 0:
                mixed = [*sample.scored, *read_far(plan)]
                result["far"] = _score_scope(run, sample._replace(scored=mixed))
            plan.save(f"{run.name}-trust", result)


def _score_scope(run: Run, sample: Sample) -> dict[str, Any]:
    """Return each score's AUROC for telling the rows with a known label from the others."""
    labels = sample.labels
    in_scope = np.array([row["label"] in labels for row in sample.scored])
    rows, scores, errors = unlabel(sample.scored), _score_frozen(run, sample), {}
    for name, new in (("train", None), ("new", rows)):
        nlp = spacy_normnet.train(sample.train, new=new, cache=CACHE)
        docs = nlp.pipe(row["text"] for row in rows)
        scores[name] = [max(doc.cats.values()) for doc in docs]
        known = [row for row in sample.scored if row["label"] in labels]
        found = spacy_normnet.evaluate(nlp, known).to_json()
        errors[name] = found["calibration"]["error"]
    aucs = {name: roc_auc_score(in_scope, x) for name, x in scores.items()}
    return {"auc": to_points(**aucs), "calibration_error": to_points(**errors)}


def _score_frozen(run: Run, sample: Sample) -> dict[str, Sequence[float] | Array]:
    """Return the baseline's probability, and the cosine to the nearest label's mean vector."""
    train, scored = embed_standardized(run, sample.train, sample.scored)
    raw, gold = embed(run, sample.train), sample.encode(sample.train)
    means = normalize([raw[gold == label].mean(0) for label in np.unique(gold)])
    return {
        "probability": fit_regression(sample, train).predict_proba(scored).max(1),
        "cosine": (embed(run, sample.scored) @ means.T).max(1),
    }


def _find_swapped(sample: Sample, chooser: random.Random) -> dict[str, int]:
    """Give some rows another label, and count those among the first of `check-labels`."""
    rows: list[Row] = [row | {"swapped": False} for row in sample.train]
    for row in chooser.sample(rows, int(np.ceil(_SWAPPED * len(rows)))):
        others = [x for x in sample.labels if x != row["label"]]
        row.update(label=chooser.choice(others), swapped=True)
    listed = spacy_normnet.check_labels(rows, n=CHECKED)
    return {
        "swapped": sum(row["swapped"] for row in rows),
        "found": sum(row["swapped"] for row in listed),
    }
