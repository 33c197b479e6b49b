"""A second round for doubtful words: generate more forms, and rank them with the others."""

import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..ranking.candidates import CandidateFinder, Choice
from ..ranking.features import Context
from ..ranking.ranker import Ranker

if TYPE_CHECKING:
    from .generator import Seq2SeqGenerator

# The generator is asked about a word that the first ranker keeps with less confidence.
_SURE = 0.9
_COLUMNS = 3


class Generation(NamedTuple):
    """A generator, and the ranker that has learned how far to trust it."""

    generator: "Seq2SeqGenerator"
    ranker: Ranker


def find_doubtful(
    finder: CandidateFinder,
    context: Context,
    kept: dict[int, float],
    fixed: Collection[int] = (),
) -> set[int]:
    """Find the words that may need a change.

    kept (dict[int, float]): The first ranker's confidence in each word as it is. It has
        not seen the words without candidates, of which the rare ones are doubtful.
    """
    return {
        i
        for i in finder.changeable(context, fixed)
        if (kept[i] < _SURE if i in kept else finder.known.is_suspect(context.lower[i]))
    }


def add_generated(
    finder: CandidateFinder,
    context: Context,
    generated: dict[int, dict[str, float]],
    fixed: Collection[int] = (),
) -> list[Choice]:
    """Describe the words that have generated forms anew, with the generator's verdict."""
    choices = []
    for choice in finder.spellings(context, fixed, generated):
        forms = generated[choice.start]
        best = max(forms.values(), default=0.0)
        columns = [
            [_log(forms.get(x, 0.0)), _log(forms.get(x, 0.0)) - _log(best), _log(best)]
            for x in choice.forms
        ]
        rows = np.hstack([choice.rows, columns], dtype=np.float32)
        choices.append(choice._replace(rows=rows))
    return choices


def without_generated(choices: Sequence[Choice]) -> list[Choice]:
    """Give choices the generator's columns, with missing values."""
    blank = ((0, 0), (0, _COLUMNS))
    return [
        x._replace(rows=np.pad(x.rows, blank, constant_values=np.nan)) for x in choices
    ]


def _log(probability: float) -> float:
    return math.log10(probability + 1e-6)
