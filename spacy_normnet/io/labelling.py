"""Give each row its labels, by rules that need the whole file.

`label_cells` reads single cells. This module then decides what an empty cell means, takes
out the marks for missing values, gives each label one spelling, and refuses labels that
are likely to be mistakes. docs/reference/labels.md states the rules for users.
"""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from .columns import Columns
from .examples import LabelledData
from .label_cells import (
    BLANK,
    EMPTY,
    EMPTY_LIST,
    FLAGS,
    Labels,
    choose_spellings,
    clean_label,
    find_placeholders,
    fold_label,
    is_number,
    read_cells,
    read_flags,
    refuse_combinations,
    split_known,
)
from .new_labels import MARK, find_meant
from .rows import Layout, Row, show_columns

logger = logging.getLogger(__name__)

# More labels than this, with so few rows each, are taken for IDs or texts.
_MANY_LABELS, _FEW_ROWS = 1000, 20
# If a file has this many times the training data's odds of an empty cell, it is likely
# that nobody has looked at most of those rows.
_MAX_ODDS_RATIO = 5


def label_rows(
    rows: Sequence[Row],
    name: str,
    layout: Layout,
    columns: Columns,
    like: LabelledData | None,
    optional: bool,
) -> tuple[list[Labels], bool]:
    """Read and check the labels. The arguments are those of `read_labelled`.

    RETURNS (tuple[list[Labels], bool]): Each row's labels, and whether the data is
        multi-label.
    """
    separator = None if columns.separator == "none" else columns.separator
    missing = set(map(fold_label, columns.missing or ())) - {""}
    declared = like.labels if like else layout.flags or columns.labels
    allowed = {fold_label(x): x for x in declared or layout.labels or ()}
    if layout.flags:
        found = [read_flags(row, layout.flags, missing) for row in rows]
    else:
        found = read_cells(rows, layout.label, separator)
    if optional and like and set(found) == {()}:
        # Zeros in every row are a template's defaults, which nobody has looked at.
        found = [EMPTY_LIST] * len(found)

    is_stated = bool(layout.flags or separator)
    sizes = {len(set(map(fold_label, x))) for x in set(found) if x is not None}
    is_multi_label = like.is_multi_label if like else is_stated or bool(sizes - {1})
    if is_multi_label and not layout.flags:
        found = [_read_short_forms(x, allowed) for x in found]

    # At most one kind of empty cell is a negative example, to which no label applies.
    negative = None
    if is_multi_label and "[]" not in missing and set(filter(None, found)) - EMPTY:
        if EMPTY_LIST in found:
            negative = EMPTY_LIST
        elif not (optional or () in found) and _writes_no_as_blank(rows, layout):
            negative = BLANK if is_stated or like else None
    if negative and like and _is_unfinished(found, negative, like):
        if optional:
            negative = None
        # Without the training rows, nothing speaks against a file's many empty lists.
        elif not is_stated and (like.examples or negative == BLANK):
            raise ValueError(
                f"{name}: {found.count(negative):,} of {len(found):,} rows have an empty "
                'label. If nobody has labelled them, give --missing "[]". If no label '
                'applies to them, write "none" there, or give --label-separator ";".'
            )
    if count := found.count(negative or EMPTY_LIST):
        logger.warning(
            "%s: %s", name, _explain_empty(count, negative, is_multi_label, like)
        )
    found = [(() if x == negative else None) if x in EMPTY else x for x in found]

    labels = {label for x in found for label in x or ()}
    absent = {x for x in labels if fold_label(x) in missing}
    # "conflict" is SemEval's mark of mixed polarity.
    marks = find_placeholders(labels) | (
        labels & {"conflict"} if layout.labels else set()
    )
    if marks := {x for x in marks - absent if fold_label(x) not in allowed}:
        logger.warning(
            f"{name}: {show_columns(sorted(marks))} is read as a missing label. If it is a "
            "label, list all labels with --labels."
        )
    absent |= marks
    found = [x and (tuple(y for y in x if y not in absent) or None) for x in found]

    # Each label, with the place of each row that has it.
    places: dict[str, list[str]] = {}
    for row, some in zip(rows, found, strict=True):
        for label in some or ():
            places.setdefault(label, []).append(row.place)
    may_add = bool(optional and like and like.examples and not columns.labels)
    if may_add and like:
        allowed |= {fold_label(x): x for x in find_meant(rows, found, like)}
    if allowed:
        spellings = _spell_like(places, allowed, like, may_add)
    else:
        spellings = choose_spellings(label for x in found for label in x or ())
        _check_labels(set(spellings.values()), places, len(rows), name, layout.label)
        if not is_multi_label and columns.separator is None:
            refuse_combinations(spellings, name)
    for label, spelling in spellings.items():
        if label != clean_label(spelling):
            logger.warning("The label %r is read as %r.", label, spelling)
    found = [x and tuple(sorted({spellings[y] for y in x})) for x in found]
    for row, some in zip(rows, found, strict=True):
        if like and not is_multi_label and some is not None and len(some) != 1:
            raise ValueError(
                f"{row.place}: this row has {len(some)} labels, but {like.name} has one "
                "for each row. Give it one."
            )
    return found, is_multi_label


