"""The settings, the runs of each workflow, and the rows that a run draws."""

import csv
import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import harness
from spacy_normnet.base.metrics import Array, decide, macro_auc, macro_f1, score

# The recipe of `train` was developed on the dev files of these settings.
DEVELOPMENT = (
    "crisis",
    "pstance",
    "pheme",
    "gossipcop_time",
    "crisis_types",
    "se_sentiment",
    "product_routing",
    "intents",
)
# These are only looked at to confirm a finished recipe. Do not tune on them.
CONFIRMATION = ("amazon", "agnews_control", "hate", "issue_types")
ENGLISH = (*DEVELOPMENT, *CONFIRMATION)
GERMAN, MULTI_LABEL, MANY_LABELS = "bahn_de", "disaster_needs", "banking77"
SETTINGS = (*ENGLISH, GERMAN, MULTI_LABEL, MANY_LABELS)
# Settings with short texts, which a masked LM scores in minutes.
SCORED = ("crisis", "pheme", "gossipcop_time", "crisis_types")
_OUT_OF_SCOPE = "out_of_scope"
SEEDS = (0, 1, 2)

TRAINING_ROWS, NEW_ROWS = 2500, 500
# The seeds draw from so many rows of each file, so that they share most of their vectors.
_POOLS = {"train": 3000, "ood_dev": 1200, "ood_test": 1500}
# Phrases and vectors are kept here, so that all steps share them and resume.
CACHE = Path("work/cache")

Row = dict[str, Any]


class Run(NamedTuple):
    setting: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.setting}-{self.seed}"


Plan = harness.Plan[Run]

_RUNS = tuple(Run(setting, seed) for seed in SEEDS for setting in SETTINGS)
# Choices are made on DEV, which reads `ood_dev`. Only TEST reads `ood_test`.
TEST = harness.Plan("test", _RUNS)
DEV = harness.Plan("dev", tuple(x for x in _RUNS if x.setting not in CONFIRMATION))
VARIABILITY = harness.Plan("variability", tuple(Run(x, 0) for x in SCORED))


class Sample(NamedTuple):
    """A run's rows. `new` and `scored` are different rows of the shifted file."""

    train: list[Row]
    new: list[Row]
    scored: list[Row]

    @property
    def multi_label(self) -> bool:
        return isinstance(self.train[0]["label"], list)

    @property
    def labels(self) -> list[str]:
        cells = [row["label"] for row in self.train]
        return sorted({x for y in cells for x in y} if self.multi_label else {*cells})

    def encode(self, rows: Sequence[Row]) -> Array:
        """Return [rows] label indices, or [rows, labels] booleans."""
        labels = self.labels
        if self.multi_label:
            return np.array([[x in row["label"] for x in labels] for row in rows])
        return np.array([labels.index(row["label"]) for row in rows])

    def score(self, rows: Sequence[Row], probabilities: Array) -> dict[str, float]:
        """Return the macro F1, AUC and accuracy of some rows' probabilities, in points."""
        gold, predicted = self.encode(rows), decide(probabilities, self.multi_label)
        return to_points(
            f1=score(macro_f1(gold, predicted), len(rows)),
            auc=score(macro_auc(gold, probabilities), len(rows)),
            accuracy=(gold == predicted).reshape(len(rows), -1).all(1).mean(),
        )


def to_points(**scores: float) -> dict[str, float]:
    return {name: round(100 * float(x), 2) for name, x in scores.items()}


def draw(plan: Plan, run: Run) -> Sample:
    """Draw a run's training rows, and split its shifted rows into new and scored ones."""
    if run.setting == MANY_LABELS:
        return _draw_banking(plan, run.seed)
    shifted = "ood_test" if plan.name == TEST.name else "ood_dev"
    train, rest = (_read(plan, run, x) for x in ("train", shifted))
    chooser = random.Random(run.seed)
    for rows in (train, rest):
        chooser.shuffle(rows)
    new = min(NEW_ROWS, len(rest) // 2)
    return Sample(train[:TRAINING_ROWS], rest[:new], rest[new:])


def _draw_banking(plan: Plan, seed: int) -> Sample:
    """Take the fixed ten rows a label. The new rows are other rows of the training file."""
    train, full, live = (
        _read_banking(plan, x) for x in ("train_10", "train_full", "live")
    )
    known = {row["text"] for row in train}
    rest = [
        {"text": row["text"], "label": row["category"]}
        for row in full
        if row["text"] not in known
    ]
    random.Random(seed).shuffle(rest)
    in_scope = [row for row in live if row["label"] != _OUT_OF_SCOPE]
    scored = in_scope if plan.name == TEST.name else rest[-1000:]
    return Sample(train, rest[:NEW_ROWS], scored)


def read_far(plan: Plan) -> list[Row]:
    """Return questions that are not about banking. Dev rows come from the setting `intents`."""
    if plan.name == TEST.name:
        return [x for x in _read_banking(plan, "live") if x["label"] == _OUT_OF_SCOPE]
    return _read(plan, Run("intents", 0), "ood_dev")[:200]


def _read_banking(plan: Plan, name: str) -> list[Row]:
    with plan.file(f"banking77/{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _read(plan: Plan, run: Run, part: str) -> list[Row]:
    lines = plan.file(f"shift/{run.setting}/{part}.jsonl").read_bytes().splitlines()
    rows = [{"text": x["text"], "label": x["label"]} for x in map(json.loads, lines)]
    random.Random(0).shuffle(rows)
    return rows[: _POOLS[part]]
