"""Read, check, batch and sample the texts of a file or a folder of shards."""

import logging
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..formats.rows import (
    MAX_CHARACTERS,
    Row,
    Texts,
    check_size,
    check_text,
    count_characters,
    match_column,
    progress,
    require_column,
)
from ..formats.tables import Source

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

_BATCH_ROWS = 256


@dataclass(frozen=True)
class Corpus:
    """The texts in the column of `source`, which is a file or a folder of shards."""

    source: Source
    pair_column: str | None = None

    def shards(self) -> list[Source]:
        folder = self.source.path
        if not folder.is_dir():
            return [self.source]
        # Spark and Ray put markers such as _SUCCESS beside their shards.
        entries = [
            entry
            for entry in sorted(folder.rglob("*"))
            if not any(
                part.startswith((".", "_")) for part in entry.relative_to(folder).parts
            )
        ]
        for entry in entries:
            if entry.is_symlink() and not entry.is_file():
                raise ValueError(
                    f"'{entry}' is a link to a folder or to nothing, and is not followed. "
                    "Remove it, or link to its files."
                )
        files = [entry for entry in entries if entry.is_file()]
        if not files:
            raise ValueError(f"The folder '{folder}' holds no files.")
        for file in files:
            if replace(self.source, path=file).named_format is None:
                raise ValueError(
                    f"Cannot tell the format of '{file}' from its name. Move it out of "
                    "the folder, or give --format."
                )
        return [replace(self.source, path=file) for file in files]

    def columns(self, row: Row) -> list[str]:
        """Find the one or two text columns, as the row spells their names."""
        if row.doc is not None:
            if self.pair_column is not None:
                raise ValueError(
                    "A .spacy file has no columns. Leave out --pair-column."
                )
            # A doc that was made from a row has that row's columns.
            own = [key for key, cell in row.values.items() if cell == row.doc.text]
            return own[:1] or [
                "doc_text" if match_column(row.values, "text") else "text"
            ]
        names = [self.source.column or "", *filter(None, [self.pair_column])]
        columns = [require_column(row, name) for name in names]
        if len(set(columns)) < len(columns):
            raise ValueError(f"--column and --pair-column both name '{columns[0]}'.")
        return columns

    def texts(self, row: Row) -> Texts:
        """Get and check a row's one or two texts. A null cell gives None."""
        columns = self.columns(row)
        cells = (
            [row.doc.text] if row.doc is not None else [row.values[c] for c in columns]
        )
        for column, cell in zip(columns, cells, strict=True):
            check_text(cell, f"{row.place}: '{column}'")
        texts = tuple(None if cell is None else str(cell) for cell in cells)
        check_size(texts, row.place)
        return texts

    def batches(self, rows: Iterable[Row]) -> Iterator[list[Row]]:
        """Yield batches of rows; at least one, so that an empty file is still written."""
        batch: list[Row] = []
        characters = 0
        for row in rows:
            size = count_characters(self.texts(row))
            if len(batch) == _BATCH_ROWS or characters + size > MAX_CHARACTERS:
                yield batch
                batch, characters = [], 0
            batch.append(row)
            characters += size
        yield batch

    def sample(self, size: int) -> list[Row]:
        """Read every row, and keep a fixed random sample of them."""
        rng = random.Random(0)
        kept: list[Row] = []
        seen = 0
        for shard in self.shards():
            with shard.open() as table:
                for row in table.rows:
                    self.texts(row)
                    seen += 1
                    if len(kept) < size:
                        kept.append(row)
                    elif (i := rng.randrange(seen)) < size:
                        kept[i] = row
        if seen > size:
            logging.getLogger(__name__).warning(
                "Using a sample of %d of the %d rows; --sample sets its size.",
                size,
                seen,
            )
        return kept

    def parse(self, rows: list[Row], nlp: "Language") -> Iterator["Doc"]:
        """Run the pipeline over rows, showing progress."""
        from .worker import make_doc

        with progress(len(rows)) as bar:
            for batch in self.batches(rows):
                yield from nlp.pipe(
                    make_doc(nlp, self.texts(row), row.doc) for row in batch
                )
                bar.update(len(batch))
