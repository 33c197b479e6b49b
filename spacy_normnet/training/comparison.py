"""Score models against the one that hid nothing, and choose among them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..stats.measures import (
    Array,
    Interval,
    bootstrap,
    difference,
    macro_auc,
    macro_f1,
    score,
)
from .data import Example

# The least gain in macro F1 that is worth having, and the least that must be certain on
# invented names, which are a harder shift than most real ones.
_WORTH_HAVING = 0.01
_SURE_ON_INVENTED_NAMES = 0.02


class Scores(NamedTuple):
    """A model's macro F1 and AUC, and its gains over a baseline if there is one."""

    f1: float
    auc: float
    f1_gain: Interval | None = None
    auc_gain: Interval | None = None

    def to_json(self) -> dict[str, Any]:
        gains = {"f1_gain": self.f1_gain, "auc_gain": self.auc_gain}
        return {"f1": self.f1, "auc": self.auc} | {
            name: gain._asdict() for name, gain in gains.items() if gain is not None
        }


def compare(
    examples: Sequence[Example],
    labels: Sequence[str],
    predictions: Mapping[str, Array],
) -> dict[str, Scores]:
    """Score each model's [rows, labels] probabilities, and its gains over "none"."""
    gold = np.array([labels.index(example.label) for example in examples])
    texts = [example.text_key for example in examples]
    measures = {
        name: (macro_f1(gold, x.argmax(1)), macro_auc(gold, x))
        for name, x in predictions.items()
    }
    resamples = 1000 if len(labels) <= 10 else 200  # AUC takes a pass for each label.
    results = {}
    for name, (f1, auc) in measures.items():
        gains = []
        if name != "none" and "none" in measures:
            pairs = zip((f1, auc), measures["none"], strict=True)
            gains = [bootstrap(difference(*pair), texts, resamples) for pair in pairs]
        results[name] = Scores(score(f1, len(gold)), score(auc, len(gold)), *gains)
    return results


def choose(new: Mapping[str, Scores], same: Mapping[str, Scores], kind: str) -> str:
    """Take the way with the best macro F1 on new data, of those that clearly help."""
    clear = [way for way in new if _clearly_helps(new[way], same[way], kind)]
    return max(clear, key=lambda way: new[way].f1, default="none")


def _clearly_helps(new: Scores, same: Scores, kind: str) -> bool:
    if new.f1_gain is None or new.auc_gain is None or same.f1_gain is None:
        return False
    cost = -same.f1_gain.value
    if kind == "invented names" and new.f1_gain.low < max(
        _SURE_ON_INVENTED_NAMES, cost
    ):
        return False
    is_real = new.f1_gain.low > 0 and new.auc_gain.high > -_WORTH_HAVING
    return is_real and new.f1_gain.value >= max(_WORTH_HAVING, cost)


def fit_boundary(
    scores: Array, examples: Sequence[Example], labels: Sequence[str]
) -> Array:
    """Find the factor for each label's probability that gives the best macro F1."""
    gold = np.array([labels.index(example.label) for example in examples])
    factors = np.ones(len(labels))
    for label in range(1, len(labels)):
        options = np.tile(factors, (161, 1))
        options[:, label] = np.exp(sorted(np.linspace(-8, 8, 161), key=abs))
        f1s = [
            score(macro_f1(gold, (scores * x).argmax(1)), len(gold)) for x in options
        ]
        factors = options[np.argmax(f1s)]
    return factors
