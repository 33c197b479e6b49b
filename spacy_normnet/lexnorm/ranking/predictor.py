"""Choosing each word's standard form."""

from collections.abc import Collection, Sequence
from functools import cached_property, partial
from string import punctuation
from typing import Any, NamedTuple

from .. import FORMAT_VERSION
from ..data.counts import Counts
from ..data.lexicon import get_lexicon
from ..generators.built_in import Resources
from ..seq2seq.second_round import Generation, add_generated, find_doubtful
from .candidates import CandidateFinder, Choice
from .features import Context
from .masked_lm import MaskedLMReranker
from .ranker import Ranker

# Less confident candidates are not offered.
_FLOOR = 0.005
# What looks like a name is changed only at these odds, if training showed no names.
_NAME_BOLDNESS = 0.03


class Candidate(NamedTuple):
    """A possible standard form, its confidence, and how many words it replaces."""

    form: str
    confidence: float
    size: int = 1


class Prediction(NamedTuple):
    """The chosen standard form of one word.

    size (int): How many words the form replaces; 0 if merged into an earlier one.
    candidates (list[Candidate]): Best first. Empty if there was no choice.
    """

    form: str
    size: int
    candidates: list[Candidate]


# For each post, the candidates of the words that have a choice. A word's own is first.
Options = list[dict[int, list[Candidate]]]


