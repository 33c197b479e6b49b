"""Rerank the candidates of uncertain words with a masked LM."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ...scoring.types import Passage
from ..data.counts import ADDRESS, EDGE
from .candidates import Choice

if TYPE_CHECKING:
    from ...scoring.masked_lm import MaskedLMScorer

# A word is doubtful if two of its candidates are this probable.
_MIN_PROBABILITY = 0.05
_MAX_CANDIDATES = 3
_WORDS_AROUND = 12
_MAX_TRAINING_CHOICES = 2000
# Weights that leave the ranker's confidences as they are.
_NEUTRAL = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class UncertainChoice(NamedTuple):
    """A choice's index, and the indices of its candidates that are reranked."""

    position: int
    rivals: list[int]


class MaskedLMReranker:
    """Combines the ranker's confidences with a masked LM's losses.

    name (str): A masked LM on the Hugging Face Hub, or a folder.
    weights (Sequence[float]): The coefficients of the linear model that combines them.
    """

    def __init__(self, name: str, weights: Sequence[float] = _NEUTRAL) -> None:
        self.name, self.weights = name, list(weights)

    @cached_property
    def scorer(self) -> "MaskedLMScorer":
        from ...scoring.masked_lm import MaskedLMScorer

        return MaskedLMScorer(self.name)

    def fit(
        self,
        choices: Sequence[Choice],
        shares: Sequence[list[float]],
        answers: Sequence[list[bool]],
    ) -> None:
        """Fit the weights. `shares` must come from a ranker not trained on these choices."""
        doubts = [
            doubt
            for doubt in _find_uncertain(shares)
            if any(answers[doubt.position][i] for i in doubt.rivals)
        ][:_MAX_TRAINING_CHOICES]
        tables = self._describe(choices, shares, doubts)
        right = [[answers[at][i] for i in rivals] for at, rivals in doubts]

        def loss(weights: np.ndarray) -> float:
            fits = (
                log_softmax(x @ weights) @ y for x, y in zip(tables, right, strict=True)
            )
            return float(((weights - _NEUTRAL) ** 2).sum() - sum(fits))

        self.weights = minimize(loss, _NEUTRAL).x.tolist()

    def revise(self, choices: Sequence[Choice], shares: Sequence[list[float]]) -> None:
        """Redistribute the probability of each uncertain word's top candidates, in place."""
        doubts = _find_uncertain(shares)
        tables = self._describe(choices, shares, doubts)
        for (at, rivals), table in zip(doubts, tables, strict=True):
            total = sum(shares[at][i] for i in rivals)
            for i, share in zip(rivals, softmax(table @ self.weights), strict=True):
                shares[at][i] = float(total * share)

    def _describe(
        self,
        choices: Sequence[Choice],
        shares: Sequence[list[float]],
        doubts: Sequence[UncertainChoice],
    ) -> list[np.ndarray]:
        passages = [_passage(choices[at], i) for at, rivals in doubts for i in rivals]
        losses = (scores[0] or 0.0 for scores in self.scorer.score(passages, None))
        tables = []
        for at, rivals in doubts:
            rows = []
            for i, loss in zip(rivals, losses, strict=False):
                form = choices[at].forms[i]
                zipf = choices[at].context.known.zipf(form)
                # A common word is one piece, whose loss says more than a rare word's.
                rows.append(
                    [
                        math.log(shares[at][i]),
                        loss,
                        loss * zipf / 5,
                        zipf,
                        i == 0,
                        " " in form,
                    ]
                )
            tables.append(np.array(rows))
        return tables


def _find_uncertain(shares: Sequence[list[float]]) -> list[UncertainChoice]:
    doubts = []
    for at, values in enumerate(shares):
        rivals = [i for i, share in enumerate(values) if share >= _MIN_PROBABILITY]
        if len(rivals) > 1:
            doubts.append(
                UncertainChoice(
                    at, sorted(rivals, key=lambda i: -values[i])[:_MAX_CANDIDATES]
                )
            )
    return doubts


def _passage(choice: Choice, i: int) -> Passage:
    """Build a passage with a candidate between its neighbours' most frequent forms."""
    usual, start = choice.context.usual, choice.start + 1
    before, after = (
        " ".join(word for word in words if word not in (ADDRESS, EDGE))
        for words in (
            usual[max(0, start - _WORDS_AROUND) : start],
            usual[start + choice.sizes[i] : start + _WORDS_AROUND],
        )
    )
    first = len(before) + 1
    form = choice.forms[i]
    return Passage(f"{before} {form} {after}", [[(first, first + len(form))]])
