"""Join the words of each name, and give it a type."""

from collections.abc import Collection, Iterable, Iterator

from spacy.tokens import Doc, Span, Token

from ..text.mentions import TITLES
from . import word_lists
from .layout import Layout
from .name_words import entity_type, find_name_words, is_introduced
from .truecasing import look_up


def find_name_spans(doc: Doc, layout: Layout, taken: Collection[int]) -> Iterator[Span]:
    """Yield the names outside the tokens that are taken, labelled with their types."""
    runs: list[list[Token]] = []
    for token in find_name_words(doc, layout, taken):
        if runs and _are_joined(runs[-1], token, layout, taken):
            runs[-1].append(token)
        else:
            runs.append([token])
    for run in runs:
        if not _is_formula(run):
            yield _make_span(doc[run[0].i : run[-1].i + 1], layout, taken)


def _is_person(name: Span) -> bool:
    """Check for a title, or a given name alone or before a surname."""
    if len(name) > 1 and _is_title(name[0]):
        return True
    if not _is_given(name[0]):
        return False
    is_located = name.start > 0 and name[0].nbor(-1).lower_ in ("in", "near")
    return not (is_located or look_up(name[-1].text).is_common)


def _is_title(token: Token) -> bool:
    return token.lower_.rstrip(".") in TITLES


def _is_given(token: Token) -> bool:
    return token.lang_ == "en" and look_up(token.text).kind == "given"


def _is_ordinary(words: Iterable[Token]) -> bool:
    return all(x.lang_ == "en" and look_up(x.text).is_common for x in words)


def _is_formula(run: list[Token]) -> bool:
    """Check for what letters capitalize though it is no name: "Sir", "Office Manager"."""
    words = {token.lower_ for token in run} - word_lists.ADDRESSEES
    if words <= word_lists.ROLES or all(map(_is_title, run)):
        return True
    first, last = run[0], run[-1]
    if len(run) > 1 and last.lower_ in word_lists.JOBS:
        return _is_ordinary(x for x in run[:-1] if x.lower_ not in word_lists.ROLES)
    opens_line = first.i == 0 or first.nbor(-1).is_space
    is_label = opens_line and last.doc[last.i + 1 : last.i + 2].text == ":"
    return is_label and _is_ordinary(run)


def _are_joined(
    run: list[Token], second: Token, layout: Layout, taken: Collection[int]
) -> bool:
    """Check whether a name's word continues the words before it."""
    first = run[-1]
    if second.i - first.i > 5 or layout.is_parted(first.idx + len(first), second.idx):
        return False
    between = first.doc[first.i + 1 : second.i]
    words = [token.lower_ for token in between if not token.is_space]
    if len(words) > 2 or any(token.i in taken for token in between):
        return False
    one_entity = all(x.ent_iob_ == "I" for x in (*between, second))
    if _is_title(first) and words in ([], ["."]):
        return True
    is_wrapped = not words and "\n" in between.text
    if is_wrapped and _is_person(first.doc[run[0].i : first.i + 1]):
        # A person's name ends with its line, unless a surname is still to come.
        is_surname = not (_is_given(second) or _is_ordinary([second]))
        return (
            (is_surname or one_entity) if len(run) == 1 else (is_surname and one_entity)
        )
    if not words:
        is_tied = "\xa0" in between.text  # A no-break space
        return one_entity or is_tied or not (first.ent_type and second.ent_type)
    if words == [","]:
        return second.lower_.rstrip(".") in word_lists.LEGAL_FORMS
    if words == ["-"] and not (first.whitespace_ or between[0].whitespace_):
        return True
    if len(between) == 1 and between[0].tag_ == "POS":
        # "Joe's Pizza" is one name, and "Obama's Chicago" two.
        return one_entity or (not second.ent_type and look_up(second.text).is_common)
    if words in (["&"], ["and"]) and _is_given(second):
        return False  # Recognizers take two people for a firm.
    return one_entity and all(x.isalnum() or x in ("&", ".") for x in words)


def _make_span(words: Span, layout: Layout, taken: Collection[int]) -> Span:
    """Type a name, and add its title and the numbers of its entity: "Boeing 747"."""
    doc, start, end = words.doc, words.start, words.end

    def is_open(first: int, last: int) -> bool:
        is_parted = layout.is_parted(doc[first].idx, doc[last].idx)
        return not (is_parted or first in taken or last in taken)

    for token in doc[end:]:
        is_number = token.is_digit and len(token) < 5 and token.ent_iob_ == "I"
        if not (is_number and entity_type(token) and is_open(end - 1, end)):
            break
        end += 1
    for first in (start - 1, start - 2):
        if first >= 0 and doc[first:start].text.lower().rstrip(".") in TITLES:
            start = first if doc[first].is_title and is_open(first, start) else start
            break
    return Span(doc, start, end, _choose_type(doc[start:end], layout))


def _choose_type(name: Span, layout: Layout) -> str:
    """Go by the recognizer's label, unless the words or their place say otherwise."""
    if _is_person(name):
        return "PERSON"
    kind = next(filter(None, map(entity_type, reversed(name))), "NAME")
    is_long, last = len(name) > 1, name[-1].lower_.rstrip(".")
    if is_long and name[0].lower_ in ("hurricane", "storm", "typhoon"):
        return "EVENT"
    if is_long and last in word_lists.GROUP_CLOSERS | word_lists.LEGAL_FORMS:
        return "GROUP"
    if is_long and last in word_lists.PLACE_CLOSERS:
        return "PLACE"
    if is_introduced(name[0], layout):
        is_office = is_long and kind == "GROUP" and look_up(last).is_common
        return kind if is_office else "PERSON"
    if kind == "PERSON" and name[0].pos and _is_ordinary(name):
        return "NAME"  # "Invalid Password"
    return kind
