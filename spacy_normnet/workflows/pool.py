"""The unlabelled rows among which `suggest` and `label` choose.

The data is streamed, and a uniform sample of its distinct texts is kept. Rows that have a
label, duplicates and excluded texts are skipped.
"""

import heapq
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import scipy.sparse

from ..base.cache import digest
from ..base.files import refuse_overwriting
from ..base.inputs import fold_text
from ..base.progress import progress
from ..io.columns import Columns
from ..io.label_cells import FLAGS, clean_label, find_placeholders, fold_label
from ..io.loading import Data
from ..io.rows import LAYOUTS, Row, match_column, show_columns
from ..io.sheets import check_sheet_format
from ..textcat.correction import Correction
from ..textcat.linear import Reading
from ..textcat.word_features import WordFeatures
from .bulk.corpus import Corpus, draw_sample
from .bulk.worker import make_doc
from .model import Cats, LoadedClassifier, is_blank, open_corpus
from .predict import ADDED_COLUMNS

LABEL = "label"
# The default size of the sample to choose from.
SAMPLE = 20_000

# The size of the sample in which the language is checked.
_CHECKED_ROWS = 200
_TINY = 1e-9

Excluded = Sequence[Data] | str | os.PathLike[str]


class Pool:
    """The rows of some data that still need a label.

    corpus (Corpus): The data, as `open_corpus` returns it.
    output (Path | None): Where a sheet will be written. It is checked before any work.
    format, schema: Those of the last table that was read.
    """

    def __init__(
        self,
        model: LoadedClassifier,
        corpus: Corpus,
        columns: Columns,
        exclude: Excluded,
        output: Path | None,
    ) -> None:
        self._model, self.corpus = model, corpus
        self.labels = LabelColumns(model, columns.label)
        others = [exclude] if isinstance(exclude, str | os.PathLike) else exclude or ()
        self._excluded = [open_corpus(model, x, columns) for x in others]
        inputs = [model.name, *(x.source.path for x in (corpus, *self._excluded))]
        refuse_overwriting([output], inputs)
        check_sheet_format(output)
        self.format, self.schema = "", None

    def draw(
        self, size: int, seed: int = 0, needed: Collection[bytes] = ()
    ) -> dict[bytes, Row]:
        """Return a uniform sample of the distinct rows, under their keys from `identify`.

        needed (Collection[bytes]): Keys whose rows are kept in any case.
        """
        taken = {identify(x, row) for x in self._excluded for row in x.read()}
        kept: dict[bytes, Row] = {}

        def keep_first(most: int) -> dict[bytes, Row]:
            # A hash gives each distinct text the same chance, however often it comes.
            free = (key for key in kept if key not in taken)
            first = heapq.nsmallest(most, free, key=partial(digest, seed))
            wanted = {*first, *needed}
            return {key: row for key, row in kept.items() if key in wanted}

        for row in self._read():
            key = identify(self.corpus, row)
            if self.labels.has_label(row):
                taken.add(key)
            if not is_blank(self.corpus.item(row)):
                kept.setdefault(key, row)
            # A text may come again with a label, so spare rows are kept to take its place.
            if len(kept) > 2 * (size + SAMPLE) + len(needed):
                kept = keep_first(size + SAMPLE)
        if not (kept := keep_first(size)):
            raise ValueError(
                "There is no row to label: each is empty, is excluded or has a label "
                "already. Give rows without labels."
            )
        return kept

    def score(self, rows: Sequence[Row]) -> tuple[Correction, tuple[str, ...]]:
        """Run the model, and return a correction of its logits that is yet to be fitted.

        RETURNS (tuple): The correction, and the labels of its columns.
        """
        model = self._model
        sample, _ = draw_sample(rows, _CHECKED_ROWS)
        model.check_language([self.corpus.read_input(row).joined for row in sample])
        if (linear := model.linear) is None or len(model.nlp.pipeline) > 1:
            return self._score_by_cats(rows)
        parts = [
            linear.read(list(map(self.corpus.read_input, batch)))
            for batch in self._batches(rows)
        ]
        logits, words, vectors = zip(*parts, strict=True)
        words = scipy.sparse.vstack(words, "csr")
        reading = Reading(np.vstack(logits), words, np.vstack(vectors))
        temperatures = getattr(model.nlp.pipeline[0][1], "temperatures", None)
        return Correction(reading, model.multi_label, temperatures), model.labels

    def _score_by_cats(self, rows: Sequence[Row]) -> tuple[Correction, tuple[str, ...]]:
        """Do as `score` for any pipeline. Its correction can only go by words."""
        model, items = self._model, list(map(self.corpus.read_input, rows))
        cats: list[Cats] = []
        for batch in self._batches(rows):
            with model.reader.memory_zone():
                docs = [
                    make_doc(model.reader, self.corpus.item(x), x.doc) for x in batch
                ]
                cats += model.score(docs)
        labels = model.labels or tuple(dict.fromkeys(y for x in cats for y in x))
        scores = np.array([[x.get(y, 0.0) for y in labels] for x in cats]).clip(0, 1)
        multi_label = model.multi_label or len(labels) == 1
        logits = np.log(scores + _TINY) - multi_label * np.log(1 - scores + _TINY)
        words = WordFeatures.from_items(items).transform(items)
        reading = Reading(logits, words, np.zeros((len(rows), 0)))
        return Correction(reading, multi_label), labels

    def _batches(self, rows: Sequence[Row]) -> Iterable[list[Row]]:
        with progress(len(rows), "Reading") as bar:
            for batch in self.corpus.batches(rows):
                yield batch
                bar.update(len(batch))

    def _read(self) -> Iterator[Row]:
        named = self.labels.named
        for shard in self.corpus.shards():
            with shard.open() as table:
                self.format, self.schema = table.format, table.schema
                if named and table.columns and not match_column(table.columns, named):
                    raise ValueError(
                        f"There is no column '{named}' for --label-column (found: "
                        f"{show_columns(table.columns)})."
                    )
                yield from table.rows


