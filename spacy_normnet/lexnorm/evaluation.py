"""Evaluate standard forms: the spaCy scorer, gold Docs, and comparing two files."""

from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry
from spacy.vocab import Vocab

from ..formats.multilexnorm import Post, read_annotated
from ..pipeline.standard_forms import read_standard, store_standard
from ..text.edits import to_edits
from .error_counts import ErrorCounts, count_errors


@registry.scorers("spacy-normnet.LexNormScorer.v1")
def make_lexnorm_scorer() -> Callable[..., dict[str, Any]]:
    return score_standard_forms


def score_standard_forms(examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
    """Compute ERR, precision and recall over the gold tokens; None where undefined."""
    result = count_errors(row for example in examples for row in _compare(example))
    return {
        "lexnorm_err": result.err,
        "lexnorm_p": result.precision,
        "lexnorm_r": result.recall,
    }


def make_post(vocab: Vocab, post: Post) -> Doc:
    """Make a Doc with one token for each word of a post, and its standard forms if any."""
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


def compare(gold: Iterable[Post], predicted: Iterable[Post]) -> ErrorCounts:
    return count_errors(
        row
        for true, guessed in zip(gold, predicted, strict=True)
        for row in zip(true.words, true.forms or (), guessed.forms or (), strict=True)
    )


def read_aligned(
    gold: Path, predicted: Path, encoding: str | None
) -> tuple[list[Post], list[Post]]:
    """Read two files that must have the same words in the same posts."""
    first, second = (read_annotated(path, encoding) for path in (gold, predicted))
    for one, other in zip(first, second, strict=False):
        for i, words in enumerate(zip_longest(one.words, other.words)):
            if words[0] != words[1]:
                a, b = (
                    "the end of a post" if x is None else repr(x[:40]) for x in words
                )
                raise ValueError(
                    f"The files do not match: {gold}, line {one.line + i} has {a}, but "
                    f"{predicted}, line {other.line + i} has {b}. Their first columns "
                    "must be the same."
                )
    if len(first) != len(second):
        raise ValueError(
            f"The files do not match: {gold} has {len(first):,} posts, but {predicted} "
            f"has {len(second):,}."
        )
    return first, second