class FormPredictor:
    """Ranks spellings, then capitalizations. Without `casing`, the word's case is copied."""

    boldness = 0.5

    def __init__(
        self,
        langs: tuple[str, ...],
        generators: Sequence[str],
        counts: Counts,
        spelling: Ranker,
        casing: Ranker | None = None,
        reranker: MaskedLMReranker | None = None,
        version: int = FORMAT_VERSION,
        generation: Generation | None = None,
    ) -> None:
        self.langs, self.generators = langs, tuple(generators)
        self.counts, self.spelling, self.casing = counts, spelling, casing
        self.reranker, self.version, self.generation = reranker, version, generation

    @cached_property
    def _finder(self) -> CandidateFinder:
        return CandidateFinder(self._resources(), self.generators, self.version)

    def _resources(self) -> Resources:
        return Resources(get_lexicon(self.langs), self.counts)

    @cached_property
    def _is_uncased(self) -> bool:
        """Whether the training text had no capitals."""
        forms = [form for _, form in self.counts.cases]
        return bool(forms) and all(form == form.lower() for form in forms)

    def __getstate__(self) -> dict[str, Any]:
        return {key: x for key, x in vars(self).items() if key != "_finder"}

    def __call__(
        self,
        posts: Sequence[Sequence[str]],
        boldness: float | None = None,
        fixed: Sequence[Collection[int]] | None = None,
        only_generated: bool = False,
    ) -> list[list[Prediction]]:
        """Predict the standard form of each word of each post.

        boldness (float | None): A change is made if its odds against the word itself beat
            (1 - boldness) / boldness. None is the predictor's own.
        fixed (Sequence[Collection[int]] | None): For each post, the words that stay.
        only_generated (bool): Take the spellings from the generator, without a ranker.
        """
        boldness = self.boldness if boldness is None else boldness
        fixed = fixed or [()] * len(posts)
        contexts = [Context(words, self._finder.known) for words in posts]
        find = self._generate_spellings if only_generated else self._rank_spellings
        options = find(contexts, fixed)
        picks = [
            _pick(context, found, boldness, self._is_uncased)
            for context, found in zip(contexts, options, strict=True)
        ]
        casings = self._rank_casings(contexts, picks, fixed)
        return [
            self._predictions(*parts, boldness)
            for parts in zip(contexts, options, picks, casings, strict=True)
        ]

    def _rank_spellings(
        self, contexts: Sequence[Context], fixed: Sequence[Collection[int]]
    ) -> Options:
        finder = self._finder
        choices = list(map(list, map(finder.spellings, contexts, fixed)))
        if self.generation is None:
            return _rank(self.spelling, choices, self.reranker)
        options = _rank(self.spelling, choices)
        kept = ({i: x[0].confidence for i, x in some.items()} for some in options)
        doubtful = list(map(partial(find_doubtful, finder), contexts, kept, fixed))
        generated = self.generation.generator([x.lower for x in contexts], doubtful)
        choices = list(map(partial(add_generated, finder), contexts, generated, fixed))
        revised = _rank(self.generation.ranker, choices, self.reranker)
        return [first | second for first, second in zip(options, revised, strict=True)]

    def _generate_spellings(
        self, contexts: Sequence[Context], fixed: Sequence[Collection[int]]
    ) -> Options:
        assert self.generation is not None
        posts = [context.lower for context in contexts]
        asked = [
            {
                i
                for i in self._finder.changeable(x, kept)
                if x.lower[i].strip(punctuation)
            }
            for x, kept in zip(contexts, fixed, strict=True)
        ]
        return [
            {
                i: [Candidate(*x) for x in ({words[i]: 0.0} | forms).items()]
                for i, forms in generated.items()
            }
            for words, generated in zip(
                posts, self.generation.generator(posts, asked), strict=True
            )
        ]

    def _rank_casings(
        self,
        contexts: Sequence[Context],
        picks: Sequence[dict[int, Candidate]],
        fixed: Sequence[Collection[int]],
    ) -> Options:
        if self.casing is None:
            return [{} for _ in contexts]
        choices = [
            [
                self._finder.casings(context, start, pick.size, pick.form)
                for start, pick in picked.items()
                if start not in kept
            ]
            for context, picked, kept in zip(contexts, picks, fixed, strict=True)
        ]
        return _rank(self.casing, [list(filter(None, some)) for some in choices])

    def _predictions(
        self,
        context: Context,
        options: dict[int, list[Candidate]],
        picks: dict[int, Candidate],
        casings: dict[int, list[Candidate]],
        boldness: float,
    ) -> list[Prediction]:
        predictions = [Prediction("", 0, []) for _ in context.words]
        for start, pick in picks.items():
            word = context.words[start]
            if start not in options and start not in casings:
                predictions[start] = Prediction(word, 1, [])
                continue
            offered = []
            form = word
            for option in options.get(start, [pick]):
                if option is pick and start in casings:
                    form = _choose(casings[start], boldness).form
                    offered += [
                        x._replace(confidence=x.confidence * pick.confidence)
                        for x in casings[start]
                    ]
                elif option is pick or option.confidence >= _FLOOR:
                    cased = self._finder.copy_case(
                        context, start, option.size, option.form
                    )
                    form = cased if option is pick else form
                    offered.append(option._replace(form=cased))
            offered = [x for x in offered if x.confidence >= _FLOOR or x.form == form]
            predictions[start] = Prediction(
                form, pick.size, sorted(offered, key=lambda x: -x.confidence)
            )
        return predictions


def _rank(
    ranker: Ranker,
    choices: Sequence[Sequence[Choice]],
    reranker: MaskedLMReranker | None = None,
) -> Options:
    flat = [choice for some in choices for choice in some]
    confidences = ranker([choice.rows for choice in flat])
    if reranker is not None:
        reranker.revise(flat, confidences)
    shares = iter(confidences)
    return [
        {x.start: list(map(Candidate, x.forms, next(shares), x.sizes)) for x in some}
        for some in choices
    ]


def _pick(
    context: Context,
    options: dict[int, list[Candidate]],
    boldness: float,
    spares_names: bool,
) -> dict[int, Candidate]:
    """Choose each word's candidate from left to right, skipping words taken by a merge."""
    picks, start = {}, 0
    while start < len(context.words):
        own = [Candidate(context.lower[start], 1.0)]
        is_spared = spares_names and context.looks_like_name(start)
        limit = min(boldness, _NAME_BOLDNESS) if is_spared else boldness
        picks[start] = _choose(options.get(start, own), limit)
        start += picks[start].size
    return picks


def _choose(candidates: Sequence[Candidate], boldness: float) -> Candidate:
    own, *others = candidates
    best = max(others, key=lambda x: x.confidence, default=own)
    return best if boldness * best.confidence > (1 - boldness) * own.confidence else own
