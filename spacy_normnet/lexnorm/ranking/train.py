"""Train the spelling and casing rankers on annotated posts."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ...formats.multilexnorm import Post
from .. import FORMAT_VERSION
from ..data.counts import Counts, units
from ..data.lexicon import get_lexicon
from ..generators.built_in import DEFAULT_GENERATORS, FIRST_GENERATORS, Resources
from ..seq2seq.second_round import Generation
from .candidates import CandidateFinder, Choice
from .features import Context
from .masked_lm import MaskedLMReranker
from .predictor import FormPredictor
from .ranker import CASING_SETTINGS, Ranker

MIN_CHANGES = 20
_FOLDS = 10


class Fold(NamedTuple):
    """Some posts and their contexts, with a finder that has counted only the others."""

    finder: CandidateFinder
    posts: list[Post]
    contexts: list[Context]


class TrainingSet:
    """A ranker's training data: words' candidates, and which of them are right."""

    def __init__(self) -> None:
        self.choices: list[Choice] = []
        self.answers: list[list[bool]] = []

    @property
    def changes(self) -> int:
        return sum(any(answers[1:]) for answers in self.answers)

    def add(self, choice: Choice, form: str, size: int) -> None:
        options = zip(choice.forms, choice.sizes, strict=True)
        self.choices.append(choice)
        self.answers.append([option == (form, size) for option in options])

    def fit(self, **settings: Any) -> Ranker:
        return Ranker.fit(
            [choice.rows for choice in self.choices], self.answers, **settings
        )

    def cross_validate(self) -> list[list[float]]:
        """Rank each third of the choices with a ranker trained on the other two."""
        tables, shares = [choice.rows for choice in self.choices], []
        for a, b in pairwise(len(tables) * i // 3 for i in range(4)):
            answers = self.answers[:a] + self.answers[b:]
            shares += Ranker.fit(tables[:a] + tables[b:], answers)(tables[a:b])
        return shares


def train(
    posts: Sequence[Post],
    langs: tuple[str, ...],
    generators: Sequence[str] = DEFAULT_GENERATORS,
    masked_lm: str | None = None,
    train_generation: Callable[[list[Fold], TrainingSet], Generation] | None = None,
) -> FormPredictor:
    """Train a predictor. Each post's features use counts from the other folds only.

    Otherwise the right form would always be one that was counted, and the rankers would
    learn nothing of new words.
    """
    reranker = None if masked_lm is None else MaskedLMReranker(masked_lm)
    if reranker is not None:
        reranker.scorer.load()
    lexicon = get_lexicon(langs)
    # Copies of a post share a fold.
    folds = {x: i % _FOLDS for i, x in enumerate(dict.fromkeys(map(_key, posts)))}
    pairs = [x for p in posts for x in zip(p.words, p.forms or p.words, strict=True)]
    recased = sum(a != b and lexicon.lower(a) == lexicon.lower(b) for a, b in pairs)
    spellings, casings = (
        TrainingSet(),
        TrainingSet() if recased >= MIN_CHANGES else None,
    )
    described = []
    for fold in range(_FOLDS):
        if held_out := [post for post in posts if folds[_key(post)] == fold]:
            others = (post for post in posts if folds[_key(post)] != fold)
            known = Resources(lexicon, Counts.from_posts(others, lexicon))
            finder = CandidateFinder(known, generators, FORMAT_VERSION)
            contexts = collect(held_out, finder, spellings, casings)
            described.append(Fold(finder, held_out, contexts))
    if spellings.changes < MIN_CHANGES:
        raise ValueError(
            f"There is too little to learn from: {spellings.changes} word(s) have a "
            f"standard form that differs and can be found, and {MIN_CHANGES} are needed. "
            "Check the language, or use lexnorm untrained."
        )
    if reranker is not None:
        reranker.fit(spellings.choices, spellings.cross_validate(), spellings.answers)
    return FormPredictor(
        langs,
        generators,
        Counts.from_posts(posts, lexicon),
        spellings.fit(),
        casings.fit(**CASING_SETTINGS) if casings and casings.changes else None,
        reranker,
        generation=train_generation and train_generation(described, spellings),
    )


def collect_untrained(posts: Iterable[Post], langs: tuple[str, ...]) -> TrainingSet:
    """Collect training data for the cross-lingual ranker, which uses no training counts."""
    examples, known = TrainingSet(), Resources(get_lexicon(langs), Counts({}, {}, {}))
    collect(posts, CandidateFinder(known, FIRST_GENERATORS, 1), examples, None)
    return examples


def collect(
    posts: Iterable[Post],
    finder: CandidateFinder,
    spellings: TrainingSet,
    casings: TrainingSet | None,
) -> list[Context]:
    """Add the posts' words to the training sets, and return the posts' contexts."""
    contexts = []
    for post in posts:
        contexts.append(context := Context(post.words, finder.known))
        choices = {choice.start: choice for choice in finder.spellings(context)}
        for start, end, form in units(post):
            spelling = finder.known.lexicon.lower(form)
            if start in choices:
                spellings.add(choices[start], spelling, end - start)
            if casings and (x := finder.casings(context, start, end - start, spelling)):
                casings.add(x, form, end - start)
    return contexts


def _key(post: Post) -> tuple[str, ...]:
    return tuple(post.words)
