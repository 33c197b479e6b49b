"""Synthetic noise: misspell clean words as the training data's writers did."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from random import Random

from ...formats.multilexnorm import Post
from ..data.counts import Counts
from ..data.edit_model import EditModel
from ..data.spelling import is_address

# A form that was counted this often is misspelt only in the ways that were seen.
_ENOUGH = 5


class Noise:
    def __init__(self, counts: Counts, rng: Random) -> None:
        self._rng = rng
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for word, forms in counts.forms.items():
            for form, count in forms.items() if " " not in word else ():
                self._spellings[form][word] = count
        self._edits = EditModel(
            [(form, word) for form, words in self._spellings.items() for word in words]
        )

    def __call__(self, words: Iterable[str]) -> Post:
        """Make an annotated post of clean words in lower case."""
        forms = list(words)
        return Post(list(map(self._misspell, forms)), forms)

    def _misspell(self, form: str) -> str:
        seen = self._spellings.get(form, Counter())
        if self._rng.random() < seen.total() / _ENOUGH:
            return self._rng.choices(list(seen), list(seen.values()))[0]
        if is_address(form) or not any(map(str.isalpha, form)):
            return form
        return self._edits.sample(form, self._rng).replace(" ", "") or form
