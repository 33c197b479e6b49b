"""The data for one model: labelled source rows, target rows, and the phrases to mask.

The source rows are the training file. The target rows come from where the model will be
used (`--new`), and may or may not have labels.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import regex

from ..base.cache import digest
from ..base.inputs import TextInput
from ..base.mentions import Phrase
from ..base.metrics import Array
from ..io.examples import LabelledRow
from ..textcat.masking import write_hidden
from ..textcat.strategies import (
    RANDOM_FRACTION,
    PhraseFinder,
    fraction_of_words,
)

# Together, the labelled target rows weigh this fraction of the source rows, as far as
# that keeps each one's sample weight within the range.
_TARGET_FRACTION, _TARGET_WEIGHTS = 1 / 8, (2.0, 8.0)
# More unlabelled rows than this change little.
_MOST_UNLABELLED = 2000
# The target's names count as familiar from this fraction of the source's own rate.
_FAMILIAR = 0.8
# A label counts as a name if more than this fraction of its rows mention it as one.
_MENTIONED = 0.01
# A thinned source keeps at least so many rows of each label.
_LEAST_OF_A_LABEL = 50
_WORD = regex.compile(r"[^\W_]+")


@dataclass(frozen=True)
class TrainingData:
    """Everything that a learner fits one model on.

    source (Sequence[LabelledRow]): The rows of the training data.
    target (Sequence[LabelledRow]): Rows from where the model will be used. Their
        `labels` may be None.
    labels (tuple[str, ...]): All labels, in the order of the model's outputs.
    finder (PhraseFinder): Finds the phrases to mask, and caches them.
    strategy (str): The masking strategy, which says which phrases are masked.
    random_fraction (float): The fraction of words that the strategy `random` masks.
    """

    source: Sequence[LabelledRow]
    target: Sequence[LabelledRow]
    labels: tuple[str, ...]
    multi_label: bool
    finder: PhraseFinder
    lang: str
    seed: int
    strategy: str = "none"
    random_fraction: float = RANDOM_FRACTION

    @cached_property
    def labelled(self) -> list[LabelledRow]:
        """The source rows, followed by the target rows that have a label."""
        return [*self.source, *(x for x in self.target if x.labels is not None)]

    @cached_property
    def items(self) -> list[TextInput]:
        """The inputs of the labelled rows."""
        return [row.item for row in self.labelled]

    @cached_property
    def unlabelled(self) -> list[TextInput]:
        """The inputs of up to 2,000 target rows that have no label."""
        items = [row.item for row in self.target if row.labels is None]
        return self.sample(items, _MOST_UNLABELLED)

    @cached_property
    def gold(self) -> Array:
        """The labels of the labelled rows, as `encode` returns them."""
        return self.encode(self.labelled)

    @cached_property
    def weights(self) -> Array:
        """Each labelled row's sample weight: 1 in the source, and 2 to 8 in the target."""
        source, target = len(self.source), len(self.labelled) - len(self.source)
        weight = np.clip(_TARGET_FRACTION * source / max(target, 1), *_TARGET_WEIGHTS)
        return np.repeat([1.0, weight], [source, target])

    def encode(self, rows: Sequence[LabelledRow]) -> Array:
        """Return [rows] label indices or, with several labels a row, [rows, labels] booleans."""
        if self.multi_label:
            return np.array([[*x.cats(self.labels).values()] for x in rows], bool)
        indices = {label: i for i, label in enumerate(self.labels)}
        return np.array([indices[row.label] for row in rows])

    def sample(self, items: Sequence[TextInput], size: int) -> list[TextInput]:
        """Draw inputs by their hash, so that overlapping folds share their cached work."""
        return sorted(items, key=lambda item: digest(self.seed, item))[:size]

    def thinned(self, size: int | None) -> Self:
        """Keep about `size` source rows, and more where a label is rare. None keeps all.

        Rows are drawn by their text's hash. So a text keeps all its aspects, and overlapping
        folds share their cached work.
        """
        if size is None or len(self.source) <= size:
            return self
        counts, kept = Counter[str](), set()
        ordered = sorted(self.source, key=lambda x: digest(self.seed, x.item.key))
        for i, row in enumerate(ordered):
            labels = row.labels or ()
            if i < size or any(counts[x] < _LEAST_OF_A_LABEL for x in labels):
                counts.update(labels)
                kept.add(row.item.key)
        return replace(self, source=[x for x in self.source if x.item.key in kept])

    def with_strategy(self, strategy: str) -> Self:
        """Return the same data under another masking strategy."""
        return replace(self, strategy=strategy)

    def mask(self, items: Sequence[TextInput], style: str) -> list[TextInput]:
        """Return the inputs with their phrases replaced, in one of `Masker`'s styles."""
        return [
            write_hidden(item, phrases, style, self.lang)
            for item, phrases in zip(items, self._find(items), strict=True)
        ]

    def masked_items(self, style: str) -> list[TextInput]:
        """Return each labelled input masked, or an empty list if that changes none."""
        masked = [] if self.strategy == "none" else self.mask(self.items, style)
        return [] if masked == self.items else masked

    def masked_fraction(self) -> float:
        """Return the fraction of the labelled rows' words that are masked."""
        return fraction_of_words(self.items, self._find(self.items))

    def has_familiar_target(self) -> bool:
        """Check whether the target rows mostly use the phrases of the source rows.

        Even in domain many names come only once. So the yardstick is how often a source
        row's phrase occurs in another source row.
        """
        some = self.sample([row.item for row in self.target], _MOST_UNLABELLED)
        source, target = (
            [key for phrases in self._find(items) for key in {x.key for x in phrases}]
            for items in (self.items[: len(self.source)], some)
        )
        if not (source and target):
            return False
        counts = Counter(source)
        usual = np.mean([counts[key] > 1 for key in source])
        return bool(np.mean([key in counts for key in target]) >= _FAMILIAR * usual)

    def labels_are_names(self) -> bool:
        """Check whether most labels are names that their own rows mention.

        That is so when tickets are routed by product or by place. A label counts if one of
        its rows in a hundred has a phrase that is the label, or some words of it.
        """
        words = {x: set(_WORD.findall(x.lower())) for x in self.labels}
        mentions: dict[str, list[bool]] = {x: [] for x in self.labels}
        for row, phrases in zip(self.labelled, self._find(self.items), strict=True):
            names = [set(_WORD.findall(x.key.lower())) for x in phrases]
            for label in row.labels or ():
                mentions[label].append(any(x and x <= words[label] for x in names))
        named = sum(sum(x) > _MENTIONED * len(x) for x in mentions.values())
        return 2 * named > len(self.labels)

    def _find(self, items: Sequence[TextInput]) -> list[list[Phrase]]:
        """List each input's phrases to mask."""
        return self.finder.find(
            self.strategy,
            items,
            shortcuts=self._shortcuts,
            share=self.random_fraction,
            seed=self.seed,
        )

    @cached_property
    def _shortcuts(self) -> Collection[str]:
        if self.strategy != "shortcuts":
            return ()
        labels = [row.labels or () for row in self.labelled]
        return self.finder.learn_shortcuts(self.items, labels)
