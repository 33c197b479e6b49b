"""Tell a label that somebody means to add from a slip, a note or a renamed label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import regex

from .examples import LabelledData
from .label_cells import FLAGS, Labels, choose_spellings, fold_label, is_number
from .rows import Row

# A column that says that a row's new label is meant. `label` writes it.
MARK = "is_new_label"
# The column in which `check-labels` writes the model's answer.
SUGGESTED = "suggested_label"

_LEAST_ROWS = 3
# What people write when they cannot choose.
_NOTE = regex.compile(
    r"x|skip|ignore|todo|tbd|maybe|idk|un(sure|clear|known)|not sure|don.?t know|.*\?"
)
# Two labels look alike from this ratio of difflib on.
_ALIKE = 0.8
# A known label may have been renamed if so many rows should have it, and none does.
_EXPECTED_ROWS = 3


def find_similar(label: str, known: Iterable[str]) -> str | None:
    """Return a known label of which this one may be a misspelling or an abbreviation."""
    key, spellings = fold_label(label), {fold_label(x): x for x in known}
    close = get_close_matches(key, spellings, 1, _ALIKE)
    close += [x for x in spellings if x.startswith(key)]
    return spellings[close[0]] if close else None


def find_meant(
    rows: Sequence[Row], found: Sequence[Labels], training: LabelledData
) -> list[str]:
    """List the labels of a file that the training data lacks, and that are clearly meant.

    A label is meant if a row marks it so. It also is if three rows have it, it looks unlike
    all known labels, and the file does not seem to call a known label by another name.

    found (Sequence[Labels]): Each row's labels.
    """
    known = set(map(fold_label, training.labels))
    spellings = choose_spellings(x for labels in found for x in labels or ())
    counts = Counter(spellings[x] for labels in found for x in labels or ())
    # A spreadsheet takes the zeros off a code such as "007".
    codes = {str(int(x)) for x in known if x.isdecimal()}
    new = [x for x in counts if fold_label(x) not in known | codes]
    marked = {
        spellings[label]
        for row, labels in zip(rows, found, strict=True)
        for label in labels or ()
        if FLAGS.get(fold_label(row.values.get(MARK)))
    }
    used = known.intersection(map(fold_label, counts))
    shares = Counter(fold_label(y) for x in training.examples for y in x.labels or ())
    expected = counts.total() * max((shares[x] for x in known - used), default=0)
    is_renamed = expected >= _EXPECTED_ROWS * shares.total() if used else len(new) > 1
    return [
        label
        for label in new
        if label in marked
        or (counts[label] >= _LEAST_ROWS and not is_renamed and is_apart(label, known))
    ]


def is_note(label: str) -> bool:
    """Check whether a cell says that somebody could not choose a label."""
    return bool(_NOTE.fullmatch(fold_label(label)))


def is_apart(label: str, labels: Iterable[str]) -> bool:
    """Check that a label is of the known ones' sort, but is not made from one of them."""
    key, known = fold_label(label), set(map(fold_label, labels))
    words = regex.split(r"[\W_]+", key)
    parts = words + regex.split(r"\s*[^\w\s-]\s*", key)
    longest = max(len(regex.split(r"[\W_]+", x)) for x in known)
    return not (
        is_number(key) not in map(is_number, known)
        or is_note(label)
        or len(key.split()) > longest + 1
        or any(x in known for x in parts)
        or find_similar(label, known)
    )
