"""The paper's Equation 1: how badly a masked LM predicts a phrase."""

import json
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path

import torch

from .checkpoint import Checkpoint, load_masked_lm
from .devices import resolve_precision
from .passage import Passage, Scores
from .pieces import PieceTokenizer, Variant
from .runner import Floats, Runner, build_network
from .scorer import Scorer

Phrase = list[Variant]


class MaskedLMEngine:
    def __init__(self, pieces: PieceTokenizer, runner: Runner) -> None:
        self.pieces = pieces
        self.runner = runner


class MaskedLMScorer(Scorer[Checkpoint, MaskedLMEngine]):
    """The arguments are those of `spacy-normnet.MaskedLMScorer.v1`."""

    kind = "MaskedLMScorer"

    def __init__(
        self,
        name: str,
        *,
        revision: str | None = None,
        device: str = "auto",
        precision: str = "auto",
        window: int = 512,
        batch_tokens: int | None = None,
    ) -> None:
        super().__init__(name, device, precision)
        if window < 16:
            raise ValueError(
                f"window must be at least 16 word pieces, but it is {window}."
            )
        if batch_tokens is not None and batch_tokens < 1:
            raise ValueError(
                f"batch_tokens must be positive or null, but it is {batch_tokens}."
            )
        self.revision = revision
        self.window = window
        self.batch_tokens = batch_tokens

    @property
    def shipped_threshold(self) -> float | None:
        table = json.loads(files(__package__).joinpath("thresholds.json").read_bytes())
        for name, threshold in table["thresholds"].items():
            # The Hub also knows the older models without their organization.
            if self.name in (name, name.partition("/")[2]):
                return float(threshold)
        return None

    def _load(self, folder: Path | None) -> Checkpoint:
        if folder is None:
            return load_masked_lm(self.name, self.revision)
        return load_masked_lm(str(folder))

    def _save(self, weights: Checkpoint, folder: Path) -> None:
        weights.save(folder)

    def _start(self, weights: Checkpoint, device: torch.device) -> MaskedLMEngine:
        pieces = PieceTokenizer(weights.tokenizer, min(self.window, weights.max_length))
        network = build_network(
            weights, device, resolve_precision(self.precision, device)
        )
        return MaskedLMEngine(
            pieces, Runner(weights, network, device, self.batch_tokens)
        )

    def _score(
        self,
        engine: MaskedLMEngine,
        passages: Sequence[Passage],
        threshold: float | None,
    ) -> list[Scores]:
        phrases = [engine.pieces.phrases(passage) for passage in passages]
        scores = iter(
            _mean_losses([p for group in phrases for p in group], engine.runner)
        )
        return [[next(scores) for _ in group] for group in phrases]


def _mean_losses(
    phrases: Sequence[Phrase], run: Callable[[Sequence[Variant]], Floats]
) -> Scores:
    totals = iter(run([variant for phrase in phrases for variant in phrase]).tolist())
    return [
        sum(next(totals) for _ in phrase) / sum(len(v.positions) for v in phrase)
        if phrase
        else None
        for phrase in phrases
    ]
