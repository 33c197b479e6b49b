"""Rows and tables of any format, with column lookup, text checks and a progress bar."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from tqdm import tqdm

from .bio import TaggedSentence

if TYPE_CHECKING:
    from spacy.tokens import Doc


# spaCy's parser holds a whole text in memory, and a batch of them at once.
MAX_CHARACTERS = 100_000

Texts = tuple[str | None, ...]


class Row(NamedTuple):
    """One record of a file.

    place (str): Where it stands, for messages: "reviews.csv, line 3".
    values (dict[str, Any]): Its cells, by column.
    doc (Doc | None): In a .spacy file, the doc itself.
    tagged (TaggedSentence | None): In a file of BIO columns, the sentence itself.
    """

    place: str
    values: dict[str, Any]
    doc: "Doc | None" = None
    tagged: TaggedSentence | None = None


@dataclass
class Table:
    """An open file.

    columns (list[str] | None): None where each row names its own, as in JSONL.
    schema (Any): Parquet's column types, which a Parquet output keeps.
    """

    format: str
    columns: list[str] | None
    rows: Iterator[Row]
    schema: Any = None


class Verbatim(str):
    """A cell as it stood in a CSV or TSV file, to be written back as it is."""


def fold(name: str) -> str:
    return name.strip().casefold()


def match_column(columns: Iterable[str], name: str) -> str | None:
    """Find a column by its exact name, else ignoring case and surrounding spaces."""
    matches = [column for column in columns if fold(column) == fold(name)]
    return name if name in matches else next(iter(matches), None)


def require_column(row: Row, name: str) -> str:
    column = match_column(row.values, name)
    if column is None:
        raise missing_column(row.place, name, list(row.values))
    return column


def show_columns(columns: Sequence[str]) -> str:
    return ", ".join(repr(column[:40]) for column in columns[:12]) or "none"


def missing_column(place: str, name: str, columns: Sequence[str]) -> ValueError:
    return ValueError(
        f"{place}: there is no column '{name}' (found: {show_columns(columns)}). "
        "Name the column to use with --column."
    )


def check_text(cell: object, subject: str) -> None:
    if not isinstance(cell, str | None):
        raise ValueError(f"{subject} must be a string, but it is {cell!r:.40}.")
    try:
        (cell or "").encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{subject} has half of a surrogate pair at character {error.start}, as when "
            "an emoji is cut in two. Remove it."
        ) from None


@contextmanager
def progress(total: int | None) -> Iterator[tqdm]:
    """Show a progress bar on standard error, after a delay that keeps small jobs quiet."""
    with tqdm(total=total, unit=" rows", delay=2, mininterval=1) as bar:
        yield bar


def check_size(texts: Texts, place: str) -> None:
    if (size := count_characters(texts)) > MAX_CHARACTERS:
        raise ValueError(
            f"{place}: the text has {size:,} characters, and the limit is "
            f"{MAX_CHARACTERS:,}. Split it, for instance at paragraphs."
        )


def count_characters(texts: Texts) -> int:
    return sum(len(text or "") for text in texts)
