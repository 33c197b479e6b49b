"""Train the sequence-to-sequence generator, and the ranker that weighs its forms."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from random import Random

import numpy as np

from ...formats.multilexnorm import Post
from ..data.counts import Counts, lower_words
from ..data.lexicon import Lexicon
from ..ranking.features import Context
from ..ranking.train import Fold, TrainingSet
from .generator import Seq2SeqGenerator
from .noise import Noise
from .second_round import COLUMNS, SecondRound, find_generated

_PASSES = 3
# The share of the folds that the generator meets only after the ranker has judged it.
_HELD_OUT = 0.3


def train_second_round(
    generator: Seq2SeqGenerator,
    steps: int | None,
    clean: Sequence[list[str]],
    folds: Sequence[Fold],
    spellings: TrainingSet,
) -> SecondRound:
    """Train the generator and its ranker, once the first ranker's data is ready.

    steps (int | None): Of fine-tuning, and as many of pretraining. None is three passes.
    clean (Sequence[list[str]]): The words of clean texts to pretrain on, if any.
    """
    lexicon = folds[0].finder.known.lexicon
    held = max(1, round(_HELD_OUT * len(folds)))
    unseen = _lower(folds[:held], lexicon)
    seen = _lower(folds[held:], lexicon)
    steps = int(steps or _PASSES * generator.count_steps(seen + unseen))
    if clean:
        noise = Noise(Counts.from_posts(seen, lexicon), Random(0))
        generator.fit([noise(lower_words(words, lexicon)) for words in clean], steps)
    generator.fit(seen, steps - steps // 4)
    examples = _collect(generator, folds[:held], spellings)
    generator.fit(unseen + seen[: len(unseen) // 2], steps // 4)
    return SecondRound(generator, examples.fit())


def _collect(
    generator: Seq2SeqGenerator, folds: Sequence[Fold], spellings: TrainingSet
) -> TrainingSet:
    """Describe the held-out doubtful words with generated forms, and others without."""
    kept: dict[Context, dict[int, float]] = defaultdict(dict)
    for x, shares in zip(spellings.choices, spellings.cross_validate(), strict=True):
        kept[x.context][x.start] = shares[0]
    examples = TrainingSet()
    for finder, posts, contexts in folds:
        found = find_generated(generator, finder, contexts, [kept[x] for x in contexts])
        for post, choices in zip(posts, found, strict=True):
            examples.add_spellings(post, choices)
    asked = {(x.context, x.start) for x in examples.choices}
    for x, answers in zip(spellings.choices, spellings.answers, strict=True):
        if (x.context, x.start) not in asked:
            rows = np.pad(x.rows, ((0, 0), (0, COLUMNS)), constant_values=np.nan)
            examples.choices.append(x._replace(rows=rows))
            examples.answers.append(answers)
    return examples


def _lower(folds: Iterable[Fold], lexicon: Lexicon) -> list[Post]:
    return [
        Post(lower_words(x.words, lexicon), lower_words(x.forms or x.words, lexicon))
        for fold in folds
        for x in fold.posts
    ]
