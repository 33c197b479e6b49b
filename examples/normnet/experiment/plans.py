"""Which runs each workflow runs, and where their files go."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchmarks import harness
from spacy_normnet.models.devices import has_bfloat16

from .datasets import DATASETS

BERT = "google-bert/bert-base-uncased"
METHODS = {
    "tuning": "PLMTuning",
    "prompt": "PLMPrompt",
    "subaug": "SubAug",
    "chunk": "NormNet `chunk`",
    "core": "NormNet `core`",
    "both": "Raw and NormNet `chunk`",
}
# The options of `spacy_normnet.train`, for the plan "default".
LEARNERS: dict[str, dict[str, Any]] = {
    "embeddings": {"learner": "embeddings"},
    "default": {},
}
# The percentage of a training set's entities that are normalized.
RATIO = 70


class Run(NamedTuple):
    """One training run. The method "both" trains on raw and normalized text alike."""

    model: str
    dataset: str
    method: str
    seed: int = 0
    ratio: int = RATIO

    @property
    def name(self) -> str:
        return f"{Path(self.model).name}-{self.dataset}-{self.method}-{self.ratio}-{self.seed}"

    @property
    def is_normalized(self) -> bool:
        """Whether it is trained on normalized text."""
        return self.method in ("core", "chunk", "both")


@dataclass(frozen=True)
class Plan(harness.Plan[Run]):
    """A workflow's runs and settings."""

    epochs: int = 3
    scorer: str = BERT
    precision: str = "auto"
    mixed_precision: bool = False
    infiller: str = "facebook/bart-base"

    @property
    def cache(self) -> str:
        return "work/scores"

    @property
    def scorer_settings(self) -> dict[str, str]:
        return {"name": self.scorer, "precision": self.precision}

    def tested_on(self, dataset: str) -> list[str]:
        """List a data set's test sets. The default cross-encoder was trained on MNLI."""
        names = DATASETS[dataset].tested_on
        return [x for x in names if (self.name, x) != ("default", "mnli")]

    def corpus(self, dataset: str, part: str) -> Path:
        return self.work / f"{dataset}.{part}.spacy"

    def facts(self, dataset: str, part: str) -> Any:
        """Read where a corpus came from, and how often it has each label."""
        return self.result(f"data/{dataset}.{part}")


def grid(
    model: str,
    datasets: Iterable[str],
    methods: Iterable[str],
    seeds: int = 1,
    ratios: Iterable[int] = (RATIO,),
) -> tuple[Run, ...]:
    return tuple(
        Run(model, dataset, method, seed, ratio)
        for seed, dataset, method, ratio in product(
            range(seeds), datasets, methods, ratios
        )
    )


_TRAINABLE = [name for name, dataset in DATASETS.items() if dataset.train]
_CLAIM = ["prompt", "chunk", "both"]
_SWEEP = [ratio for ratio in range(10, 100, 10) if ratio != RATIO]

PLANS = {
    "cpu": Plan(
        "cpu",
        grid(BERT, ["rest14", "rte", "mrpc"], _CLAIM)
        + grid(BERT, ["rest14"], _CLAIM, seeds=3)[len(_CLAIM) :]
        + grid(BERT, ["rest14"], ["core"])
        + grid(BERT, ["rest14"], ["chunk"], ratios=[10, 40, 90]),
        precision="int8",
        mixed_precision=has_bfloat16(torch.device("cpu")),
    ),
    "default": Plan(
        "default", grid("train", ["rest14", "rte", "mrpc", "mams"], LEARNERS)
    ),
    "paper": Plan(
        "paper",
        grid(BERT, _TRAINABLE, METHODS, seeds=3)
        + grid(BERT, ["rest14", "mams"], ["chunk"], seeds=3, ratios=_SWEEP),
    ),
}
