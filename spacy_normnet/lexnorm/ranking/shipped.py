"""The predictors that need no training: one for English, and one for any language."""

import gzip
from functools import cache
from pathlib import Path

from ..data.counts import Counts
from ..generators.built_in import FIRST_GENERATORS
from .english import ENGLISH_GENERATORS, EnglishPredictor, load_english
from .predictor import FormPredictor
from .ranker import Ranker

CROSS_LINGUAL_FILE = Path(__file__).with_name("cross_lingual.txt.gz")
ENGLISH_FILE = Path(__file__).with_name("english.txt.gz")
# It has not seen the language, so it changes a word only at odds of four to one.
_CROSS_LINGUAL_BOLDNESS = 0.2


def make_untrained(langs: tuple[str, ...], version: int) -> FormPredictor:
    """Build the predictor that an untrained component of this format version has."""
    if langs != ("en",) or version == 1:
        return make_cross_lingual(langs)
    counts = load_english().counts
    return EnglishPredictor(langs, ENGLISH_GENERATORS, counts, _read(ENGLISH_FILE))


def make_cross_lingual(
    langs: tuple[str, ...], ranker: Ranker | None = None
) -> FormPredictor:
    """Build a predictor without counts on the given ranker, or else the shipped one."""
    spelling = ranker or _read(CROSS_LINGUAL_FILE)
    predictor = FormPredictor(
        langs, FIRST_GENERATORS, Counts({}, {}, {}), spelling, version=1
    )
    predictor.boldness = _CROSS_LINGUAL_BOLDNESS
    return predictor


@cache
def _read(file: Path) -> Ranker:
    return Ranker(gzip.decompress(file.read_bytes()).decode())
