"""The commands `normalize` and `restore`, for files.

`normalize` adds the normalized text and its slots to each row. `restore` undoes that, row
for row, and reports the slots that did not come back.
"""

import dataclasses
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...base.files import open_output, refuse_overwriting
from ...base.pipelines import (
    DEFAULT_PIPELINE,
    find_component,
    fingerprint,
    load_saved,
    read_language,
)
from ...base.progress import progress
from ...component.settings import Settings
from ...io.delimited import escape_formula, note_escapes, undo_escapes, unescape_formula
from ...io.jsonl import parse_json
from ...io.rows import Row, Verbatim, match_column, require_column
from ...io.tables import Source, output_format, write_rows
from ...slots.mapping import SlotMap
from .annotator import is_null

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc


# The normalized text and its slots, for the text and for the second of a pair.
ADDED_COLUMNS = (("normalized_text", "slots"), ("normalized_pair", "pair_slots"))
_MAX_PLACES = 10
# A GPU scores so many rows of a batch while the next are parsed.
_OVERLAPPED_ROWS = 64


@dataclasses.dataclass(frozen=True)
class SlotSettings(Settings):
    """The `Annotator` of `normalize`.

    names (bool): Use `normnet_names` in place of `normnet`. A saved one needs no flag.
    """

    names: bool = False

    def name_columns(self, is_pair: bool) -> list[str]:
        return list(chain(*ADDED_COLUMNS[: 1 + is_pair]))

    def check_texts(self, texts: Sequence[str]) -> None:
        from ...base.language import check_language

        with suppress(OSError):  # On a cluster, only the workers may have the pipeline.
            check_language(texts, read_language(self.pipeline), "The input")

    def load_pipeline(self) -> "Language":
        saved = find_component(self.pipeline, "normnet_names")[0]
        if not (self.names or saved):
            return self.load()[0]
        for field in dataclasses.fields(Settings):
            if field.name != "pipeline" and getattr(self, field.name) is not None:
                raise ValueError(
                    "Names and values are replaced without a masked LM. Leave out "
                    f"--{field.name}."
                )
        if other := find_component(self.pipeline, "normnet")[0]:
            raise ValueError(
                f"'{self.pipeline}' has the component '{other}', which makes slots of its "
                "own. For names and values, give a --pipeline without it."
            )
        nlp = load_saved(self.pipeline)
        if saved:
            nlp.enable_pipe(saved)
        else:
            nlp.add_pipe("normnet_names")
        return nlp

    def wanted_device(self) -> str:
        return "cpu" if self.names else super().wanted_device()

    def describe(
        self, nlp: "Language", docs: Iterable["Doc"], is_pair: bool
    ) -> Iterator[list[list[Any]]]:
        from ...component.architectures import get_scorer
        from ...component.normnet import NormNet

        # Lemmas serve only stored docs, and the lemmatizer's cache grows without end.
        idle = ["lemmatizer"] if self.pipeline == DEFAULT_PIPELINE else []
        scorers = (x.model for _, x in nlp.pipeline if isinstance(x, NormNet))
        is_on_gpu = any(get_scorer(x).is_on_gpu for x in scorers)
        size = _OVERLAPPED_ROWS if is_on_gpu else None
        for doc in nlp.pipe(docs, batch_size=size, disable=idle):
            whole = [(doc._.normalized_text, doc._.slots)]
            parts = doc._.normalized_pair if is_pair else whole
            yield [[text, slots.to_json()] for text, slots in parts]

    def make_cells(
        self, row: Row, columns: Sequence[str], description: Any
    ) -> list[Any]:
        cells, notes = [], note_escapes(row.values)
        for column, (text, slots) in zip(columns, description, strict=True):
            cells.append(None if is_null(row, column) else text)
            cells.append({**slots, "column": column, **notes})
            notes = {}  # Once is enough for a pair.
        return cells

    def fingerprint(self) -> str:
        unsaved = dataclasses.replace(self, cache=None)
        return fingerprint(unsaved, self.pipeline, self.model)


class _Tally:
    """Counts the slots with one problem, and keeps the first places."""

    def __init__(self, problem: str) -> None:
        self._problem = problem
        self._slots = self._texts = 0
        self._places: list[str] = []

    def add(self, place: str, names: Sequence[str]) -> None:
        self._slots += len(names)
        self._texts += bool(names)
        if names and len(self._places) < _MAX_PLACES:
            shown = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
            self._places.append(f"\n  {place}: {shown}")

    def report(self) -> None:
        if self._slots:
            places = "".join(self._places) + "\n  ..." * (self._texts > _MAX_PLACES)
            counts = f"{self._slots} {self._problem}, in {self._texts} text(s)"
            logging.getLogger(__name__).warning("%s:%s", counts, places)


