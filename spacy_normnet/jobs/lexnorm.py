"""What the `lexnorm` commands do."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ..formats.norm import Post, read_annotated, read_norm, write_norm
from ..lexnorm.metrics import Tally, tally
from .corpus import progress
from .output import open_output
from .pipelines import find_component, fingerprint
from .settings import given

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc


@dataclasses.dataclass(frozen=True)
class LexNormSettings:
    """pipeline (str | None): None is a blank one. lexnorm is added if it is missing."""

    pipeline: str | None = None
    lang: str | None = None
    boldness: float | None = None

    columns: ClassVar = (("standard_text",), ("standard_pair",))

    def load_pipeline(self) -> "Language":
        import spacy

        config = given(lang=self.lang, boldness=self.boldness)
        if self.pipeline is None:
            config.setdefault("lang", "en")
            nlp = _blank(config["lang"])
        elif (name := find_component(self.pipeline, "lexnorm")[0]) is None:
            nlp = spacy.load(self.pipeline)
        else:
            overrides = spacy.util.dict_to_dot({"components": {name: config}})
            return spacy.load(self.pipeline, config=overrides)
        nlp.add_pipe("lexnorm", first=True, config=config)
        return nlp

    def idle(self, nlp: "Language") -> list[str]:
        names = nlp.pipe_names
        factories = [nlp.get_pipe_meta(name).factory for name in names]
        if "lexnorm" not in factories:
            raise ValueError(f"lexnorm is disabled in '{self.pipeline}'.")
        return names[factories.index("lexnorm") + 1 :]

    def describe(self, doc: "Doc", is_pair: bool) -> list[list[Any]]:
        from ..pipeline.records import read_pair_gap

        text, gap = doc._.standard_text, read_pair_gap(doc)
        if not (is_pair and gap):
            return [[text]]
        first_end, second_start = doc._.standard_offsets.to_standard(*gap)
        return [[text[:first_end]], [text[second_start:]]]

    def fingerprint(self) -> str:
        return fingerprint(self, self.pipeline)


def train_pipeline(
    posts: Iterable[Post], lang: str, masked_lm: str | None
) -> "Language":
    nlp = LexNormSettings(lang=lang).load_pipeline()
    lexnorm: Any = nlp.get_pipe("lexnorm")
    pairs = (zip(post.words, post.forms or (), strict=True) for post in posts)
    lexnorm.train(pairs, masked_lm=masked_lm)
    return nlp


def apply_to_posts(
    nlp: "Language", posts: Iterable[Post], disable: Sequence[str] = ()
) -> Iterator[Post]:
    """Each word stays one token, whatever the pipeline's tokenizer would do."""
    from ..pipeline.standard_scores import make_post

    posts, ahead = tee(posts)
    docs = (make_post(nlp.vocab, post._replace(forms=None)) for post in ahead)
    for post, doc in zip(posts, nlp.pipe(docs, disable=disable), strict=True):
        yield post._replace(forms=[token._.standard_form for token in doc])


def apply_to_file(
    path: Path, output: Path | None, settings: LexNormSettings, encoding: str | None
) -> None:
    total = sum(1 for _ in read_norm(path, encoding)) if path.is_file() else None
    nlp = settings.load_pipeline()
    with open_output(output) as stream, progress(total) as bar:
        for post in apply_to_posts(nlp, read_norm(path, encoding), settings.idle(nlp)):
            write_norm([post], stream)
            bar.update()


def compare(gold: Iterable[Post], predicted: Iterable[Post]) -> Tally:
    return tally(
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


def _blank(lang: str) -> "Language":
    """With the first language's tokenizer, if spaCy has one that needs nothing more."""
    import spacy

    from ..lexnorm.tables import split_languages

    first = split_languages(lang)[0]
    try:
        return spacy.blank(first)
    except ImportError:
        return spacy.blank("xx")
