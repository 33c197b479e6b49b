"""Load labelled rows into memory, from a file or from Python.

`read_labelled` is the way in. It reads the rows, finds their columns (`columns`), reads
their labels (`labelling`), and returns them as `LabelledData`. Files that are too large
for memory are streamed by `workflows.bulk` instead.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..base.streams import inner_suffix, show_path
from .binary import read_class_names
from .columns import (
    KIND_NAMES,
    Columns,
    choose_layout,
    find_layouts,
    refuse_other_columns,
)
from .examples import LabelledData, LabelledRow, read_item
from .label_cells import (
    Labels,
    choose_spellings,
    clean_label,
    fold_label,
    is_number,
    read_score,
)
from .labelling import label_rows
from .rows import (
    Layout,
    Row,
    match_column,
    name_classes,
    report_left_out,
    require_column,
    show_columns,
)
from .tables import SUFFIXES, Source
from .tables import Data as Data

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def read_labelled(
    data: Data,
    columns: Columns | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    like: LabelledData | None = None,
    optional: bool = False,
    name: str = "The data",
) -> LabelledData:
    """Read and check labelled rows. Those without a text or label are logged and left out.

    data (Data): A file, or rows as dicts, a pandas DataFrame or a `datasets.Dataset`.
    columns (Columns | None): The columns to read. None tries the known layouts.
    like (LabelledData | None): The training data, whose kind of input and labels these
        rows must have. They may lack its groups. `format` is taken to describe its file,
        and is ignored here if this file has another known suffix.
    optional (bool): Keep the rows without a label, and accept data that has none. Labels
        that `like` lacks are then accepted if they are clearly meant.
    name (str): What messages call data that is not a file.
    RETURNS (LabelledData): The examples, in the order of their rows.
    """
    columns = columns or Columns()
    layouts = columns.layouts()
    if like:
        layouts = columns.layouts_like(like, optional)
    elif optional:
        layouts = layouts + [x.with_labels_of(Layout("", "")) for x in layouts]
    source, path = Source.of(data, format, encoding), None
    if (rows := source.rows) is None:
        name, suffix = show_path(source.path), inner_suffix(source.path)
        if like and like.path and suffix in SUFFIXES.keys() - {inner_suffix(like.path)}:
            format = None
        rows = read_rows(source.path, layouts, format, encoding)
        path = None if str(source.path) == "-" else source.path
    return make_examples(rows, name, path, layouts, columns, like, optional)


def read_rows(
    path: Path, layouts: Sequence[Layout], format: str | None, encoding: str | None
) -> list[Row]:
    """Return all rows of a file. If dev.csv lacks labels, they are taken from dev_gold.csv."""
    gold = path.parent / f"{path.stem}_gold{path.suffix}"
    headers = [x.columns for x in layouts] + [["ID"]] * gold.is_file()
    with Source(path, None, format, encoding, headers).open(in_memory=True) as table:
        if names := table.columns:
            is_readable = any(layout.fits(names) for layout in layouts)
            if not is_readable and gold.is_file() and match_column(names, "ID"):
                return list(_join(table.rows, gold, encoding))
            find_layouts(layouts, names, show_path(path))
        if table.format == "parquet":
            classes = read_class_names(table.schema)
            return [name_classes(row, classes) for row in table.rows]
        rows = list(table.rows)
    if table.columns and rows and _is_total(rows):
        report_left_out({"the columns' totals": [rows.pop().place]})
    return rows


def _is_total(rows: Sequence[Row]) -> bool:
    """Check whether the last row holds a spreadsheet's totals: "Total", and then sums."""
    cells = [x for x in map(clean_label, rows[-1].values.values()) if x]
    is_named = len(cells) > 1 and _TOTAL.fullmatch(cells[0])
    if not (is_named and all(map(is_number, cells[1:]))):
        return False
    # If "Total" is a real text, other rows have its label too, whereas a sum is new.
    return any(
        all(row.values[column] != cell for row in rows[:-1])
        for column, cell in rows[-1].values.items()
        if is_number(clean_label(cell))
    )


