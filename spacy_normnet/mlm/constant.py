"""A scorer without a model, under which every phrase is normalized."""

from collections.abc import Sequence
from pathlib import Path

import torch

from .passage import Passage, Scores
from .scorer import Scorer


class ConstantScorer(Scorer[None, None]):
    kind = "ConstantScorer"

    def __init__(self) -> None:
        super().__init__("constant", "cpu", "auto", None, None)

    @property
    def shipped_threshold(self) -> float:
        return 0.0

    def _load(self, folder: Path | None) -> None:
        return None

    def _save(self, weights: None, folder: Path) -> None:
        return None

    def _start(self, weights: None, device: torch.device) -> None:
        return None

    def _score(
        self, engine: None, passages: Sequence[Passage], threshold: float | None
    ) -> list[Scores]:
        return [[1.0 for _ in passage.phrases] for passage in passages]
