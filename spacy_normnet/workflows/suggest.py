"""Pick the rows to label next, and write them as a sheet for a person to fill in.

The rows are those that `label` would ask for, if it could not learn between them.
"""

import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..base.cache import digest
from ..base.files import open_output
from ..base.streams import open_input
from ..io.columns import Columns
from ..io.loading import Data
from ..io.rows import show_columns
from ..io.sheets import has_content, render_sheet
from ..io.tables import Source
from .model import LoadedClassifier, ModelSource, open_corpus
from .pool import LABEL, SAMPLE, Excluded, LabelColumns, Pool, clear_rows

logger = logging.getLogger(__name__)


def suggest(
    model: ModelSource,
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    n: int = 50,
    random: bool = False,
    seed: int = 0,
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
) -> list[dict[str, Any]] | None:
    """Pick the unlabelled rows that a model would learn most from, for a person to label.

    They are rows that the model is unsure of, that stand for many others, and that differ
    from each other.

    model (ModelSource): A spaCy pipeline that sets `doc.cats`, loaded or by folder or name.
    data (Data): A file, a folder of shards, dicts, a DataFrame or a `datasets.Dataset`.
    output (str | PathLike | None): A new file to write, or "-" for standard output.
    n (int): The largest number of rows to pick.
    random (bool): Draw a uniform sample of the distinct texts instead, for `evaluate`.
    seed (int): Another seed draws another sample.
    sample (int): From more distinct texts than this, choose among a sample of so many.
    exclude (Sequence[Data]): Files or rows whose texts are left out, such as the
        sheets of earlier rounds. The model does not know which rows it has learned.
    label_column (str | None): The column in which some rows may have a label already.
    column, pair_column, aspect_column, format, encoding: As for `predict`.
    component, any_language, device, precision: As for `predict`.
    RETURNS (list[dict] | None): The rows, unless there is an output.

    Example:
        >>> import spacy
        >>> from spacy_normnet import suggest
        >>> @spacy.Language.component("lovely")
        ... def lovely(doc):
        ...     score = 0.9 if "Lovely" in doc.text else 0.45
        ...     doc.cats = {"good": score, "bad": 1 - score}
        ...     return doc
        >>> nlp = spacy.blank("en")
        >>> _ = nlp.add_pipe("lovely")
        >>> suggest(nlp, [{"text": "Lovely tea"}, {"text": "Odd tea"}], n=1)
        [{'text': 'Odd tea', 'label': ''}]
    """
    if min(n, sample) < 1:
        raise ValueError(
            f"n and sample must be 1 or more, but they are {n} and {sample}."
        )
    loaded = LoadedClassifier(model, component, device, precision, any_language)
    columns = Columns(column, label_column, pair_column, aspect_column)
    corpus = open_corpus(loaded, data, columns, format, encoding)
    path = None if output is None or os.fspath(output) == "-" else Path(output)
    pool = Pool(loaded, corpus, columns, exclude, path)
    _refuse_labelled(path, pool.labels)

    drawn = pool.draw(n if random else max(n, sample), seed)
    if random:  # They are shuffled, so that a half-filled sheet is a fair sample too.
        rows = [drawn[key] for key in sorted(drawn, key=partial(digest, seed))]
    else:
        rows = list(drawn.values())
        correction, _ = pool.score(rows)
        rows = [rows[i] for i in correction.choose(n)]
    if len(rows) < n:
        logger.warning("Only %d distinct row(s) are left to label.", len(rows))
    rows, blank = clear_rows(rows, pool.labels)
    if output is None:
        return [row.to_dict() for row in rows]
    sheet = render_sheet(rows, path, pool.format, pool.schema)
    _write_new(sheet, path)
    logger.info("%s", _advise(loaded, len(rows), blank, random))
    return None


def _refuse_labelled(path: Path | None, labels: LabelColumns) -> None:
    """Refuse, before any work, an output that has labels already."""
    if path is not None and has_content(path):
        with Source(path, None, headers=[[LABEL]]).open() as table:
            if any(map(labels.has_label, table.rows)):
                raise ValueError(
                    f"'{path}' has labels, which would be lost. Choose another output, and "
                    f"give --exclude '{path}' to leave its rows out."
                )


def _write_new(sheet: bytes, path: Path | None) -> None:
    """Write a sheet. A file may hold someone's work, so it is refused unless it is the same."""
    if path is None or not has_content(path):
        with open_output(path) as output:
            output.write(sheet)
        return
    with open_input(path) as stream:
        if stream.read(len(sheet) + 1) != sheet:
            raise ValueError(
                f"'{path}' exists already, and may hold someone's work. Choose another "
                f"output and give --exclude '{path}', or delete the file."
            )


def _advise(
    model: LoadedClassifier, count: int, columns: Sequence[str], random: bool
) -> str:
    """Tell the user how to fill in the sheet, and what to do with it next."""
    choices = f" with: {', '.join(map(repr, model.labels))}" if model.labels else ""
    if model.multi_label:
        choices += '. Put ";" between several, and write "none" if none applies'
    if len(columns) > 1:
        choices = " with 0 or 1"
    step = "`evaluate`" if random else "`train --new`, with any earlier sheets"
    return (
        f"Wrote {count} row(s). Fill in {show_columns(columns)}{choices}. Then give the "
        f"file to {step}. Give it to the next `suggest` as --exclude, or its rows may "
        "come again."
    )
