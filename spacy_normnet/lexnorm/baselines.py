"""MultiLexNorm's two baselines."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ..formats.norm import Post


def leave_as_is(posts: Iterable[Post]) -> list[Post]:
    return [post._replace(forms=post.words) for post in posts]


def replace_most_frequent(
    training: Iterable[Post], posts: Iterable[Post]
) -> list[Post]:
    """MFR. Of forms that are equally frequent, the first seen is taken."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for post in training:
        for word, form in zip(post.words, post.forms or post.words, strict=True):
            counts[word][form] += 1
    usual = {word: forms.most_common(1)[0][0] for word, forms in counts.items()}
    return [
        post._replace(forms=[usual.get(x, x) for x in post.words]) for post in posts
    ]
