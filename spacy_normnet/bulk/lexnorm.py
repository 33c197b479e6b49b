"""Train a `lexnorm` pipeline on posts, and apply one to a .norm file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..formats.multilexnorm import Post, read_norm, write_norm
from ..formats.rows import progress
from ..formats.tables import Source
from ..system.files import open_output, refuse_overwriting
from .columns import LexNormSettings
from .corpus import Corpus

if TYPE_CHECKING:
    from spacy.language import Language

_MOST_CLEAN_TEXTS = 200_000


def train_pipeline(
    posts: Iterable[Post], lang: str, masked_lm: str | None, **options: Any
) -> "Language":
    """Train a blank pipeline's `lexnorm`. The options are those of `LexNorm.train`."""
    nlp = LexNormSettings(lang=lang).load_pipeline()
    lexnorm: Any = nlp.get_pipe("lexnorm")
    pairs = (zip(post.words, post.forms or (), strict=True) for post in posts)
    lexnorm.train(pairs, masked_lm=masked_lm, **options)
    return nlp


def read_clean_texts(path: Path, encoding: str | None) -> list[str]:
    """Read the texts to pretrain on: all, or a sample of a larger corpus."""
    corpus = Corpus(Source(path, "text", None, encoding))
    texts = [corpus.texts(row)[0] or "" for row in corpus.sample(_MOST_CLEAN_TEXTS)]
    if not any(map(str.strip, texts)):
        raise ValueError(f"'{path}' holds no text to pretrain on.")
    return texts


def apply_to_posts(
    nlp: "Language", posts: Iterable[Post], disable: Sequence[str] = ()
) -> Iterator[Post]:
    """Predict the standard forms of posts, keeping each word as one token."""
    from ..lexnorm.evaluation import make_post

    posts, ahead = tee(posts)
    docs = (make_post(nlp.vocab, post._replace(forms=None)) for post in ahead)
    for post, doc in zip(posts, nlp.pipe(docs, disable=disable), strict=True):
        yield post._replace(forms=[token._.standard_form for token in doc])


def apply_to_file(
    path: Path, output: Path | None, settings: LexNormSettings, encoding: str | None
) -> None:
    total: int | None = None
    has_forms = True
    if path.is_file():
        counts = Counter(post.forms is not None for post in read_norm(path, encoding))
        total, has_forms = counts.total(), True in counts
    if has_forms:
        refuse_overwriting([output], [path])
    nlp = settings.load_pipeline()
    with open_output(output) as stream, progress(total) as bar:
        for post in apply_to_posts(nlp, read_norm(path, encoding), settings.idle(nlp)):
            write_norm([post], stream)
            bar.update()
