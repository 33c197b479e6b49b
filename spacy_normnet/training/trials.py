"""Train one model for each way of hiding, and judge them on the evidence."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..hiding.ways import RANDOM_SHARE, PhraseFinder, share_of_words
from ..hiding.writing import write_hidden
from ..phrases.ranges import Phrase
from ..stats.measures import (
    Array,
    Interval,
    Measure,
    bootstrap,
    difference,
    macro_f1,
    score,
)
from .comparison import Scores, compare
from .data import Example
from .evidence import Evidence
from .learners import Learner, Model

logger = logging.getLogger(__name__)

# `unpredictable` is not among them: scoring takes many times as long as training.
PHRASE_WAYS = ("names", "nouns", "shortcuts")


@dataclass
class Trainer:
    """Fits a learner with a way of hiding.

    random_share (float): The share of words that `random` hides.
    """

    learner: Learner
    finder: PhraseFinder
    lang: str
    seed: int
    random_share: float = RANDOM_SHARE

    def find(self, way: str, examples: Sequence[Example]) -> list[list[Phrase]]:
        """List what a way hides in each training example."""
        items, labels = [x.item for x in examples], [x.label for x in examples]
        shortcuts = (
            self.finder.learn_shortcuts(items, labels) if way == "shortcuts" else ()
        )
        return self.finder.find(
            way, items, shortcuts=shortcuts, share=self.random_share, seed=self.seed
        )

    def fit(self, way: str, examples: Sequence[Example]) -> tuple[Model, float]:
        """Give the model, and the share of words that its hidden rows lacked."""
        items, phrases = [x.item for x in examples], self.find(way, examples)
        hidden = [
            write_hidden(item, some, self.learner.style, self.lang)
            for item, some in zip(items, phrases, strict=True)
        ]
        model = self.learner.fit(
            examples, hidden if any(phrases) else (), f"hide {way}"
        )
        return model, share_of_words(items, phrases)


@dataclass
class Trials:
    """The models tried so far, and their predictions on the evidence.

    models (dict[str, Model]): Each way's model from the last fold.
    shares (dict[str, float]): The share of words that each way hides.
    """

    trainer: Trainer
    evidence: Evidence
    labels: Sequence[str]
    models: dict[str, Model] = field(default_factory=dict)
    shares: dict[str, float] = field(default_factory=dict)
    _predictions: dict[str, dict[str, Array]] = field(default_factory=dict)

    def run(self, *ways: str) -> None:
        """Train and predict on every fold."""
        for way in ways:
            logger.info("Trying --hide %s ...", way)
            same, new = [], []
            for fold in self.evidence.folds:
                model, self.shares[way] = self.trainer.fit(way, fold.train)
                same.append(model.predict(fold.same, self.labels))
                new.append(model.predict(fold.new, self.labels))
                self.models[way] = model
            self._predictions[way] = {"same": np.vstack(same), "new": np.vstack(new)}

    def run_control(self, way: str) -> None:
        """Try random words, as many as a way that has been tried hides."""
        self.trainer.random_share = self.shares[way] or RANDOM_SHARE
        self.run("random")

    def score(self, part: str) -> Mapping[str, Scores]:
        """Score all ways on the folds' "same" or "new" rows."""
        predictions = {way: x[part] for way, x in self._predictions.items()}
        return compare(self._rows(part), self.labels, predictions)

    def leader(self) -> str:
        """Name the way of hiding phrases that has the best macro F1 on new data."""
        rows = len(self._rows("new"))
        return max(PHRASE_WAYS, key=lambda way: score(self._f1(way), rows))

    def lead(self, way: str, other: str) -> Interval:
        """Measure by how much macro F1 one way beats another on new data."""
        texts = [example.text_key for example in self._rows("new")]
        return bootstrap(difference(self._f1(way), self._f1(other)), texts)

    def _f1(self, way: str) -> Measure:
        gold = np.array([self.labels.index(x.label) for x in self._rows("new")])
        return macro_f1(gold, self._predictions[way]["new"].argmax(1))

    def _rows(self, part: str) -> list[Example]:
        return [x for fold in self.evidence.folds for x in getattr(fold, part)]
