"""A second round for doubtful words: generate more forms, and rank them with the others."""

import math
from collections.abc import Iterator, Sequence
from string import punctuation
from typing import NamedTuple

import numpy as np

from ..ranking.candidates import CandidateFinder, Choice
from ..ranking.features import Context
from ..ranking.masked_lm import MaskedLMReranker
from ..ranking.predictor import Candidate, Options, rank
from ..ranking.ranker import Ranker
from .generator import Generated, Seq2SeqGenerator

# How many features the generator adds.
COLUMNS = 3
# The generator is asked about a word that the first ranker keeps with less confidence.
_SURE = 0.9


class SecondRound(NamedTuple):
    """A generator, and the ranker that has learned how far to trust it."""

    generator: Seq2SeqGenerator
    ranker: Ranker

    def revise(
        self,
        finder: CandidateFinder,
        contexts: Sequence[Context],
        options: Options,
        reranker: MaskedLMReranker | None,
    ) -> Options:
        kept = [{i: x[0].confidence for i, x in some.items()} for some in options]
        choices = find_generated(self.generator, finder, contexts, kept)
        revised = rank(self.ranker, choices, reranker)
        return [first | second for first, second in zip(options, revised, strict=True)]

    def generate_alone(self, contexts: Sequence[Context]) -> Options:
        posts = [x.lower for x in contexts]
        asked = [
            [i for i in x.changeable if x.lower[i].strip(punctuation)] for x in contexts
        ]
        return [
            {
                i: [Candidate(*x) for x in ({words[i]: 0.0} | forms).items()]
                for i, forms in generated.items()
            }
            for words, generated in zip(
                posts, self.generator(posts, asked), strict=True
            )
        ]


def find_generated(
    generator: Seq2SeqGenerator,
    finder: CandidateFinder,
    contexts: Sequence[Context],
    kept: Sequence[dict[int, float]],
) -> list[list[Choice]]:
    """Generate forms for each post's doubtful words, and describe those words anew.

    kept (Sequence[dict]): The first ranker's confidence in each word as it is. It has not
        seen the words without candidates, of which the rare ones are doubtful.
    """
    doubtful = [
        {
            i
            for i in x.changeable
            if (sure[i] < _SURE if i in sure else x.known.is_suspect(x.lower[i]))
        }
        for x, sure in zip(contexts, kept, strict=True)
    ]
    generated = generator([x.lower for x in contexts], doubtful)
    return [list(_describe(finder, *x)) for x in zip(contexts, generated, strict=True)]


def _describe(
    finder: CandidateFinder, context: Context, generated: Generated
) -> Iterator[Choice]:
    for choice in finder.spellings(context, generated):
        forms = generated[choice.start]
        best = math.log10(max(forms.values(), default=0) + 1e-6)
        logs = (math.log10(forms.get(x, 0) + 1e-6) for x in choice.forms)
        columns = [[x, x - best, best] for x in logs]
        yield choice._replace(rows=np.hstack([choice.rows, columns], dtype=np.float32))
