import re

from spacy_normnet.models.scoring.masked_lm import MaskedLMScorer
from spacy_normnet.models.scoring.passages import Passage
from spacy_normnet.models.scoring.windows import PassageTokenizer

from ..tiny import TEXTS


def passage(text, *phrases, **more):
    """A passage whose phrases are found by their text, ignoring case."""
    ranges = [
        [m.span() for m in re.finditer(re.escape(p), text, re.I)] for p in phrases
    ]
    return Passage(text, ranges, **more)


PASSAGES = [
    passage(TEXTS[0], "Great food", "Changsha", "we"),
    passage(TEXTS[1], "The coffee", "the service"),
    passage(TEXTS[2], "the kiln"),
    passage(TEXTS[3], "the soup", "a sandwich", "New York"),
    passage(TEXTS[4], "Maria", "Tom", "a long letter", "the old house", "Paris"),
    passage(TEXTS[6]),
    passage("Tom", "Tom"),
]


def flat(scores):
    return [score for group in scores for score in group]


def scorer(name, **options):
    return MaskedLMScorer(name, **{"device": "cpu", **options})


def variants_of(checkpoint, passages=PASSAGES):
    pieces = PassageTokenizer(checkpoint.tokenizer, 128)
    return flat(flat(pieces.phrases(passages)))