def restore_file(source: Source, output: Path | None, column: str | None) -> None:
    """Write each row with its text restored, and without the added columns.

    column (str | None): Fill the slots of this column instead, and keep all others.
    """
    if source.path.is_dir():
        raise ValueError(f"'{source.path}' is a folder. Restore its files one by one.")
    refuse_overwriting([output], [source.path])
    columns: dict[str, None] = {}
    total = None
    if source.is_file:
        total = 0
        with source.open() as table:
            for row in table.rows:
                columns.update(dict.fromkeys(_restore(row, column)[0].values))
                total += 1
    lost, unknown = _Tally("slot(s) lost"), _Tally("unknown slot(s) left as written")
    with source.open() as table, open_output(output) as stream, progress(total) as bar:

        def restored() -> Iterator[Row]:
            for row in table.rows:
                result, texts = _restore(row, column)
                for slots, text in texts:
                    lost.add(row.place, slots.missing(text))
                    unknown.add(row.place, slots.unknown(text))
                yield result
                bar.update()

        rows = restored()
        first = list(islice(rows, 1))
        if first:
            columns.update(dict.fromkeys(first[0].values))
        else:
            added = set(chain(*ADDED_COLUMNS)) if column is None else set()
            columns = {name: None for name in table.columns or [] if name not in added}
        kind = output_format(output, table.format)
        write_rows(chain(first, rows), stream, kind, list(columns), table.schema)
    lost.report()
    unknown.report()


def _restore(row: Row, column: str | None) -> tuple[Row, list[tuple[SlotMap, str]]]:
    """Return the restored row, and each slot map with the text that it filled."""
    if row.doc is not None and column is None:
        return row, []  # A doc's own text is never changed.
    slots, stored = _read_slots(row, "slots")
    row = row._replace(values=undo_escapes(row.values, stored))
    values = dict(row.values)
    if column is not None:
        name = require_column(row, column)
        text = values[name]
        is_answer = isinstance(text, Verbatim) and name not in stored.get("bare", ())
        text = unescape_formula(text) if is_answer else text
        _fill(values, name, text, slots, row.place)
        return row._replace(values=values), [(slots, text or "")]
    texts = []
    for i, (text_column, slots_column) in enumerate(ADDED_COLUMNS):
        if i > 0:
            if match_column(row.values, slots_column) is None:
                break
            slots, stored = _read_slots(row, slots_column)
        del values[require_column(row, slots_column)]
        text = values.pop(require_column(row, text_column))
        target = stored.get("column") or ("text", "pair")[i]
        # Version 0.1.0 did not note that it had escaped a heading.
        own = match_column(values, target) or match_column(
            values, escape_formula(target)
        )
        _fill(values, own or target, text, slots, row.place)
        texts.append((slots, text or ""))
    return row._replace(values=values), texts


def _fill(
    values: dict[str, Any], column: str, text: Any, slots: SlotMap, place: str
) -> None:
    """Put a text with its slots filled into a column. An unchanged cell keeps its type."""
    if not isinstance(text, str | None):
        raise ValueError(
            f"{place}: the text to restore must be a string, not {text!r:.40}."
        )
    if text is not None:
        text = slots.restore(str(text))
    if column not in values or values[column] != text:
        values[column] = text


def _read_slots(row: Row, name: str) -> tuple[SlotMap, dict[str, Any]]:
    """Read a row's SlotMap, and the JSON that also holds its column and escapes."""
    column = match_column(row.values, name)
    if column is None:
        raise ValueError(
            f"{row.place}: there is no column '{name}'. `restore` reads what "
            "`spacy-normnet normalize` wrote."
        )
    data = row.values[column]
    if isinstance(data, str):
        data = parse_json(data, f"{row.place}, '{column}'")
    try:
        slots = SlotMap.from_json(data)
        match {"column": None, "bare": [], "guarded": []} | data:
            case {"column": str() | None, "bare": [*bare], "guarded": [*guarded]} if (
                all(isinstance(x, str) for x in bare + guarded)
            ):
                return slots, data
        raise ValueError("Its 'column', 'bare' and 'guarded' must name columns.")
    except ValueError as error:
        raise ValueError(f"{row.place}: cannot read '{column}'. {error}") from None
