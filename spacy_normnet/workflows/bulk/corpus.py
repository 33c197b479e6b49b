"""Read, check, batch and sample the texts of a file or a folder of shards."""

import logging
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Self

from ...base.inputs import Kind, TextInput
from ...base.progress import progress
from ...io.columns import Columns, find_layouts
from ...io.examples import read_item
from ...io.rows import (
    MAX_CHARACTERS,
    Layout,
    Row,
    check_size,
    match_column,
    require_column,
)
from ...io.tables import Source

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

_BATCH_ROWS = 256


@dataclass(frozen=True)
class Corpus:
    """The texts in the column of `source`, which is a file or a folder of shards.

    layouts (tuple[Layout, ...]): If given, the first that fits a row names its columns.
    """

    source: Source
    pair_column: str | None = None
    layouts: tuple[Layout, ...] = ()

    @classmethod
    def of_kind(
        cls, source: Source, columns: Columns, kind: Kind, *preferred: Layout
    ) -> Self:
        """Find texts, pairs or aspects as in labelled data, and ignore any labels.

        preferred (Layout): Layouts to try first, such as that of a model's training file.
        """
        layouts = tuple(dict.fromkeys([*preferred, *columns.input_layouts(kind)]))
        headers = [layout.columns for layout in layouts]
        return cls(replace(source, column=None, headers=headers), None, layouts)

    @property
    def has_pairs(self) -> bool:
        return any(x.pair for x in self.layouts) or bool(self.pair_column)

    def shards(self) -> list[Source]:
        """Return a source for each file of the folder, or the one source of a file."""
        folder = self.source.path
        if not folder.is_dir():
            return [self.source]
        # Spark and Ray put markers such as _SUCCESS beside their shards.
        found = (x.relative_to(folder) for x in sorted(folder.rglob("*")))
        entries = [folder / x for x in found if not any(y[0] in "._" for y in x.parts)]
        for entry in entries:
            if entry.is_symlink() and not entry.is_file():
                raise ValueError(
                    f"'{entry}' is a link to a folder or to nothing, and is not followed. "
                    "Remove it, or link to its files."
                )
        shards = [replace(self.source, path=x) for x in entries if x.is_file()]
        if not shards:
            raise ValueError(f"The folder '{folder}' holds no files.")
        if unknown := [x.path for x in shards if x.named_format is None]:
            raise ValueError(
                f"Cannot tell the format of '{unknown[0]}' from its name. Move it out of "
                "the folder, or give --format."
            )
        return shards

    def columns(self, row: Row) -> list[str]:
        """Find the one or two text columns, as the row spells their names."""
        if row.doc is not None:
            if self.pair_column is not None:
                raise ValueError(
                    "A .spacy file has no columns. Leave out --pair-column."
                )
            # A doc that was made from a row has that row's columns.
            own = [key for key, cell in row.values.items() if cell == row.doc.text]
            fallback = "doc_text" if match_column(row.values, "text") else "text"
            return own[:1] or [fallback]
        layout = self._layout(row)
        names = [layout.text, *filter(None, [layout.pair])]
        columns = [require_column(row, name) for name in names]
        if len(set(columns)) < len(columns):
            raise ValueError(f"--column and --pair-column both name '{columns[0]}'.")
        return columns

    def item(self, row: Row) -> TextInput:
        """Read and check a row's input. A null cell is an empty text."""
        self.columns(row)
        if row.doc is None:
            return read_item(row, self._layout(row))
        check_size((row.doc.text,), row.place)
        return TextInput(row.doc.text)

    def read_input(self, row: Row) -> TextInput:
        """Do as `item` does, but also read the pair or aspect of a stored doc."""
        if row.doc is None:
            return self.item(row)
        from ...base.doc_inputs import read_input

        return read_input(row.doc)

    def _layout(self, row: Row) -> Layout:
        if not self.layouts:
            return Layout(self.source.column or "", "", self.pair_column or None)
        fitting = _keep_fitting(self.layouts, tuple(row.values))
        return (fitting or find_layouts(self.layouts, row.values, row.place))[0]

    def batches(self, rows: Iterable[Row]) -> Iterator[list[Row]]:
        """Yield batches of rows; at least one, so that an empty file is still written."""
        batch: list[Row] = []
        characters = 0
        for row in rows:
            size = len(self.item(row).joined)
            is_full = len(batch) == _BATCH_ROWS or characters + size > MAX_CHARACTERS
            if batch and is_full:
                yield batch
                batch, characters = [], 0
            batch.append(row)
            characters += size
        yield batch

    def sample(self, size: int) -> list[Row]:
        """Read every row, and keep a fixed random sample of them."""
        kept, seen = draw_sample(self.read(), size)
        if seen > size:
            message = "Using a sample of %d of the %d rows; --sample sets its size."
            logging.getLogger(__name__).warning(message, size, seen)
        return kept

    def read(self) -> Iterator[Row]:
        """Yield the checked rows of all shards."""
        for shard in self.shards():
            with shard.open() as table:
                for row in table.rows:
                    self.item(row)
                    yield row

    def parse(self, rows: list[Row], nlp: "Language") -> Iterator["Doc"]:
        """Run the pipeline over rows, showing progress."""
        from .worker import make_doc

        with progress(len(rows)) as bar:
            for batch in self.batches(rows):
                docs = (make_doc(nlp, self.item(row), row.doc) for row in batch)
                yield from nlp.pipe(docs)
                bar.update(len(batch))


def draw_sample(rows: Iterable[Row], size: int) -> tuple[list[Row], int]:
    """Return a seeded reservoir sample of a stream of rows, and the number of all rows."""
    rng = random.Random(0)
    kept: list[Row] = []
    seen = 0
    for seen, row in enumerate(rows, 1):
        if len(kept) < size:
            kept.append(row)
        elif (i := rng.randrange(seen)) < size:
            kept[i] = row
    return kept, seen


@lru_cache(maxsize=64)
def _keep_fitting(layouts: tuple[Layout, ...], names: tuple[str, ...]) -> list[Layout]:
    return [layout for layout in layouts if layout.fits(names)]
