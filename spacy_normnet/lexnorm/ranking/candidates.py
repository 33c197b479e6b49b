"""Run the candidate generators over a post, and compute the candidates' features."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ..data.resources import Resources
from ..data.spelling import LONGEST_WORD
from ..generators.built_in import get_generators
from .capitals import Capitalizer, copy_case_at
from .contrasts import describe_contrasts
from .features import Context, describe_forms

_MOST_MERGED = 8
_MOST_FROM_ONE_GENERATOR = 10
_CACHED_WORDS = 30_000


class Choice(NamedTuple):
    """The candidates for the word at `start`. The first leaves it as it is.

    sizes (list[int]): How many words each replaces.
    rows (ndarray): [candidates, features]
    """

    context: Context
    start: int
    forms: list[str]
    sizes: list[int]
    rows: np.ndarray


class CandidateFinder:
    """Finds candidates, with all their features or only the basic ones."""

    def __init__(
        self, known: Resources, generators: Sequence[str], is_basic: bool = False
    ) -> None:
        self.known, self._is_basic = known, is_basic
        self._generators = get_generators(generators)
        self._capitalizer = Capitalizer(known, is_basic)
        self._propose = lru_cache(_CACHED_WORDS)(self._propose_uncached)

    def spellings(
        self, context: Context, more: Mapping[int, Iterable[str]] | None = None
    ) -> Iterator[Choice]:
        """Yield the spelling candidates of each word that may change and has any.

        more (Mapping | None): Keep to the words at these places, and add these forms.
        """
        for start in context.changeable if more is None else more:
            word = context.lower[start]
            forms, rows = self._propose(word, tuple(more[start]) if more else ())
            sizes = [1] * len(forms)
            for size, words in self._runs(context, start):
                if merged := list(self._generators["merges"](words, self.known)):
                    if rows is None:
                        rows = self._describe(word, {"original": forms})[1]
                    joined, joined_rows = self._describe(words, {"merges": merged})
                    forms, rows = forms + joined, np.vstack([rows, joined_rows])
                    sizes += [size] * len(joined)
            if rows is not None:
                around = [
                    context.describe(start, start + size, form)
                    for form, size in zip(forms, sizes, strict=True)
                ]
                parts = [rows, np.array(around, np.float32)]
                if not self._is_basic:
                    parts.append(describe_contrasts(context, start, forms, sizes))
                yield Choice(context, start, forms, sizes, np.concatenate(parts, 1))

    def casings(
        self, context: Context, start: int, size: int, spelling: str
    ) -> Choice | None:
        if "case" not in self._generators or start in context.fixed:
            return None
        copied = copy_case_at(context, start, size, spelling)
        varied = self._generators["case"](spelling, self.known)
        forms = self._capitalizer.options(copied, spelling, varied)
        if len(forms) < 2 or not spelling[0].isalpha():
            return None
        rows = self._capitalizer.describe(context, start, start + size, spelling, forms)
        return Choice(context, start, forms, [size] * len(forms), rows)

    def _runs(self, context: Context, start: int) -> Iterator[tuple[int, str]]:
        """Yield the word joined with the next one, and with more while those are short."""
        if "merges" not in self._generators:
            return
        lower = context.lower
        for end in range(start + 1, min(start + _MOST_MERGED, len(lower))):
            if end in context.fixed or len(lower[end]) > LONGEST_WORD:
                break
            yield end + 1 - start, " ".join(lower[start : end + 1])
            if len(lower[end]) > 2:
                break

    def _propose_uncached(
        self, word: str, more: tuple[str, ...]
    ) -> tuple[list[str], np.ndarray | None]:
        """Generate a word's candidates and features. Most have only themselves, and no features."""
        found = {
            name: list(islice(generate(word, self.known), _MOST_FROM_ONE_GENERATOR))
            for name, generate in self._generators.items()
            if name not in ("merges", "case")
        }
        if all(form == word for form in chain(*found.values(), more)):
            return [word], None
        return self._describe(word, found, more)

    def _describe(
        self, word: str, found: dict[str, list[str]], more: Iterable[str] = ()
    ) -> tuple[list[str], np.ndarray]:
        """Describe the forms, each with its place in each generator's list."""
        ranks: dict[str, list[float]] = {}
        blank = [math.nan] * len(self._generators)
        for column, name in enumerate(self._generators):
            forms = dict.fromkeys(filter(None, found.get(name, ())))
            for rank, form in enumerate(forms):
                ranks.setdefault(form, blank.copy())[column] = rank
        for form in more:
            ranks.setdefault(form, blank)
        rows = describe_forms(word, ranks, self.known)
        return list(ranks), np.array(rows, np.float32)
