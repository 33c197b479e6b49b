"""Run the candidate generators over a post, and compute the candidates' features."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from .casing import Casing, copy_case
from .counts import ADDRESS
from .features import Context, describe_forms
from .generators import Resources, get_generators
from .spelling import shorten

_LONGEST_WORD = 40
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
    def __init__(self, known: Resources, generators: Sequence[str]) -> None:
        self.known = known
        self._generators = get_generators(generators)
        self._casing = Casing(known)
        self._propose = lru_cache(_CACHED_WORDS)(self._propose_uncached)

    def spellings(
        self, context: Context, fixed: Collection[int] = ()
    ) -> Iterator[Choice]:
        """Yield the spelling candidates of each word that has any, except at `fixed` places."""
        lower = [ADDRESS if i in fixed else x for i, x in enumerate(context.lower)]
        for start, word in enumerate(lower):
            is_long = len(word) > _LONGEST_WORD and (
                len(word) > 5 * _LONGEST_WORD or len(shorten(word)) > _LONGEST_WORD
            )
            if word == ADDRESS or " " in word or is_long:
                continue
            forms, rows = self._propose(word)
            sizes = [1] * len(forms)
            for size, words in self._runs(lower, start):
                if merged := list(self._generators["merges"](words, self.known)):
                    if rows is None:
                        rows = self._describe(word, {"original": forms})[1]
                    more, more_rows = self._describe(words, {"merges": merged})
                    forms, rows = forms + more, np.vstack([rows, more_rows])
                    sizes += [size] * len(more)
            if rows is not None:
                around = [
                    context.describe(start, start + size, form)
                    for form, size in zip(forms, sizes, strict=True)
                ]
                rows = np.concatenate([rows, np.array(around, np.float32)], 1)
                yield Choice(context, start, forms, sizes, rows)

    def copy_case(self, context: Context, start: int, size: int, spelling: str) -> str:
        word = "".join(context.words[start : start + size])
        lower = "".join(context.lower[start : start + size])
        near = context.words[max(0, start - 1) : start + 2]
        shouts = any(len(x) > 1 and x.isupper() for x in near)
        return copy_case(word, spelling, lower, shouts=shouts)

    def casings(
        self, context: Context, start: int, size: int, spelling: str
    ) -> Choice | None:
        if "case" not in self._generators or context.lower[start] == ADDRESS:
            return None
        copied = self.copy_case(context, start, size, spelling)
        varied = self._generators["case"](spelling, self.known)
        forms = self._casing.options(copied, spelling, varied)
        if len(forms) < 2 or not spelling[0].isalpha():
            return None
        rows = self._casing.describe(context, start, start + size, spelling, forms)
        return Choice(
            context, start, forms, [size] * len(forms), np.array(rows, np.float32)
        )

    def _runs(self, lower: Sequence[str], start: int) -> Iterator[tuple[int, str]]:
        """Yield the word joined with the next one, and with more while those are short."""
        if "merges" not in self._generators:
            return
        for end in range(start + 1, min(start + _MOST_MERGED, len(lower))):
            if lower[end] == ADDRESS or len(lower[end]) > _LONGEST_WORD:
                break
            yield end + 1 - start, " ".join(lower[start : end + 1])
            if len(lower[end]) > 2:
                break

    def _propose_uncached(self, word: str) -> tuple[list[str], np.ndarray | None]:
        """Generate a word's candidates and features. Most have only themselves, and no features."""
        found = {
            name: list(islice(generate(word, self.known), _MOST_FROM_ONE_GENERATOR))
            for name, generate in self._generators.items()
            if name not in ("merges", "case")
        }
        if all(form == word for forms in found.values() for form in forms):
            return [word], None
        return self._describe(word, found)

    def _describe(
        self, word: str, found: dict[str, list[str]]
    ) -> tuple[list[str], np.ndarray]:
        ranks: dict[str, list[float]] = {}
        for column, name in enumerate(self._generators):
            for rank, form in enumerate(
                dict.fromkeys(filter(None, found.get(name, ())))
            ):
                blank = [math.nan] * len(self._generators)
                ranks.setdefault(form, blank)[column] = rank
        return list(ranks), np.array(
            describe_forms(word, ranks, self.known), np.float32
        )
