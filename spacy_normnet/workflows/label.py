"""Ask for one row's label at a time, and choose each row by the answers so far.

After every answer, the sheet of answers is saved whole, and a `Correction` of the model is
fitted to them. `train --new` fits the same correction. The sheet is the only state, so a
run goes on from whatever an earlier one has saved.
"""

import logging
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from ..base.files import beside, check_writable, locked, open_output
from ..io.columns import Columns
from ..io.label_cells import FLAGS, fold_label
from ..io.loading import Data
from ..io.new_labels import MARK
from ..io.rows import Row, match_column
from ..io.sheets import has_content, render_sheet
from ..io.tables import output_format
from .answers import STOP, UNDO, Answer, LabelSet, Question
from .bulk.corpus import Corpus
from .model import LoadedClassifier, ModelSource, open_corpus
from .pool import SAMPLE, Excluded, Pool, clear_rows, identify

logger = logging.getLogger(__name__)

Annotator = Callable[[dict[str, Any]], Any]

# A function that skips so many rows in a row is not asked again, since calls may cost.
_MOST_SKIPS = 500
# With many answers one more changes little, so refits are spaced by this fraction of them.
_REFIT = 0.02


def label(
    model: ModelSource,
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    n: int = 50,
    annotator: Annotator | None = None,
    sample: int = SAMPLE,
    exclude: Excluded = (),
    column: str | None = None,
    label_column: str | None = None,
    pair_column: str | None = None,
    aspect_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    component: str | None = None,
    any_language: bool = False,
    device: str | None = None,
    precision: str | None = None,
) -> list[dict[str, Any]]:
    """Ask for the labels that a model would learn most from, and learn from each at once.

    The model itself is not changed. Give the labelled rows to `train` as `new`.

    model (ModelSource): A spaCy pipeline that sets `doc.cats`, loaded or by folder or name.
    data (Data): A file, a folder of shards, dicts, a DataFrame or a `datasets.Dataset`.
    output (str | PathLike | None): A file that is saved after each answer. If it has
        answers for this data already, the run goes on from them.
    n (int): How many labelled rows to end with, including those in the output.
    annotator (Callable | None): Gets a row as a dict, and returns its label, a list if the
        model is multi-label, or None to skip it. By default, the terminal asks.
    sample, exclude, label_column: As for `suggest`.
    column, pair_column, aspect_column, format, encoding: As for `predict`.
    component, any_language, device, precision: As for `predict`.
    RETURNS (list[dict]): The labelled rows.

    Example:
        >>> from spacy_normnet import label, train
        >>> labels = enumerate(["good", "bad"] * 20)
        >>> rows = [{"text": f"Meal {i} was {x}.", "label": x} for i, x in labels]
        >>> nlp = train(rows, learner="linear", hide="none")
        >>> new = [{"text": "The tea was good."}, {"text": "The tea was cold."}]
        >>> label(nlp, new, n=1, annotator=lambda row: "bad")
        [{'text': 'The tea was cold.', 'label': 'bad'}]
    """
    if min(n, sample) < 1:
        raise ValueError(
            f"n and sample must be 1 or more, but they are {n} and {sample}."
        )
    if (path := None if output is None else Path(output)) is not None:
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise ValueError("The answers are saved one by one, so give -o a file.")
        if output_format(path, "") == "xlsx":
            raise ValueError(
                "Saving after each answer would lose whatever else a workbook holds. Write "
                ".csv or .jsonl, which `train` reads too."
            )
        check_writable(path)
    ask = _open_terminal() if annotator is None else _Asker(annotator)
    loaded = LoadedClassifier(model, component, device, precision, any_language)
    columns = Columns(column, label_column, pair_column, aspect_column)
    corpus = open_corpus(loaded, data, columns, format, encoding)
    pool = Pool(loaded, corpus, columns, exclude, path)
    # The stack is closed without the annotator's errors, which are not the output's.
    with closing(ExitStack()) as stack:
        saved = None
        if path is not None:
            stack.enter_context(locked(beside(path, "labelling"), path))
            saved = open_corpus(loaded, path, columns) if has_content(path) else None
        shares = loaded.training.get("label_shares") or {}
        added = [label for label, share in shares.items() if not share]
        session = Session(pool, max(n, sample), Sheet(path, saved), added)
        session.run(ask, n)
    count = len(session.answers)
    logger.info(
        f"{count:,} row(s) are labelled."
        + f" Give '{path}' to `train --new`." * bool(count and path)
    )
    return [row.to_dict() for row in session.list_rows()]


