"""Turn rows of labelled data into checked examples."""

import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from ..formats.delimited import unguard
from ..formats.known_datasets import Layout
from ..formats.rows import (
    Row,
    Verbatim,
    check_size,
    check_text,
    fold,
    match_column,
    report_left_out,
)
from ..text.inputs import TextInput

logger = logging.getLogger(__name__)

# SemEval's mark of mixed polarity, and MNLI's of no agreement.
_NO_LABEL = ("conflict", "-")
# What pandas and spreadsheets write for a missing value.
_MISSING = re.compile(r"nan|n/a|#(n/a|div/0!|value!|ref!|name\?|num!)", re.IGNORECASE)
# A comma before three digits may group thousands, so it is not taken for a point.
_NUMBER = re.compile(r"[-+]?(\d+|\d*\.\d+|\d+,(?!\d{3}$)\d+)([eE][-+]?\d+)?")
_FLAGS = {"": 0.0, "0": 0.0, "false": 0.0, "no": 0.0, "1": 1.0, "true": 1.0, "yes": 1.0}
_OFFSET_COLUMNS = (("from", "to"), ("start", "end"))
# A term this similar to what its offsets hold is the same, misspelt.
_MISSPELT = 0.8


class LabelledRow(NamedTuple):
    """A labelled example. `values` holds a score, or several flags, in place of the label."""

    row: Row
    text: str
    pair: str | None
    aspect: tuple[int, int] | None
    label: str
    values: dict[str, float] | None = None


def read_labelled(
    rows: Iterable[Row], layout: Layout, missing: Sequence[str] = ()
) -> list[LabelledRow]:
    """Turn rows into examples. Those without a label or text are logged and left out."""
    spellings = {fold(label): label for label in layout.labels or ()}
    kept: list[LabelledRow] = []
    left_out: dict[str, list[str]] = {}
    for row in rows:
        text = _text(row, layout.text)
        pair = None if layout.pair is None else _text(row, layout.pair)
        if layout.doubles_quotes:
            text, pair = text.replace('""', '"'), pair and pair.replace('""', '"')
        label = "flags" if layout.flags else _label(row, layout.label)
        if fold(label) in map(fold, missing):
            label = ""
        if label in _NO_LABEL and layout.labels and label not in layout.labels:
            left_out.setdefault(f"the label '{label}'", []).append(row.place)
        elif not label or not (text + (pair or "")).strip():
            reason = "no text" if label else "no label"
            left_out.setdefault(reason, []).append(row.place)
        elif layout.labels and fold(label) not in spellings:
            raise ValueError(
                f"{row.place}: the label {label!r:.40} is none of {', '.join(layout.labels)}. "
                "Correct it, or give all labels with --labels."
            )
        else:
            check_size((text, pair), row.place)
            span = _aspect(row, text, layout.aspect) if layout.aspect else None
            kept.append(LabelledRow(row, text, pair, span, label, _values(row, layout)))
    report_left_out(left_out)
    return _spell_alike(kept, spellings)


def _spell_alike(
    kept: Sequence[LabelledRow], spellings: dict[str, str]
) -> list[LabelledRow]:
    """Give labels that differ only in case their commonest spelling."""
    for label, _ in Counter(example.label for example in kept).most_common():
        if spellings.setdefault(fold(label), label) != label:
            logger.warning("The label %r is read as %r.", label, spellings[fold(label)])
    return [example._replace(label=spellings[fold(example.label)]) for example in kept]


def _cell(row: Row, name: str) -> Any:
    column = match_column(row.values, name)
    if column is None:
        raise ValueError(f"{row.place}: there is no '{name}', which other rows have.")
    return row.values[column]


def _text(row: Row, name: str) -> str:
    cell = _cell(row, name)
    check_text(cell, f"{row.place}: '{name}'")
    return str(cell or "")


def _label(row: Row, name: str) -> str:
    cell = _cell(row, name)
    if isinstance(cell, list | dict):
        raise ValueError(f"{row.place}: '{name}' must be one label, not {cell!r:.40}.")
    return clean_label(unguard(cell) if isinstance(cell, Verbatim) else cell)


def clean_label(cell: object) -> str:
    """Convert a cell to a label, which is empty for a missing value."""
    label = "" if cell is None else unicodedata.normalize("NFKC", str(cell)).strip()
    if _MISSING.fullmatch(label):
        return ""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", label)


def _values(row: Row, layout: Layout) -> dict[str, float] | None:
    if layout.is_score:
        cell = _label(row, layout.label)
        if not _NUMBER.fullmatch(cell) or math.isinf(
            score := float(cell.replace(",", "."))
        ):
            raise ValueError(f"{row.place}: the score {cell!r:.40} is not a number.")
        return {"score": score}
    cells = {name: fold(_label(row, name)) for name in layout.flags}
    for name, cell in cells.items():
        if cell not in _FLAGS:
            raise ValueError(f"{row.place}: '{name}' must be 0 or 1, not {cell!r:.40}.")
    return {name: _FLAGS[cell] for name, cell in cells.items()} or None


def _aspect(row: Row, text: str, name: str) -> tuple[int, int]:
    term = _text(row, name).strip()
    found = [m.span() for m in re.finditer(re.escape(term), text, re.I)] if term else []
    words = [
        (a, b)
        for a, b in found
        if not (text[a - 1 : a].isalnum() or text[b : b + 1].isalnum())
    ]
    found, given = words or found, _offsets(row)
    if given is None:
        if not found:
            raise ValueError(
                f"{row.place}: the aspect {term!r:.40} is not in the text."
            )
        if len(found) > 1:
            message = "%s: %r comes more than once; the first is taken."
            logger.warning(message, row.place, term)
        return found[0]
    start, end = given
    is_inside = 0 <= start < end <= len(text)
    if is_inside and text[start:end].strip() == term:
        return given
    problem = (
        f"{row.place}: characters {start} to {end} are {text[start:end]!r:.40}, "
        f"not {term!r:.40}"
    )
    if found:
        nearest = min(found, key=lambda span: abs(span[0] - start))
        logger.warning("%s; %d to %d are taken.", problem, *nearest)
        return nearest
    likeness = SequenceMatcher(None, text[start:end][:200], term[:200]).ratio()
    if is_inside and likeness >= _MISSPELT:
        logger.warning("%s; the offsets are kept.", problem)
        return given
    raise ValueError(f"{problem}, and the aspect is nowhere else in the text.")


def _offsets(row: Row) -> tuple[int, int] | None:
    for names in _OFFSET_COLUMNS:
        if all(match_column(row.values, name) for name in names):
            start, end = (_label(row, name) for name in names)
            if not start and not end:
                return None
            try:
                return int(start), int(end)
            except ValueError:
                raise ValueError(
                    f"{row.place}: '{names[0]}' and '{names[1]}' must be character offsets, "
                    f"but they are {start!r:.20} and {end!r:.20}."
                ) from None
    return None


def to_input(example: LabelledRow) -> TextInput:
    return TextInput(example.text, example.pair, example.aspect)
