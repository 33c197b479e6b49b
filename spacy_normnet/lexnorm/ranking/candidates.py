"""Run the candidate generators over a post, and compute the candidates' features."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ..data.counts import ADDRESS
from ..data.spelling import shorten
from ..generators.built_in import Resources, get_generators
from .capitals import Casing, copy_case
from .contrasts import describe_contrasts
from .features import Context, describe_forms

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
    """Finds candidates, with the features that rankers of this format version read."""

    def __init__(
        self, known: Resources, generators: Sequence[str], version: int
    ) -> None:
        self.known, self._version = known, version
        self._generators = get_generators(generators)
        self._casing = Casing(known, version)
        self._propose = lru_cache(_CACHED_WORDS)(self._propose_uncached)

    def changeable(self, context: Context, fixed: Collection[int] = ()) -> list[int]:
        """List the places of the words that may change."""
        return [
            i
            for i, word in enumerate(context.lower)
            if not (i in fixed or word == ADDRESS or " " in word or _is_long(word))
        ]

    def spellings(
        self,
        context: Context,
        fixed: Collection[int] = (),
        more: Mapping[int, Iterable[str]] | None = None,
    ) -> Iterator[Choice]:
        """Yield the spelling candidates of each word that has any, except at `fixed` places.

        more (Mapping | None): Keep to the words at these places, and add these forms.
        """
        lower = [ADDRESS if i in fixed else x for i, x in enumerate(context.lower)]
        for start in self.changeable(context, fixed) if more is None else more:
            word = lower[start]
            forms, rows = self._propose(
                word, () if more is None else tuple(more[start])
            )
            sizes = [1] * len(forms)
            for size, words in self._runs(lower, start):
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
                if self._version > 1:
                    parts.append(describe_contrasts(context, start, forms, sizes))
                yield Choice(context, start, forms, sizes, np.concatenate(parts, 1))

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
        ranks: dict[str, list[float]] = {}
        for column, name in enumerate(self._generators):
            for rank, form in enumerate(
                dict.fromkeys(filter(None, found.get(name, ())))
            ):
                blank = [math.nan] * len(self._generators)
                ranks.setdefault(form, blank)[column] = rank
        for form in more:
            ranks.setdefault(form, [math.nan] * len(self._generators))
        return list(ranks), np.array(
            describe_forms(word, ranks, self.known), np.float32
        )


def _is_long(word: str) -> bool:
    return len(word) > _LONGEST_WORD and (
        len(word) > 5 * _LONGEST_WORD or len(shorten(word)) > _LONGEST_WORD
    )
