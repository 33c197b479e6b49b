"""The list of English slang and misspellings, which stands in for training data."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from .counts import Counts
from .lexicon import get_lexicon
from .resources import Resources
from .word_lists import read_english_spellings

_FILE = Path(__file__).with_name("english_slang.txt")
# A word that was counted this often is spared the costly generators.
_COUNT = 4
_COMMON_WORDS = 8000


def read_entries() -> Iterator[tuple[str, str, bool]]:
    """Yield each listed spelling, its standard form, and whether it is a word itself."""
    for line in _FILE.read_text(encoding="utf-8").splitlines():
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
