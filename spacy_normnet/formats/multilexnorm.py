"""MultiLexNorm's format: a word and its standard form on each line, with a tab between.

A blank line ends a post. An empty standard form is a merge into the word before.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..system.streams import open_input, show_path
from .lines import read_lines

MAX_WORDS = 100_000


class Post(NamedTuple):
    """A post's words, its standard forms (None without that column), and its first line."""

    words: list[str]
    forms: list[str] | None
    line: int = 0


def read_norm(path: Path, encoding: str | None = None) -> Iterator[Post]:
    """Read the posts of a file, or of standard input if the path is "-"."""
    with open_input(path) as stream:
        name = show_path(path)
        yield from parse_norm(read_lines(stream, name, encoding), name)


def read_annotated(path: Path, encoding: str | None = None) -> list[Post]:
    """Read a file whose posts must all have their standard forms."""
    posts = list(read_norm(path, encoding))
    if not posts:
        raise ValueError(f"{path} holds no words.")
    for post in posts:
        if post.forms is None:
            raise ValueError(
                f"{path}, line {post.line}: there is no second column. Each line needs a "
                "word, a tab, and the word's standard form."
            )
    return posts


def write_norm(posts: Iterable[Post], stream: BinaryIO) -> None:
    for words, forms, _ in posts:
        pairs = zip(words, words if forms is None else forms, strict=True)
        stream.write("".join([*(f"{a}\t{b}\n" for a, b in pairs), "\n"]).encode())


def parse_norm(lines: Iterable[str], name: str) -> Iterator[Post]:
    rows: list[list[str]] = []
    first = 0
    for number, line in enumerate(chain(lines, [""]), 1):
        if not line.strip(" \t\r\n"):
            if rows:
                yield _post(rows, name, first)
            rows = []
            continue
        cells = [cell.strip(" ") for cell in line.rstrip("\r\n").split("\t")]
        if any(cells[2:]) or not cells[0] or "\0" in line:
            raise ValueError(
                f"{name}, line {number}: expected a word, and perhaps a tab and its "
                f"standard form, but found {line.rstrip()!r:.60}."
            )
        if not rows:
            first = number
        elif len(rows) == MAX_WORDS:
            raise ValueError(
                f"{name}, line {first}: a post may have {MAX_WORDS:,} words at most. Put "
                "a blank line after each post."
            )
        rows.append(cells[:2])


def _post(rows: list[list[str]], name: str, first: int) -> Post:
    words = [row[0] for row in rows]
    if len(rows[0]) == 1:
        for i, row in enumerate(rows):
            if row[1:] not in ([], [""]):
                raise ValueError(
                    f"{name}, line {first}: the word has no standard form, though line "
                    f"{first + i} of the same post has one."
                )
        return Post(words, None, first)
    # Editors that trim lines take the tab from a merged word.
    return Post(words, [row[1] if row[1:] else "" for row in rows], first)
