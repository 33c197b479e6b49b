"""Rerank the candidates of doubtful words with a masked LM."""

import math
from collections.abc import Iterator, Sequence
from heapq import nlargest

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ...scoring.types import Passage
from ..data.counts import ADDRESS, EDGE
from .candidates import Choice

# A word is doubtful if two of its candidates are this probable.
_MIN_PROBABILITY = 0.05
_MAX_CANDIDATES = 3
_WORDS_AROUND = 12
_MAX_TRAINING_CHOICES = 2000
# Weights that leave the ranker's confidences as they are.
_NEUTRAL = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)

# A doubtful choice's index, and the indices of its likely candidates.
Doubt = tuple[int, list[int]]
Shares = Sequence[list[float]]


class MaskedLMReranker:
    """Combines the ranker's confidences with a masked LM's losses, by a linear model."""

    def __init__(
        self, name: str, device: str, weights: Sequence[float] = _NEUTRAL
    ) -> None:
        from ...scoring.masked_lm import MaskedLMScorer

        self.name, self.weights = name, list(weights)
        self.scorer = MaskedLMScorer(name, device=device)

    def fit(
        self, choices: Sequence[Choice], shares: Shares, answers: Sequence[list[bool]]
    ) -> None:
        """Fit the weights. `shares` must come from a ranker not trained on these choices."""
        doubts = [
            (at, rivals)
            for at, rivals in _find_doubts(shares)
            if any(answers[at][i] for i in rivals)
        ][:_MAX_TRAINING_CHOICES]
        right = [[answers[at][i] for i in rivals] for at, rivals in doubts]
        examples = list(
            zip(self._describe(choices, shares, doubts), right, strict=True)
        )

        def loss(weights: np.ndarray) -> float:
            fit = sum(log_softmax(x @ weights) @ y for x, y in examples)
            return float(((weights - _NEUTRAL) ** 2).sum() - fit)

        self.weights = minimize(loss, _NEUTRAL).x.tolist()

    def revise(self, choices: Sequence[Choice], shares: Shares) -> None:
        """Redistribute the probability of each doubtful word's top candidates, in place."""
        doubts = list(_find_doubts(shares))
        tables = self._describe(choices, shares, doubts)
        for (at, rivals), table in zip(doubts, tables, strict=True):
            total = sum(shares[at][i] for i in rivals)
            for i, share in zip(rivals, softmax(table @ self.weights), strict=True):
                shares[at][i] = float(total * share)

    def _describe(
        self, choices: Sequence[Choice], shares: Shares, doubts: Sequence[Doubt]
    ) -> list[np.ndarray]:
        passages = [_passage(choices[at], i) for at, rivals in doubts for i in rivals]
        losses = (scores[0] or 0.0 for scores in self.scorer.score(passages, None))
        return [
            np.array(
                [_row(choices[at], i, shares[at][i], next(losses)) for i in rivals]
            )
            for at, rivals in doubts
        ]


def _row(choice: Choice, i: int, share: float, loss: float) -> list[float]:
    zipf = choice.context.known.zipf(choice.forms[i])
    # A common word is one piece, whose loss says more than a rare word's.
    return [
        math.log(share),
        loss,
        loss * zipf / 5,
        zipf,
        i == 0,
        " " in choice.forms[i],
    ]


def _find_doubts(shares: Shares) -> Iterator[Doubt]:
    for at, values in enumerate(shares):
        rivals = [i for i, share in enumerate(values) if share >= _MIN_PROBABILITY]
        if len(rivals) > 1:
            yield at, nlargest(_MAX_CANDIDATES, rivals, key=values.__getitem__)


def _passage(choice: Choice, i: int) -> Passage:
    """Build a passage with a candidate between its neighbours' most frequent forms."""
    usual, start, form = choice.context.usual, choice.start + 1, choice.forms[i]
    before, after = (
        " ".join(word for word in words if word not in (ADDRESS, EDGE))
        for words in (
            usual[max(0, start - _WORDS_AROUND) : start],
            usual[start + choice.sizes[i] : start + _WORDS_AROUND],
        )
    )
    first = len(before) + 1
    return Passage(f"{before} {form} {after}", [[(first, first + len(form))]])
