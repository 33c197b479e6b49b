"""Read a row's text, pair or aspect."""

import logging
import re
from difflib import SequenceMatcher

from ..formats.known_datasets import Layout
from ..formats.rows import Row, check_size, check_text, match_column
from ..text.edits import Range
from ..text.inputs import TextInput
from .labels import clean_label

logger = logging.getLogger(__name__)

OFFSET_COLUMNS = (("from", "to"), ("start", "end"))
# A term this similar to what its offsets hold is the same, misspelt.
_MISSPELT = 0.8


def read_item(row: Row, layout: Layout) -> TextInput:
    """Read and check a row's input. A blank text has no aspect."""
    text = _text(row, layout.text)
    pair = None if layout.pair is None else _text(row, layout.pair)
    if layout.doubles_quotes:
        text, pair = text.replace('""', '"'), pair and pair.replace('""', '"')
    check_size((text, pair), row.place)
    if layout.aspect and text.strip():
        return TextInput(text, aspect=_aspect(row, text, layout.aspect))
    return TextInput(text, pair)


def _text(row: Row, name: str) -> str:
    if (column := match_column(row.values, name)) is None:
        raise ValueError(f"{row.place}: there is no '{name}', which other rows have.")
    check_text(row.values[column], f"{row.place}: '{name}'")
    return str(row.values[column] or "")


def _aspect(row: Row, text: str, name: str) -> Range:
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


def _offsets(row: Row) -> Range | None:
    for names in OFFSET_COLUMNS:
        if all(match_column(row.values, name) for name in names):
            start, end = (clean_label(row.get(name)) for name in names)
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
