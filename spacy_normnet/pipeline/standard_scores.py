"""ERR, precision and recall as a spaCy scorer, and docs with gold standard forms."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry
from spacy.vocab import Vocab

from ..formats.norm import Post
from ..lexnorm.metrics import tally
from ..standard import to_edits
from .standard_forms import read_standard, store_standard


@registry.scorers("spacy-normnet.LexNormScorer.v1")
def make_lexnorm_scorer() -> Callable[..., dict[str, Any]]:
    return score_standard_forms


def score_standard_forms(examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
    """Words are the gold doc's tokens. A score is None where it is not defined."""
    result = tally(row for example in examples for row in _compare(example))
    return {
        "lexnorm_err": result.err,
        "lexnorm_p": result.precision,
        "lexnorm_r": result.recall,
    }


def make_post(vocab: Vocab, post: Post) -> Doc:
    """A doc with one token for each word, and the post's standard forms if it has any."""
    doc = Doc(
        vocab, post.words, [i < len(post.words) for i in range(1, len(post.words) + 1)]
    )
    if post.forms is not None:
        places = [(token.idx, token.idx + len(token)) for token in doc]
        store_standard(doc, to_edits(places, post.forms, doc.text))
    return doc


def _compare(example: Example) -> Iterator[tuple[str, str, str]]:
    gold, predicted = read_standard(example.reference), read_standard(example.predicted)
    if gold is None or predicted is None:
        return
    if example.reference.text != example.predicted.text:
        raise ValueError(
            f"To score standard forms, the predicted doc needs the gold doc's text, "
            f"{example.reference.text!r:.40}. Leave out gold_preproc."
        )
    for token in example.reference:
        place = (token.idx, token.idx + len(token))
        yield token.text, gold.form(*place), predicted.form(*place)
