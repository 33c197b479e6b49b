"""Make and train a pipeline that has only `lexnorm`, and run one on posts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from typing import Any

from spacy.language import Language

from ..formats.multilexnorm import Post
from ..pipeline.loading import make_blank
from .data.word_lists import split_languages
from .evaluation import make_post


def make_pipeline(lang: str, **config: Any) -> Language:
    """Add `lexnorm` to a blank pipeline of the first language, or else of "xx"."""
    nlp = make_blank(split_languages(lang)[0])
    nlp.add_pipe("lexnorm", config={"lang": lang, **config})
    return nlp


def train_pipeline(posts: Iterable[Post], lang: str, **options: Any) -> Language:
    """Train a blank pipeline's `lexnorm`. The options are those of `LexNorm.train`."""
    nlp = make_pipeline(lang)
    lexnorm: Any = nlp.get_pipe("lexnorm")
    lexnorm.train((zip(x.words, x.forms or (), strict=True) for x in posts), **options)
    return nlp


def apply_to_posts(
    nlp: Language, posts: Iterable[Post], disable: Sequence[str] = ()
) -> Iterator[Post]:
    """Predict the standard forms of posts, keeping each word as one token."""
    posts, ahead = tee(posts)
    docs = (make_post(nlp.vocab, post._replace(forms=None)) for post in ahead)
    for post, doc in zip(posts, nlp.pipe(docs, disable=disable), strict=True):
        yield post._replace(forms=[token._.standard_form for token in doc])
