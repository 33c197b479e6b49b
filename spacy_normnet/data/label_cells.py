"""Read the labels in each row: one, a list, a cell with a separator, flags or a score."""

import ast
import json
import math
import re
from collections.abc import Collection, Sequence
from typing import Any

from ..formats.rows import Row, check_text
from .labels import clean_label, find_placeholders, fold_label, is_number

# None is a row that nobody has labelled.
Labels = tuple[str, ...] | None

_FLAGS = dict.fromkeys(("", "0", "false", "no", "n"), False)
_FLAGS |= dict.fromkeys(("1", "true", "yes", "y", "x"), True)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
# As JSON, Python and numpy print a list. "[bug]" alone may be a label.
_LIST = re.compile(rf"[\[({{]\s*((?:{_QUOTED.pattern})[\s,]*+)*+[\])}}]|\[.*,.*\]")
_SEPARATORS = (";", "|", ",", "\n", "/", "+", " ")


def read_score(row: Row, name: str) -> float | None:
    cell = fold_label(row.get(name)).replace("\u2212", "-")
    if not cell or find_placeholders([cell]):
        return None
    if not is_number(cell) or math.isinf(score := float(cell.replace(",", "."))):
        raise ValueError(f"{row.place}: the score {cell!r:.40} is not a number.")
    return score


def read_flags(
    row: Row, names: Sequence[str], missing: Collection[str], optional: bool
) -> Labels:
    """Read columns of 0 and 1. A blank is 0, unless labels are optional and all are."""
    cells = {name: fold_label(row.get(name)) for name in names}
    if (optional and not any(cells.values())) or set(cells.values()) & set(missing):
        return None
    for name, cell in cells.items():
        if not cell and str(row.get(name) or "").strip():
            return None  # Such as "n/a", which is no 0.
        if cell not in _FLAGS:
            raise ValueError(f"{row.place}: '{name}' must be 0 or 1, not {cell!r:.40}.")
    return tuple(name for name, cell in cells.items() if _FLAGS[cell])


def read_cells(rows: Sequence[Row], name: str, separator: str | None) -> list[Labels]:
    """Read a column of labels. A blank cell gives None, and an empty list no labels."""
    cells = [row.get(name) for row in rows]
    has_lists = any(isinstance(x, str) and _LIST.fullmatch(x.strip()) for x in cells)
    found: list[Labels] = []
    for row, cell in zip(rows, cells, strict=True):
        if isinstance(cell, str):
            check_text(cell, f"{row.place}: '{name}'")
            cell = _split(cell, has_lists, separator, row.place)
        found.append(_to_labels(cell, f"{row.place}: '{name}'"))
    lists = [x for x in found if x is not None]
    is_binary = {label for x in lists for label in x} == {"0", "1"}
    if is_binary and min(map(len, lists)) == max(map(len, lists)) > 1:
        raise ValueError(
            f"{rows[0].place}: '{name}' holds lists of 0 and 1, which name no labels. List "
            "the labels by name, or give each a column and name those with --multi-label."
        )
    return found


def _split(cell: str, has_lists: bool, separator: str | None, place: str) -> Any:
    text = cell.strip()
    if has_lists and (_LIST.fullmatch(text) or text[:1] + text[-1:] == "[]"):
        if text[1:].lstrip()[0] not in "'\"":
            return text[1:-1].split(",")
        try:
            items = _QUOTED.findall(text)
            return [(json.loads if x[0] == '"' else ast.literal_eval)(x) for x in items]
        except (ValueError, SyntaxError):
            raise ValueError(f"{place}: cannot read the list {text!r:.40}.") from None
    if separator and (label := clean_label(cell)):
        return label.split(separator)
    return cell


def _to_labels(cell: Any, subject: str) -> Labels:
    if isinstance(cell, dict) and all(
        isinstance(x, int | float) for x in cell.values()
    ):
        cell = [label for label, value in cell.items() if value >= 0.5]  # spaCy's cats
    is_list = isinstance(cell, list | tuple | set | frozenset)
    items = cell if is_list else [cell]
    if any(isinstance(x, list | dict) for x in items):
        raise ValueError(f"{subject} must be a label or a list, not {cell!r:.40}.")
    labels = tuple(filter(None, map(clean_label, items)))
    return labels if is_list else labels or None


def split_known(cell: str, known: Collection[str]) -> tuple[str, ...]:
    """Split a cell into known labels, given by their keys, if a usual separator does so."""
    if fold_label(cell) not in known:
        for separator in _SEPARATORS:
            parts = tuple(filter(None, map(clean_label, cell.split(separator))))
            if parts and all(fold_label(part) in known for part in parts):
                return parts
    return (cell,)


def refuse_combinations(labels: Collection[str], name: str) -> None:
    """Refuse cells such as "food;water", which would each become a class of their own."""
    for separator in _SEPARATORS:
        if combined := _find_combinations(labels, separator):
            shown = "$'\\n'" if separator == "\n" else f'"{separator}"'
            raise ValueError(
                f"{name}: {combined[0]!r:.60} looks like several labels in one cell. If it "
                f"is, give --label-separator {shown}. If each cell is one label, give "
                "--label-separator none."
            )


def _find_combinations(labels: Collection[str], separator: str) -> list[str]:
    """Find the cells whose parts are labels too, unlike those of "Sci/Tech"."""
    cells = {x: [fold_label(y) for y in x.split(separator)] for x in sorted(labels)}
    joined = {x: parts for x, parts in cells.items() if len(parts) > 1 and all(parts)}
    # In a hierarchy, such as "alarm/set", each part keeps to its own level.
    free = {parts[0] for parts in cells.values() if len(parts) == 1}
    free |= {x[0] for x in joined.values()} & {x[-1] for x in joined.values()}
    # Names of labels have these signs seldom, and only before a space.
    is_rare = separator in ";|"
    unspaced = re.compile(r"[;|]\S|\D,\S|,[^\d\s]")
    found = [
        cell
        for cell, parts in joined.items()
        if (any if is_rare else all)(part in free for part in parts)
        or any(separator in x for x in unspaced.findall(cell) if separator in ";|,")
    ]
    return found if 2 * len(found) >= len(joined) else []
