"""Train the sequence-to-sequence generator, and the ranker that weighs its forms."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from random import Random

from ...encoders.checkpoint import load_seq2seq
from ...formats.multilexnorm import Post
from ..data.counts import ADDRESS, Counts, units
from ..data.lexicon import Lexicon
from ..data.spelling import is_address
from ..ranking.features import Context
from ..ranking.train import Fold, TrainingSet
from .generator import UNITS, Seq2SeqGenerator
from .noise import Noise
from .second_round import Generation, add_generated, find_doubtful, without_generated

_PASSES = 3
# The share of the folds that the generator meets only after the ranker has judged it.
_HELD_OUT = 0.3


class GenerationTrainer:
    """Loads a generator, and trains it when the first ranker's data is ready.

    steps (int | None): Of fine-tuning, and as many of pretraining. None is three passes.
    clean (Sequence[list[str]]): The words of clean texts to pretrain on, if any.
    """

    def __init__(
        self,
        name: str,
        unit: str,
        steps: int | None,
        clean: Sequence[list[str]],
        device: str,
    ) -> None:
        if unit not in UNITS:
            raise ValueError(f"Unknown unit {unit!r}. Use 'word' or 'post'.")
        if steps is not None and steps < 1:
            raise ValueError(f"steps must be at least 1, but it is {steps}.")
        self._generator = Seq2SeqGenerator(load_seq2seq(name), unit, device)
        self._steps, self._clean = steps, clean

    def __call__(self, folds: Sequence[Fold], spellings: TrainingSet) -> Generation:
        generator, lexicon = self._generator, folds[0].finder.known.lexicon
        held = max(1, round(_HELD_OUT * len(folds)))
        unseen, seen = (
            _lower((post for fold in some for post in fold.posts), lexicon)
            for some in (folds[:held], folds[held:])
        )
        steps = self._steps or _PASSES * generator.count_steps(seen + unseen)
        if self._clean:
            noise = Noise(Counts.from_posts(seen, lexicon), Random(0))
            clean = _lower((Post(words, None) for words in self._clean), lexicon)
            generator.fit([noise(post.words) for post in clean], steps)
        generator.fit(seen, steps - steps // 4)
        examples = self._collect(folds[:held], spellings)
        generator.fit(unseen + seen[: len(unseen) // 2], steps // 4)
        return Generation(generator, examples.fit())

    def _collect(self, folds: Sequence[Fold], spellings: TrainingSet) -> TrainingSet:
        """Describe the held-out doubtful words with generated forms, and others without."""
        kept: dict[Context, dict[int, float]] = defaultdict(dict)
        for x, shares in zip(
            spellings.choices, spellings.cross_validate(), strict=True
        ):
            kept[x.context][x.start] = shares[0]
        examples, asked = TrainingSet(), set()
        for finder, posts, contexts in folds:
            doubtful = [find_doubtful(finder, x, kept[x]) for x in contexts]
            generated = self._generator([x.lower for x in contexts], doubtful)
            for post, context, forms in zip(posts, contexts, generated, strict=True):
                choices = {x.start: x for x in add_generated(finder, context, forms)}
                for start, end, form in units(post):
                    if start in choices:
                        spelling = finder.known.lexicon.lower(form)
                        examples.add(choices[start], spelling, end - start)
                        asked.add((context, start))
        others = without_generated(spellings.choices)
        for choice, answers in zip(others, spellings.answers, strict=True):
            if (choice.context, choice.start) not in asked:
                examples.choices.append(choice)
                examples.answers.append(answers)
        return examples


def _lower(posts: Iterable[Post], lexicon: Lexicon) -> list[Post]:
    def lower(words: Iterable[str]) -> list[str]:
        return [ADDRESS if is_address(x) else lexicon.lower(x) for x in words]

    return [Post(lower(x.words), lower(x.forms or x.words)) for x in posts]
