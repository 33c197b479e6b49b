"""The settings, and the runs of each workflow."""

import random
from typing import NamedTuple

import harness

from spacy_normnet.data.labelled_files import Columns
from spacy_normnet.training.data import Example, read_held_out, read_training_data

CONTROL = "agnews_control"
SETTINGS = ("crisis", "pstance", "pheme", "gossipcop_time", "amazon", CONTROL)
WITH_GROUPS = ("pheme", "gossipcop_time", "amazon")
# Short texts, which a masked LM scores in minutes.
SCORED = ("crisis", "pheme", "gossipcop_time")
SEEDS = (0, 1, 2)
STEPS = 100
# The transformer is tested on samples of this size.
TEST_ROWS = {"id_test": 400, "ood_test": 800}


class Run(NamedTuple):
    """One use of `--hide auto`.

    evidence (str): "dev", "groups" or "neither"; "scores" is the study of variability.
    steps (int | None): The transformer's. None leaves them to `train`.
    """

    setting: str
    evidence: str
    seed: int = 0
    steps: int | None = STEPS

    @property
    def name(self) -> str:
        length = "" if self.steps else "_full"
        return f"{self.setting}-{self.evidence}{length}-{self.seed}"


Plan = harness.Plan[Run]

LINEAR = harness.Plan(
    "linear",
    tuple(
        Run(setting, evidence)
        for evidence in ("dev", "groups", "neither")
        for setting in (WITH_GROUPS if evidence == "groups" else SETTINGS)
    ),
)
TRANSFORMER = harness.Plan(
    "transformer",
    (
        *(Run(x, "dev", seed) for seed in SEEDS for x in SETTINGS),
        *(Run(x, "dev", steps=None) for x in SETTINGS if x != CONTROL),
    ),
)
VARIABILITY = harness.Plan("variability", tuple(Run(x, "scores") for x in SCORED))


def read_training(plan: Plan, run: Run) -> list[Example]:
    file = plan.file(f"shift/{run.setting}/train.jsonl")
    return read_training_data(
        file, Columns(), None, "group" if run.evidence == "groups" else None
    )


def read_part(
    plan: Plan, run: Run, part: str, training: list[Example]
) -> list[Example]:
    file = plan.file(f"shift/{run.setting}/{part}.jsonl")
    rows = read_held_out(file, part.partition("_")[2], training, Columns(), None)
    if plan.name == "transformer" and part in TEST_ROWS:
        return random.Random(0).sample(rows, min(len(rows), TEST_ROWS[part]))
    return rows
