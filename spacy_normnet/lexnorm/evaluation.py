"""MultiLexNorm's metrics and baseline, for spaCy's examples and for posts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry
from spacy.vocab import Vocab

from ..formats.multilexnorm import Post
from ..pipeline.standard_forms import read_standard, store_standard
from ..text.edits import to_edits


class ErrorCounts(NamedTuple):
    """Counts of right and wrong changes, from which the metrics follow.

    mended (int): Words that needed a change, and got the right one.
    spoiled (int): Words that needed none, and got one.
    missed (int): Words that needed a change, and got none or a wrong one.
    """

    words: int
    mended: int
    spoiled: int
    missed: int

    @property
    def err(self) -> float | None:
        """The error reduction rate. None if no word needs a change."""
        return _ratio(self.mended - self.spoiled, self.mended + self.missed)

    @property
    def precision(self) -> float | None:
        return _ratio(self.mended, self.mended + self.spoiled)

    @property
    def recall(self) -> float | None:
        return _ratio(self.mended, self.mended + self.missed)


def count_errors(rows: Iterable[tuple[str, str, str]]) -> ErrorCounts:
    """Count the errors in rows of a word, its true form and its predicted form."""
    n = Counter((word != gold, predicted == gold) for word, gold, predicted in rows)
    return ErrorCounts(n.total(), n[True, True], n[False, False], n[True, False])


def compare(gold: Iterable[Post], predicted: Iterable[Post]) -> ErrorCounts:
    return count_errors(
        row
        for true, guessed in zip(gold, predicted, strict=True)
        for row in zip(true.words, true.forms or (), guessed.forms or (), strict=True)
    )


def replace_most_frequent(
    training: Iterable[Post], posts: Iterable[Post]
) -> list[Post]:
    """Give each word its most frequent form in training (MFR); ties go to the first seen."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for post in training:
        for word, form in zip(post.words, post.forms or post.words, strict=True):
            counts[word][form] += 1
    usual = {word: forms.most_common(1)[0][0] for word, forms in counts.items()}
    return [
        x._replace(forms=[usual.get(word, word) for word in x.words]) for x in posts
    ]


@registry.scorers("spacy-normnet.LexNormScorer.v1")
def make_lexnorm_scorer() -> Callable[..., dict[str, Any]]:
    return score_standard_forms


def score_standard_forms(examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
    """Compute ERR, precision and recall over the gold tokens; None where undefined."""
    x = count_errors(row for example in examples for row in _read_forms(example))
    return {"lexnorm_err": x.err, "lexnorm_p": x.precision, "lexnorm_r": x.recall}


def make_post(vocab: Vocab, post: Post) -> Doc:
    """Make a Doc with one token for each word of a post, and its standard forms if any."""
    size = len(post.words)
    doc = Doc(vocab, post.words, [i + 1 < size for i in range(size)])
    if post.forms is not None:
        places = [(token.idx, token.idx + len(token)) for token in doc]
        store_standard(doc, to_edits(places, post.forms, doc.text))
    return doc


def _read_forms(example: Example) -> Iterator[tuple[str, str, str]]:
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


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