class Sheet:
    """The output, with the rows that it had before this run.

    Those rows keep their cells, their columns' spelling and their delimiter, since a person
    may have worked on the file.

    saved (Corpus | None): The output as an input, if it has any content.
    earlier (list[tuple[bytes, Row]]): Its rows, each with its key from `identify`.
    """

    def __init__(self, path: Path | None, saved: Corpus | None) -> None:
        self.path, self._schema = path, None
        self.earlier: list[tuple[bytes, Row]] = []
        if saved is not None:
            with saved.source.open() as table:
                self._schema = table.schema
                self.earlier = [(identify(saved, x), x) for x in table.rows]
        self._columns = {x: None for _, row in self.earlier for x in row.values}

    def write(self, rows: Sequence[Row], header: Sequence[str], pool: Pool) -> None:
        """Replace the file with these rows, if there is one."""
        if self.path is not None:
            rows = [row._replace(values=self._respell(row.values)) for row in rows]
            schema = self._schema or pool.schema
            sheet = render_sheet(rows, self.path, pool.format, schema, header)
            with open_output(self.path) as stream:
                stream.write(sheet)

    def _respell(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Rename a row's columns to the file's. Of two with one name, the later one stays."""
        known = self._columns
        return {match_column(known, key) or key: x for key, x in values.items()}


class Session:
    """The rows to choose from, the answers so far, and the model that they correct.

    added (Collection[str]): The model's labels that its training file lacks.
    answers (dict[int, tuple[str, ...]]): Each labelled row's labels, in the order given.
    """

    def __init__(
        self, pool: Pool, size: int, sheet: Sheet, added: Collection[str]
    ) -> None:
        self._pool, self._sheet = pool, sheet
        drawn = pool.draw(size, needed=dict(sheet.earlier))
        places = {key: i for i, key in enumerate(drawn)}
        self._originals = list(drawn.values())
        self._rows, self._blank = clear_rows(self._originals, pool.labels)
        # Several labels go in one cell too, since a new label would have no column.
        self._column = self._blank[0] if len(self._blank) == 1 else pool.labels.names[0]
        for key, row in sheet.earlier:
            if key not in places or not match_column(row.values, self._column):
                raise ValueError(
                    f"{row.place} is no row of the input with a column '{self._column}', so "
                    f"'{sheet.path}' holds other work. Choose another output, and give "
                    f"--exclude '{sheet.path}'."
                )
        self._correction, known = pool.score(self._originals)
        self._labels = LabelSet(known, self._correction.multi_label)
        self._usual = {*known} - {*added}
        self._earlier = [(places[key], row) for key, row in sheet.earlier]
        self.answers = self._read_earlier()
        self._history, self._changed = [*self.answers], set[int]()
        self._skipped: list[int] = []
        self._fitted: list[object] = []

    def run(self, ask: Callable[[Question], Answer], n: int) -> None:
        """Ask until `n` rows are labelled, none is left, or the answer is to stop."""
        again: list[int] = []
        while len(self.answers) < n and (rows := again or self._choose()):
            i, again = rows[0], []
            if (answer := ask(self._make_question(i, n))) is STOP:
                return
            if answer is UNDO:
                again = [self._undo() if self._history else i]
                continue
            self._history.append(i)
            if answer is None:
                self._skipped.append(i)
            else:
                self.answers[i] = answer
                self._save(i)
        if len(self.answers) < n:
            logger.warning("No row is left to label.")

    def list_rows(self) -> list[Row]:
        """List the labelled rows, each with its label."""
        return [self._fill(self._read_row(i), x) for i, x in self.answers.items()]

    def _read_earlier(self) -> dict[int, tuple[str, ...]]:
        """Read the answers in the sheet. A new label must be marked, or clearly be one."""
        answers: dict[int, tuple[str, ...]] = {}
        for i, row in self._earlier:
            if not self._labels.is_blank(cell := row.get(self._column)):
                is_marked = bool(FLAGS.get(fold_label(row.get(MARK))))
                labels = self._labels.with_added(y for x in answers.values() for y in x)
                answers[i] = labels.read(cell, row.place, is_sure=is_marked)
        return answers

    def _make_question(self, i: int, n: int) -> Question:
        item = self._pool.corpus.read_input(self._originals[i])
        used = (label for labels in self.answers.values() for label in labels)
        labels = self._labels.with_added(used)
        return Question(self._read_row(i), item, labels, len(self.answers) + 1, n)

    def _choose(self) -> list[int]:
        """Fit the correction to the answers, and return the next row in a list, if any."""
        answers = list(self.answers.items())
        step = max(1, int(_REFIT * len(answers)))
        if (fitted := answers[: len(answers) // step * step]) != self._fitted:
            self._fitted = [*fitted]
            labels = self._labels.with_added(y for _, x in fitted for y in x).names
            gold = np.array([[y in x for y in labels] for _, x in fitted], bool)
            self._correction.fit([i for i, _ in fitted], gold.reshape(-1, len(labels)))
        return self._correction.choose(1, [*self.answers], self._skipped)

    def _undo(self) -> int:
        """Take back the last answer or skip, and return its row."""
        if (i := self._history.pop()) in self.answers:
            del self.answers[i]
            self._save(i)
        else:
            self._skipped.remove(i)
        return i

    def _read_row(self, i: int) -> Row:
        """Return a row without the model's guess, and without its empty label."""
        row = self._rows[i]
        values = {key: x for key, x in row.values.items() if key not in self._blank}
        return row._replace(values=values)

    def _fill(self, row: Row, labels: Sequence[str] | None) -> Row:
        """Write labels into a row, and mark it if one is new."""
        cells = {self._column: "" if labels is None else self._labels.write(labels)}
        is_new = not self._usual.issuperset(labels or ())
        if is_new or match_column(row.values, MARK):
            cells[MARK] = "yes" * is_new
        return row._replace(values=row.values | cells)

    def _save(self, changed: int) -> None:
        """Write the sheet, after a change to one row's answer."""
        self._changed.add(changed)
        rows = [
            self._fill(row, self.answers.get(i)) if i in self._changed else row
            for i, row in self._earlier
        ]
        earlier = dict(self._earlier)
        rows += [
            self._fill(self._read_row(i), labels)
            for i, labels in self.answers.items()
            if i not in earlier
        ]
        self._sheet.write(rows, [*self._read_row(0).values, self._column], self._pool)


class _Asker:
    """Asks a function, and checks its answers."""

    def __init__(self, annotator: Annotator) -> None:
        self._annotator, self._skips = annotator, 0

    def __call__(self, question: Question) -> Answer:
        if self._skips >= _MOST_SKIPS:
            logger.warning("The annotator has skipped %d rows in a row.", self._skips)
            return STOP
        cell = self._annotator(question.row.to_dict())
        if question.labels.is_blank(cell):
            self._skips += 1
            return None
        self._skips = 0
        return question.labels.read(cell, f"The answer for {question.row.place}")


def _open_terminal() -> Callable[[Question], Answer]:
    from .terminal import Terminal

    return Terminal().ask