def _join(rows: Iterator[Row], gold: Path, encoding: str | None) -> Iterator[Row]:
    """Add to each row the cells that the file `gold` has for its ID."""
    logging.getLogger(__name__).warning("The labels are taken from %s, by ID.", gold)
    with Source(gold, "ID", encoding=encoding).open(in_memory=True) as table:
        labels = {x.values[require_column(x, "ID")]: x.values for x in table.rows}
    for row in rows:
        if (key := row.values[require_column(row, "ID")]) not in labels:
            raise ValueError(f"{row.place}: {gold} has no row with the ID {key!r:.40}.")
        yield row._replace(values=labels[key] | row.values)


def make_examples(
    rows: Sequence[Row],
    name: str,
    path: Path | None,
    layouts: Sequence[Layout],
    columns: Columns,
    like: LabelledData | None = None,
    optional: bool = False,
) -> LabelledData:
    """Turn rows into examples, by the first of the layouts that fits them."""
    if not rows:
        raise ValueError(f"{name} holds no {'' if optional else 'labelled '}rows.")
    names = dict.fromkeys(column for row in rows for column in row.values)
    layout = choose_layout(find_layouts(layouts, names, name), rows, like)
    if like and layout.kind != like.kind:
        raise ValueError(
            f"{name} has {KIND_NAMES[layout.kind]}, but {like.name} has "
            f"{KIND_NAMES[like.kind]}. Give both the same columns."
        )
    left_out: dict[str, list[str]] = {}
    rows = _drop_rejected(rows, layout, left_out, like)
    scores = [read_score(x, layout.label) if layout.is_score else None for x in rows]
    found: list[Labels] = [None if x is None else () for x in scores]
    is_multi = False
    if not layout.is_score:
        found, is_multi = label_rows(rows, name, layout, columns, like, optional)
    if like:
        refuse_other_columns(rows, found, name, layout, like)
    elif columns.group:
        require_column(Row(name, names), columns.group, "--group-column")
    has_groups = bool(columns.group and match_column(names, columns.group))
    groups = _read_groups(rows, columns.group, like)

    examples = []
    for row, labels, group, score in zip(rows, found, groups, scores, strict=True):
        if labels is None and not optional:
            left_out.setdefault("no label", []).append(row.place)
        elif not (item := read_item(row, layout)).joined.strip():
            left_out.setdefault("no text", []).append(row.place)
        else:
            examples.append(LabelledRow(item, labels, group, row, score))
    report_left_out(left_out)
    if not examples:
        wanted = "a text" if optional else "both a text and a label"
        raise ValueError(
            f"{name} has no row with {wanted}. Of its columns ({show_columns(names)}), "
            f"these were read: {show_columns(layout.columns)}."
        )
    declared = like.labels if like else layout.flags or columns.labels
    used = {label for x in examples for label in x.labels or ()}
    labels = tuple(sorted(used.union(declared or ())))
    return LabelledData(
        name, examples, labels, is_multi, layout.kind, has_groups, path, layout
    )


def _drop_rejected(
    rows: Sequence[Row],
    layout: Layout,
    left_out: dict[str, list[str]],
    like: LabelledData | None,
) -> list[Row]:
    """Drop the rows that were rejected or ignored in Prodigy, and note them in `left_out`."""
    is_label = match_column(layout.columns, "answer")
    refusals = ("ignore",) if is_label else ("ignore", "reject")
    kept = []
    for row in rows:
        if (answer := row.values.get("answer")) in refusals and layout.label:
            left_out.setdefault(f"the answer '{answer}'", []).append(row.place)
        else:
            kept.append(row)
    if "the answer 'reject'" in left_out and not like:
        label, *others = {clean_label(row.get(layout.label)) for row in rows}
        if not others:
            raise ValueError(
                f"{rows[0].place}: all rows have the label {label!r:.40}, and Prodigy's "
                "'answer' says whether it applies. Give --label-column answer."
            )
    return kept


def _read_groups(
    rows: Sequence[Row], column: str | None, like: LabelledData | None
) -> list[str]:
    """Read each row's group, in its commonest spelling, or in that of the other data."""
    groups = [clean_label(row.get(column or "")) for row in rows]
    theirs = {x.group for x in like.examples} if like else set()
    spellings = choose_spellings(groups)
    known = {fold_label(group): group for group in theirs}
    return [known.get(fold_label(x), spellings[x]) for x in groups]
