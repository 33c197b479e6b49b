"""Gradient-boosted trees that give each of a word's candidates a probability."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ..data.word_lists import need

_SETTINGS = {
    "learning_rate": 0.08,
    "num_leaves": 31,
    "min_data_in_leaf": 15,
    "min_sum_hessian_in_leaf": 0.5,
    "lambda_l2": 5.0,
    "feature_fraction": 0.4,
    "extra_trees": True,
    "max_bin": 63,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "seed": 0,
    "verbosity": -1,
}
# Case follows a few sharp rules, which small trees with exact splits find better.
CASING_SETTINGS = {"extra_trees": False, "feature_fraction": 0.2, "num_leaves": 12}
_TREES = 200


class Ranker:
    """A LightGBM ranker, loaded from LightGBM's text format, which holds only numbers."""

    def __init__(self, text: str) -> None:
        self.text = text
        lightgbm = need("lightgbm")
        try:
            self._booster = lightgbm.Booster(model_str=text)
        except lightgbm.basic.LightGBMError as error:
            raise ValueError(f"A saved lexnorm ranker is damaged: {error}") from None

    @classmethod
    def fit(
        cls,
        tables: Sequence[np.ndarray],
        answers: Sequence[list[bool]],
        **settings: Any,
    ) -> Self:
        """Train a ranker.

        tables (Sequence[ndarray]): For each word, [candidates, features].
        answers (Sequence[list[bool]]): Which of its candidates is right, if any.
        settings: LightGBM's, in place of the defaults.
        """
        rows, is_right = np.vstack(tables), np.concatenate(answers)
        sizes = np.array(list(map(len, tables)))

        def objective(scores: np.ndarray, data: Any) -> tuple[np.ndarray, np.ndarray]:
            shares = _grouped_softmax(scores, sizes)
            return shares - is_right, shares * (1 - shares)

        lightgbm = need("lightgbm")
        settings = {**_SETTINGS, **settings, "objective": objective}
        booster = lightgbm.train(settings, lightgbm.Dataset(rows, is_right), _TREES)
        return cls(booster.model_to_string())

    def __call__(self, tables: Sequence[np.ndarray]) -> list[list[float]]:
        """Predict the probability of each candidate of each word."""
        if not tables:
            return []
        rows, sizes = np.vstack(tables), np.array(list(map(len, tables)))
        # More threads gain little here, and would hang in a forked process.
        scores = self._booster.predict(rows, raw_score=True, num_threads=1)
        shares = _grouped_softmax(scores, sizes).tolist()
        return [shares[a:b] for a, b in pairwise([0, *sizes.cumsum().tolist()])]


def _grouped_softmax(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Apply a softmax to each word's candidates, plus "none of them" at a score of 0."""
    weights = np.exp(np.clip(scores, -50, 50))
    totals = np.add.reduceat(weights, sizes.cumsum() - sizes) + 1
    shares: np.ndarray = weights / totals.repeat(sizes)
    return shares
