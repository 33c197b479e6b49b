"""Read labelled examples from a file or from Python, whatever the layout."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..formats.known_datasets import LAYOUTS, Layout
from ..formats.rows import Row, fold, match_column, require_column, show_columns
from ..formats.tables import Source
from ..system.streams import show_path
from .labelled import LabelledRow, clean_label, read_labelled
from .objects import read_objects

logger = logging.getLogger(__name__)

# More labels than this, with so few rows each, are taken for IDs or texts.
_MANY_LABELS, _FEW_ROWS = 1000, 20


@dataclass(frozen=True)
class Columns:
    """The columns that the user named. Without text, pair or aspect, known layouts are tried.

    missing (tuple[str, ...]): Labels that stand for a missing value.
    """

    text: str | None = None
    label: str | None = None
    pair: str | None = None
    aspect: str | None = None
    labels: tuple[str, ...] | None = None
    score: str | None = None
    flags: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()

    def layouts(self) -> list[Layout]:
        if self.pair and self.aspect:
            raise ValueError("Give --pair-column or --aspect-column, not both.")
        if sum(map(bool, (self.label or self.labels, self.score, self.flags))) > 1:
            raise ValueError(
                "Give labels, --score-column or --multi-label: one of them."
            )
        layouts = LAYOUTS
        if self.text or self.pair or self.aspect:
            layouts = [Layout(self.text or "text", "label", self.pair, self.aspect)]
        if label := self.label or self.score or next(iter(self.flags), None):
            named = {"labels": None, "is_score": bool(self.score), "flags": self.flags}
            named["doubles_quotes"] = False
            layouts = [x._replace(label=label, **named) for x in layouts]  # type: ignore[arg-type]
        return [x._replace(labels=self.labels or x.labels) for x in layouts]


def read_labelled_data(
    data: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    columns: Columns,
    encoding: str | None = None,
) -> list[LabelledRow]:
    """Read examples from a file, dicts, a pandas DataFrame or a `datasets.Dataset`."""
    if isinstance(data, str | os.PathLike):
        return read_examples(Path(data), columns, encoding)
    return label_rows(list(read_objects(data)), "The data", columns)


def read_examples(
    path: Path, columns: Columns, encoding: str | None = None
) -> list[LabelledRow]:
    return label_rows(read_rows(path, columns, encoding), show_path(path), columns)


def label_rows(rows: Sequence[Row], name: str, columns: Columns) -> list[LabelledRow]:
    if not rows:
        raise ValueError(f"{name} holds no labelled rows.")
    layout = _find_layout(rows[0].values, name, columns)
    if not (examples := read_labelled(rows, layout, columns.missing)):
        raise ValueError(f"{name} has no row with both a text and a label.")
    labels = set() if layout.labels else {x.label for x in examples if not x.values}
    if len(labels) > max(_MANY_LABELS, len(examples) / _FEW_ROWS):
        raise ValueError(
            f"{name}: '{layout.label}' has {len(labels):,} labels in {len(examples):,} "
            "rows. Is that the right column? Name another with --label-column, or list "
            "the labels with --labels."
        )
    if odd := sorted(x for x in labels if fold(x) in ("na", "<na>", "null", "none")):
        logger.warning(
            f"{name}: the labels {', '.join(odd)} look like missing values. To leave "
            f"their rows out, give --missing '{','.join(odd)}'."
        )
    return examples


def read_rows(path: Path, columns: Columns, encoding: str | None) -> list[Row]:
    """Read all rows. Those of dev.csv get any labels that it lacks from dev_gold.csv."""
    gold = path.parent / f"{path.stem}_gold{path.suffix}"
    headers = [x.columns for x in columns.layouts()] + [["ID"]] * gold.is_file()
    with Source(path, None, None, encoding, headers).open(in_memory=True) as table:
        if names := table.columns:
            is_labelled = any(layout.fits(names) for layout in columns.layouts())
            if not is_labelled and gold.is_file() and match_column(names, "ID"):
                return list(_join(table.rows, gold, encoding))
            _find_layout(names, show_path(path), columns)
        return list(map(_label_doc, table.rows))


def _label_doc(row: Row) -> Row:
    """Give a Doc that was not made from a row the label that its `cats` hold."""
    if row.doc is None or row.values.keys() != {"text", "cats"}:
        return row
    true = [label for label, value in row.doc.cats.items() if value >= 0.5]
    return row._replace(
        values=row.values | {"label": true if true[1:] else "".join(true)}
    )


def _join(rows: Iterator[Row], gold: Path, encoding: str | None) -> Iterator[Row]:
    logger.warning("The labels are taken from %s, by ID.", gold)
    with Source(gold, "ID", encoding=encoding).open(in_memory=True) as table:
        labels = {x.values[require_column(x, "ID")]: x.values for x in table.rows}
    for row in rows:
        if (key := row.values[require_column(row, "ID")]) not in labels:
            raise ValueError(f"{row.place}: {gold} has no row with the ID {key!r:.40}.")
        yield row._replace(values=labels[key] | row.values)


def _find_layout(names: Iterable[str], name: str, columns: Columns) -> Layout:
    for layout in columns.layouts():
        if layout.fits(names):
            return layout
    raise ValueError(
        f"{name}: cannot find the text and the label among its columns "
        f"({show_columns(names)}). Name them with --column and --label-column."
    )


def read_groups(examples: Sequence[LabelledRow], column: str) -> list[str]:
    """Read each example's group, such as its event or source. Empty cells are one group."""
    groups = []
    for example in examples:
        values = example.row.values
        if (name := match_column(values, column)) is None:
            raise ValueError(
                f"{example.row.place}: there is no column '{column}' for --group-column "
                f"(found: {show_columns(list(values))})."
            )
        groups.append(clean_label(values[name]))
    return groups
