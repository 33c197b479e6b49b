"""A masked LM's view of the words that the ranker is in doubt about."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ...scoring.types import Passage
from .candidates import Choice
from .counts import ADDRESS, EDGE

if TYPE_CHECKING:
    from ...scoring.masked_lm import MaskedLMScorer

# A word is doubtful if two of its candidates are this probable.
_DOUBT = 0.05
_RIVALS = 3
_WORDS_AROUND = 12
_MOST_LESSONS = 2000
# Weights that leave the ranker's confidences as they are.
_NEUTRAL = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class UncertainChoice(NamedTuple):
    """position (int): Its place among the choices.
    rivals (list[int]): The places of the candidates that are weighed again.
    """

    position: int
    rivals: list[int]


class MaskedLMReranker:
    """name (str): A masked LM on the Hugging Face Hub, or a folder.
    weights (Sequence[float]): Of a linear model over the ranker's view and the LM's.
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
        """shares (Sequence): From a ranker that has not been trained on these choices."""
        doubts = [
            doubt
            for doubt in _find_doubts(shares)
            if any(answers[doubt.position][i] for i in doubt.rivals)
        ][:_MOST_LESSONS]
        resources = self._describe(choices, shares, doubts)
        right = [[answers[at][i] for i in rivals] for at, rivals in doubts]

        def loss(weights: np.ndarray) -> float:
            fits = (
                log_softmax(x @ weights) @ y
                for x, y in zip(resources, right, strict=True)
            )
            return float(((weights - _NEUTRAL) ** 2).sum() - sum(fits))

        self.weights = minimize(loss, _NEUTRAL).x.tolist()

    def revise(self, choices: Sequence[Choice], shares: Sequence[list[float]]) -> None:
        """Share out anew what the rivals for each doubtful word have together."""
        doubts = _find_doubts(shares)
        resources = self._describe(choices, shares, doubts)
        for (at, rivals), table in zip(doubts, resources, strict=True):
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
        resources = []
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
            resources.append(np.array(rows))
        return resources


def _find_doubts(shares: Sequence[list[float]]) -> list[UncertainChoice]:
    doubts = []
    for at, values in enumerate(shares):
        rivals = [i for i, share in enumerate(values) if share >= _DOUBT]
        if len(rivals) > 1:
            doubts.append(
                UncertainChoice(at, sorted(rivals, key=lambda i: -values[i])[:_RIVALS])
            )
    return doubts


def _passage(choice: Choice, i: int) -> Passage:
    """The candidate among its neighbours' usual forms."""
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
