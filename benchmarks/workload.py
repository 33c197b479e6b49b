"""Parsed texts to score, and how far two scorers agree on them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import numpy as np
import spacy
import torch

from spacy_normnet.encoders.batches import Variant
from spacy_normnet.normnet.passages import make_passage
from spacy_normnet.normnet.replacer import Replacer
from spacy_normnet.phrases.rules import get_rule
from spacy_normnet.pipeline.config import DEFAULT_MODEL
from spacy_normnet.pipeline.protection import Protection
from spacy_normnet.scoring.masked_lm import MaskedLMScorer
from spacy_normnet.scoring.runner import Floats, mean_losses
from spacy_normnet.scoring.speeds import get_speed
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
        self.passages: list[Passage] = []
        self._lean: dict[int, Passage] = {}
        replacer = Replacer(get_rule("core"), '"{name}"', Protection([], "protected"))
        for doc in spacy.load("en_core_web_sm").pipe(texts):
            spans = list(doc.noun_chunks)
            self.passages.append(passage := make_passage(doc, spans))
            wanted = replacer.can_replace(doc, spans)
            self._lean[id(passage)] = make_passage(doc, spans, wanted)
        self.exact = MaskedLMScorer(model, device="cpu", precision="float32")
        self.checkpoint = self.exact.load()
        self.threshold = self.exact.shipped_threshold
        self.pieces = PassageTokenizer(self.checkpoint.tokenizer, self.exact.window)

    def through(self, run: Callable[[Sequence[Variant]], Floats]) -> Score:
        return lambda passages: mean_losses(map(self.pieces.phrases, passages), run)

    def at_speed(self, name: str) -> Score:
        """Score as the component does with this value of `speed`."""
        scorer = MaskedLMScorer(self.exact.name, device="cpu")
        scorer.speed = get_speed(name)
        return lambda passages: scorer.score(
            [self._lean[id(x)] if scorer.speed.skips else x for x in passages],
            self.threshold,
        )

    def race(
        self, scorers: dict[str, Score], rounds: int, with_baseline: bool = True
    ) -> tuple[dict[str, list[float]], dict[str, Floats]]:
        """Time scorers, from passages to scores, models loaded. The first is the reference.

        RETURNS (tuple): Each one's seconds in each round, and its score of each phrase,
            which is NaN where it gave none.
        """
        jobs = {name: partial(self._in_batches, s) for name, s in scorers.items()}
        if with_baseline:
            baseline = self.through(SortedBatches(self.checkpoint, CPU, torch.float32))
            baseline(self.passages[:16])
            jobs = {BASELINE: partial(baseline, self.passages), **jobs}
        for score in scorers.values():
            score([min(self.passages, key=lambda x: len(x.text) if x.phrases else 1e9)])
        seconds, results = time_in_turns(jobs, rounds)
        return seconds, {
            name: np.array(list(chain(*rows)), float) for name, rows in results.items()
        }

    def agreement(self, scores: Floats, exact: Floats) -> float:
        """The percentage of scored phrases on the same side of the shipped threshold."""
        agrees = (scores > self.threshold) == (exact > self.threshold)
        return 100 * np.mean(agrees[~np.isnan(scores)])

    def _in_batches(self, score: Score) -> list[Scores]:
        starts = range(0, len(self.passages), PIPE_BATCH)
        return [row for i in starts for row in score(self.passages[i : i + PIPE_BATCH])]


def speed_ratios(
    seconds: dict[str, list[float]], name: str, reference: str | None = None
) -> Floats:
    """How many times as fast as the reference, or else the first scorer, in each round."""
    return np.array(seconds[reference or next(iter(seconds))]) / seconds[name]


def print_table(
    workload: Workload, seconds: dict[str, list[float]], scores: dict[str, Floats]
) -> None:
    exact = next(iter(scores.values()))
    words = sum(len(passage.text.split()) for passage in workload.passages)
    print(f"{len(workload.passages)} texts, {words} words, {len(exact)} phrases")
    print("| Scorer | Words/s | Speed (range) | Phrases | Agreement | Mean error |")
    for name in seconds:
        ratios = speed_ratios(seconds, name)
        print(
            f"| {name} | {words / np.median(seconds[name]):.1f} "
            f"| {np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f}) "
            f"| {np.count_nonzero(~np.isnan(scores[name]))} "
            f"| {workload.agreement(scores[name], exact):.2f}% "
            f"| {np.nanmean(np.abs(scores[name] - exact)):.3f} |"
        )
