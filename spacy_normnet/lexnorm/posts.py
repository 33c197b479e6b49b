"""Read annotated posts from a .norm or .spacy file, and check that two files match."""

from itertools import zip_longest
from pathlib import Path

from ..formats.multilexnorm import Post, read_annotated
from ..formats.tables import Source
from ..pipeline.standard_forms import get_standard_form, read_standard


def read_posts(path: Path, format: str | None, encoding: str | None) -> list[Post]:
    source = Source(path, None, format, encoding)
    if format not in (None, "norm", "spacy"):
        raise ValueError(f"Standard forms are read from norm or spacy, not {format}.")
    if source.named_format != "spacy":
        return read_annotated(path, encoding)
    posts = []
    with source.open() as table:
        for number, row in enumerate(table.rows, 1):
            if row.doc is None or read_standard(row.doc) is None:
                raise ValueError(
                    f"{row.place} has no standard forms. Convert a .norm file."
                )
            forms = [get_standard_form(token) or "" for token in row.doc]
            posts.append(Post([token.text for token in row.doc], forms, number))
    return posts


def check_words(
    gold: Path, true: list[Post], predicted: Path, guessed: list[Post]
) -> None:
    """Refuse two files that lack the same words in the same posts."""
    for one, other in zip(true, guessed, strict=False):
        for i, words in enumerate(zip_longest(one.words, other.words)):
            if words[0] != words[1]:
                a, b = (repr(x[:40]) if x else "the end of a post" for x in words)
                raise ValueError(
                    f"The files do not match: {gold}, line {one.line + i} has {a}, but "
                    f"{predicted}, line {other.line + i} has {b}. Their first columns "
                    "must be the same."
                )
    if len(true) != len(guessed):
        raise ValueError(
            f"The files do not match: {gold} has {len(true):,} posts, but {predicted} "
            f"has {len(guessed):,}."
        )
