"""What a generator may know of words: the lexicon, and the training counts."""

from typing import NamedTuple

from .counts import Counts
from .lexicon import Lexicon


class Resources(NamedTuple):
    """The lexicon and training counts that a generator may use. Only `zipf` is public."""

    lexicon: Lexicon
    counts: Counts

    def zipf(self, word: str) -> float:
        """Get a word's Zipf frequency, the log of its uses per billion words; 0 if unknown."""
        return self.lexicon.zipf(word)

    def judge(self, form: str) -> float:
        """Estimate the log-probability of a form, known or not."""
        if zipf := self.lexicon.frequencies.get(form):
            return zipf - 9
        if " " in form:
            return sum(map(self.judge, form.split(" ")))
        if form in self.counts.uses:
            return -6.5
        return -4 + 0.55 * self.lexicon.letters.score(form)

    def judge_listed(self, form: str) -> float:
        """Estimate like `judge`, but faster: unknown words all get one low score."""
        is_known = form in self.lexicon.frequencies or form in self.counts.uses
        return self.judge(form) if is_known or " " in form else -10.0

    def is_settled(self, word: str) -> bool:
        """Check for a word without letters, or one that training showed often enough."""
        forms = self.counts.forms.get(word)
        return not any(map(str.isalpha, word)) or bool(forms and forms.total() >= 4)

    def is_suspect(self, word: str) -> bool:
        """Check whether a word is rare enough to be worth the costly generators."""
        if self.is_settled(word):
            return False
        zipf = self.lexicon.zipf(word)
        return zipf < (2.5 if self.lexicon.is_standard(word) else 4.3)