def _read_short_forms(labels: Labels, allowed: dict[str, str]) -> Labels:
    """Read what people type in a cell for several labels: "none", or "food, water"."""
    if labels is None or len(labels) != 1:
        return labels
    if fold_label(labels[0]) == "none" and "none" not in allowed:
        return ()
    return split_known(labels[0], allowed)


def _writes_no_as_blank(rows: Sequence[Row], layout: Layout) -> bool:
    """Check that a file has no other way to say "no": no 0 in its flags, and no list."""
    if layout.flags:
        return all(
            FLAGS.get(fold_label(x.get(y)), True) for x in rows for y in layout.flags
        )
    return not any(
        str(x.get(layout.label)).lstrip().startswith(("[", "{")) for x in rows
    )


def _is_unfinished(found: Sequence[Labels], empty: Labels, like: LabelledData) -> bool:
    """Check whether empty cells are far commoner than the negative examples in `like`.

    This compares an odds ratio with `_MAX_ODDS_RATIO`. A model comes without rows, and is
    assumed to have seen one negative example for every ten others.
    """
    labelled = sum(1 for x in found if x and x not in EMPTY)
    theirs = Counter(bool(x.labels) for x in like.examples) or {True: 10, False: 1}
    return (
        found.count(empty) * theirs[True] > _MAX_ODDS_RATIO * labelled * theirs[False]
    )


def _explain_empty(
    count: int, negative: Labels, is_multi_label: bool, like: LabelledData | None
) -> str:
    """Say how the empty cells were read, and how to have them read the other way."""
    if negative:
        return (
            f"a row may have several labels, and no label applies to the {count:,} empty "
            'row(s). If nobody has labelled them, give --missing "[]".'
        )
    empty = "an empty list" + " or only zeros" * is_multi_label
    message = f"the {count:,} row(s) with {empty} are read as unlabelled."
    if is_multi_label:
        return f'{message} Where no label applies, write "none".'
    advice = ' If a row may have any number of labels, give --label-separator ";".'
    return message if like else message + advice


def _spell_like(
    places: dict[str, list[str]],
    allowed: dict[str, str],
    like: LabelledData | None,
    may_add: bool,
) -> dict[str, str]:
    """Map each label in `places` to its spelling among the allowed ones, or refuse it.

    may_add (bool): Whether the file could add labels, as the error then says.
    """
    # A spreadsheet takes the zeros off a code such as "007".
    keys = {str(int(x)): y for x, y in allowed.items() if x.isdecimal()} | allowed
    if other := [x for x in places if fold_label(x) not in keys]:
        place, known = places[other[0]][0], show_columns(sorted(allowed.values()))
        raise ValueError(
            f"{place}: this file has labels that {like.name} lacks: "
            f"{show_columns(sorted(other))}. Its labels are {known}. Rename the others, "
            "or leave them out with --missing."
            + f" To add a label, write yes beside it in a column '{MARK}'."
            * may_add
            if like
            else f"{place}: the label {other[0]!r:.40} is none of {known}. Correct it, "
            "or give all labels with --labels."
        )
    return {label: keys[fold_label(label)] for label in sorted(places)}


def _check_labels(
    labels: set[str], places: dict[str, list[str]], rows: int, name: str, column: str
) -> None:
    """Refuse labels that nobody has declared, if they are likely to be mistakes."""
    if len(labels) > max(_MANY_LABELS, rows / _FEW_ROWS):
        raise ValueError(
            f"{name}: '{column}' has {len(labels):,} labels in {rows:,} rows. Is that the "
            "right column? Name another with --label-column, or list them with --labels."
        )
    # A lone cell such as "about 2" would become a class of its own.
    words = [x for x in places if not is_number(x)]
    if len(words) == 1 and len(places) > 2 and len(places[words[0]]) == 1:
        raise ValueError(
            f"{places[words[0]][0]}: the label {words[0]!r:.40} comes once, and all others "
            "are numbers. Correct it, leave it out with --missing, or give all labels "
            "with --labels."
        )
    for label in sorted(labels):
        # "1.1" and "1.10" may be one number, unless "1.9" shows that they are codes.
        parts = re.fullmatch(r"(-?\d+)\.(\d+0)", label)
        is_code = parts and f"{parts[1]}.{int(parts[2]) - 1}" in labels
        if parts and label.rstrip("0") in labels and not is_code:
            raise ValueError(
                f"{name} has the labels {label.rstrip('0')} and {label}. If they are one, "
                "spell them alike. If not, give all labels with --labels."
            )
        if label in ("NA", "None"):
            advice = f"If it is a missing value, give --missing {label}."
            logger.warning("%s: '%s' is read as a label. %s", name, label, advice)
