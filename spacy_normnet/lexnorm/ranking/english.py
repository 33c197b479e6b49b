"""The untrained English predictor: a list of slang, and what must stay."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from ..data.counts import Counts
from ..data.lexicon import get_lexicon
from ..data.spelling import longest_run, squeeze
from ..data.word_lists import read_english_spellings
from ..generators.built_in import Resources
from .features import Context, shape
from .predictor import Candidate, FormPredictor, Options

SLANG_FILE = Path(__file__).parents[1] / "data/english_slang.txt"
ENGLISH_GENERATORS = (
    "seen",
    "norms",
    "repeats",
    "diacritics",
    "edits",
    "neighbours",
    "completions",
    "splits",
    "english_sounds",
)
# A word that was counted this often is spared the costly generators.
_COUNT = 4
_COMMON_WORDS = 8000
# "-a" to "-er" and its like must not make a slur of what was typed.
_SLUR = re.compile(r"\b(nigg|fagg|retard|trann[iy]|kike|spic\b|chink)")
# A capitalized word that opens a sentence may be a name, and is changed only at these odds.
_OPENING_ODDS = 30
# "soooo" is so frequent that the ranker half takes it for a word.
_STRETCH_ODDS = 3


class EnglishPredictor(FormPredictor):
    """Ranks as a trained predictor does, but leaves dictionary words and names alone."""

    def _resources(self) -> Resources:
        return load_english()

    def _rank_spellings(
        self, contexts: Sequence[Context], fixed: Sequence[Collection[int]]
    ) -> Options:
        kept = [{*x, *find_standard(y)} for x, y in zip(fixed, contexts, strict=True)]
        options = super()._rank_spellings(contexts, kept)
        return [
            {
                i: [
                    _doubt_stretched(context, own, others),
                    *(x for x in others if _allows(context, i, own, x)),
                ]
                for i, (own, *others) in found.items()
            }
            for context, found in zip(contexts, options, strict=True)
        ]


def find_standard(context: Context) -> list[int]:
    """Find the dictionary words that are not also listed as slang."""
    lexicon, counts = context.known
    return [
        i
        for i, word in enumerate(context.lower)
        if (
            counts.forms[word].keys() == {word}
            if word in counts.forms
            else lexicon.is_standard(word)
        )
    ]


def _allows(context: Context, i: int, own: Candidate, other: Candidate) -> bool:
    """Check that a candidate is no slur, and respells nothing that may be a name."""
    word, form = own.form, other.form
    if _SLUR.search(form):
        return False
    if _is_stretched(word, form) or shape(context.words[i]) < 2:
        return True
    is_likely = other.confidence > _OPENING_ODDS * own.confidence
    if form in context.known.counts.forms.get(word, ()):
        return is_likely or not context.looks_like_name(i)
    is_shouted = context.words[i].isupper() and not context.looks_like_name(i)
    return is_shouted or (is_likely and not context.looks_like_name(i))


def _doubt_stretched(
    context: Context, own: Candidate, others: list[Candidate]
) -> Candidate:
    """Lower the confidence in a word whose best rival is the word that it stretches."""
    best = max(others, key=lambda x: x.confidence, default=own).form
    is_word = len(best) > 1 and context.known.lexicon.is_standard(best)
    if is_word and _is_stretched(own.form, best):
        return own._replace(confidence=own.confidence / _STRETCH_ODDS)
    return own


def _is_stretched(word: str, form: str) -> bool:
    return longest_run(word) > 2 and squeeze(word) == squeeze(form)


def read_entries() -> Iterator[tuple[str, str, bool]]:
    """Yield each listed spelling, its standard form, and whether it is a word itself."""
    for line in SLANG_FILE.read_text(encoding="utf-8").splitlines():
        form, _, words = line.rpartition(" = ")
        for word in () if line.startswith("#") else words.split():
            yield word.rstrip("?"), form or word, word.endswith("?")


@cache
def load_english() -> Resources:
    """Read the list as if it were training data, beside common words that stay."""
    lexicon = get_lexicon(("en",)).with_dictionary(read_english_spellings())
    pairs: dict[tuple[str, str], int] = {}
    for word, form, is_word in read_entries():
        pairs[word, form] = _COUNT
        if is_word:
            pairs[word, word] = _COUNT
    listed = {word for word, _ in pairs}
    for word in islice(lexicon.frequencies, _COMMON_WORDS):
        if word not in listed and lexicon.is_standard(word):
            pairs[word, word] = _COUNT
    return Resources(lexicon, Counts(pairs, {}, {}))