class LabelColumns:
    """Finds where a row's label goes: in one column, or in a 0/1 column for each label.

    named (str | None): The user's column, which comes before that of training and "label".
    """

    def __init__(self, model: LoadedClassifier, named: str | None) -> None:
        trained = (model.training.get("columns") or {}).get("label")
        self._flags = model.labels if model.multi_label else ()
        # Training records columns of 0 and 1 by the first one's name.
        trained = None if trained in self._flags else trained
        self.names = tuple(filter(None, (named, trained, LABEL)))
        self.named, self._labels = named, model.labels
        self._keys = set(map(fold_label, model.labels))

    def find(self, row: Row) -> list[str]:
        """Return the row's label column or its columns of 0 and 1, if it has either."""
        column, flags = _find_columns(self.names, self._flags, tuple(row.values))
        if column and self._is_label(row.values[column]):
            return [column]
        cells = {fold_label(row.values[x]) for x in flags} - {""}
        if flags and cells <= FLAGS.keys() and (cells or not column):
            return flags
        return [column] if column else []

    def has_label(self, row: Row) -> bool:
        return any(self._is_label(row.values[column]) for column in self.find(row))

    def _is_label(self, cell: object) -> bool:
        """Check whether a cell holds a label, and not a placeholder for a missing one."""
        if not (label := clean_label(cell)) or fold_label(label) in self._keys:
            return bool(label)
        # Data sets whose labels are withheld have -1, and labelling tools an empty list.
        marks = {"-1", "[]", "{}", *find_placeholders([label, *self._labels])}
        return label not in marks


def identify(corpus: Corpus, row: Row) -> bytes:
    """Return a hash that duplicate rows share. Each aspect of a text has its own."""
    item = corpus.read_input(row)
    aspect = fold_text(item.text[slice(*item.aspect)]) if item.aspect else ""
    return digest(item.key, aspect)


@lru_cache(maxsize=64)
def _find_columns(
    names: Collection[str], labels: Collection[str], columns: Collection[str]
) -> tuple[str | None, list[str]]:
    """Find the first column of these names, and the labels' columns if each has one."""
    known = [x for x in LAYOUTS if x.fits(columns) and not (x.is_score or x.flags)]
    found = (match_column(columns, x) for x in (*names, *(x.label for x in known)))
    flags = [column for x in labels if (column := match_column(columns, x))]
    return next(filter(None, found), None), flags * (len(flags) == len(labels))


def clear_rows(
    rows: Sequence[Row], labels: LabelColumns
) -> tuple[list[Row], list[str]]:
    """Give rows an empty label, and drop what `predict` added, which would sway a person.

    RETURNS (tuple): The rows, and the columns to fill in, which are the same in all.
    """
    blank = next(filter(None, map(labels.find, rows)), [LABEL])
    cleared = []
    for row in rows:
        guesses = ADDED_COLUMNS if row.values.keys() >= {*ADDED_COLUMNS[:2]} else ()
        dropped = {*guesses, *labels.find(row)} - {*blank}
        values = {key: x for key, x in row.values.items() if key not in dropped}
        cleared.append(Row(row.place, values | dict.fromkeys(blank, "")))
    return cleared, blank
