"""Parsed texts to score, and how far two scorers agree on them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import spacy
import torch

from spacy_normnet.base.config import DEFAULT_MODEL
from spacy_normnet.encoders.batches import Variant
from spacy_normnet.normnet.passages import make_passage
from spacy_normnet.scoring.masked_lm import MaskedLMScorer
from spacy_normnet.scoring.runner import Floats, mean_losses
from spacy_normnet.scoring.types import Passage, Scores
from spacy_normnet.scoring.windows import PassageTokenizer

from .baseline import SortedBatches
from .measuring import time_in_turns

CPU = torch.device("cpu")
BASELINE = "transformers, sorted batches of 32"
# What `nlp.pipe` hands the component at once. The baseline may sort all texts.
PIPE_BATCH = 256

Score = Callable[[Sequence[Passage]], list[Scores]]


class Workload:
    def __init__(self, texts: Sequence[str], model: str = DEFAULT_MODEL) -> None:
        docs = spacy.load("en_core_web_sm").pipe(texts)
        self.passages = [make_passage(doc, list(doc.noun_chunks)) for doc in docs]
        self.exact = MaskedLMScorer(model, device="cpu", precision="float32")
        self.checkpoint = self.exact.load()
        self.threshold = self.exact.shipped_threshold
        self.pieces = PassageTokenizer(self.checkpoint.tokenizer, self.exact.window)

    def through(self, run: Callable[[Sequence[Variant]], Floats]) -> Score:
        return lambda passages: mean_losses(map(self.pieces.phrases, passages), run)

    def race(
        self, scorers: dict[str, Score], rounds: int
    ) -> tuple[dict[str, list[float]], dict[str, Floats]]:
        """Time scorers beside the baseline, from passages to scores, models loaded.

        RETURNS (tuple): Each one's seconds in each round, and its score of each phrase.
        """
        baseline = self.through(SortedBatches(self.checkpoint, CPU, torch.float32))
        jobs = {BASELINE: partial(baseline, self.passages)}
        jobs |= {name: partial(self._in_batches, s) for name, s in scorers.items()}
        for score in (baseline, *scorers.values()):
            score(self.passages[:16])
        seconds, results = time_in_turns(jobs, rounds)
        return seconds, {
            name: np.array([s for row in rows for s in row if s is not None])
            for name, rows in results.items()
        }

    def agreement(self, scores: Floats, exact: Floats) -> float:
        """The percentage of phrases on the same side of the shipped threshold."""
        return 100 * np.mean((scores > self.threshold) == (exact > self.threshold))

    def _in_batches(self, score: Score) -> list[Scores]:
        starts = range(0, len(self.passages), PIPE_BATCH)
        return [row for i in starts for row in score(self.passages[i : i + PIPE_BATCH])]


def speed_ratios(seconds: dict[str, list[float]], name: str) -> Floats:
    """How many times as fast as the baseline, in each round."""
    return np.array(seconds[BASELINE]) / seconds[name]


def print_table(
    workload: Workload, seconds: dict[str, list[float]], scores: dict[str, Floats]
) -> None:
    exact = scores[BASELINE]
    print(f"{len(workload.passages)} sentences, {len(exact)} phrases")
    print("| Scorer | Sentences/s | Speed (range) | Agreement | Mean error |")
    for name in seconds:
        ratios = speed_ratios(seconds, name)
        print(
            f"| {name} | {len(workload.passages) / np.median(seconds[name]):.1f} "
            f"| {np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f}) "
            f"| {workload.agreement(scores[name], exact):.2f}% "
            f"| {np.abs(scores[name] - exact).mean():.3f} |"
        )
