"""The `Names.v1` span getter: entities, proper nouns, handles and hashtags."""

import re
import warnings
from collections.abc import Iterator

from spacy.tokens import Doc, Span, Token

from ..base.doc_inputs import read_pair_gap
from ..mentions import TITLES, Mention, NameLinker, count_words
from . import word_lists
from .casing import look_up

_LABELS_BY_TYPE = {
    "PERSON": "PER PERS PERSON PERSNAME PS PRS",
    "GROUP": "CORP CORPORATION GROUP GRP NORP OG ORG ORGANISATION ORGANIZATION ORGNAME",
    "PLACE": "FAC FACILITY GEOGNAME GPE LC LOC LOCATION PLACE PLACENAME",
    "PRODUCT": "CW LAW PROD PRODUCT WORK_OF_ART",
    "EVENT": "EVE EVENT EVN EVT",
    "NAME": "LANGUAGE MISC",
    "": "AGE CARDINAL DATE DT DURATION MONEY MSR NUM NUMBER ORDINAL PERCENT QT QUANTITY "
    "TI TIME TME",
}
_TYPES = {x: name for name, row in _LABELS_BY_TYPE.items() for x in row.split()}
_TAG = re.compile(r"(?<![\w&/])(?:#(?=\w*[^\W\d_])|@)\w+")
_KEY_PREFIX = "normnet-name:"


def get_names(doc: Doc) -> list[Span]:
    """Find a doc's names. Each span's label is its type, and one name has one `id_`."""
    text = doc.text
    if text.strip() and not (
        doc.has_annotation("ENT_IOB") or doc.has_annotation("POS")
    ):
        warnings.warn(
            "This Doc has neither entities nor part-of-speech tags, so only handles and "
            "hashtags are found as names. Put a recognizer or a tagger before normnet.",
            stacklevel=1,
        )
    spans = sorted(_find(doc, text), key=lambda span: span.start)
    mentions = [Mention.at(text, x.start_char, x.end_char, x.label_) for x in spans]
    linker = NameLinker()
    first: dict[int, Span] = {}
    numbers = {}
    for i in sorted(range(len(spans)), key=lambda i: _rank(mentions[i])):
        numbers[i] = linker.link(mentions[i])
        first.setdefault(numbers[i], spans[i])
    titled = {numbers[i] for i, span in enumerate(spans) if _is_person(span)}
    for i, span in enumerate(spans):
        chief = first[numbers[i]]
        is_person = numbers[i] in titled and chief.label_ in ("GROUP", "NAME")
        kind = "PERSON" if is_person else chief.label_
        spans[i] = Span(
            doc, span.start, span.end, kind, span_id=_KEY_PREFIX + chief.text
        )
    return spans


def name_key(span: Span) -> str | None:
    """Give the fullest wording of a name that `get_names` found, else None."""
    return (
        span.id_.removeprefix(_KEY_PREFIX) if span.id_.startswith(_KEY_PREFIX) else None
    )


def entity_type(token: Token) -> str:
    """Translate a token's entity label to a type; "" for none, a date or a number."""
    label = re.sub(r"^[BILU]-", "", token.ent_type_.upper())
    return _TYPES.get(label, re.sub(r"[^A-Z]", "", label) or "NAME" * bool(label))


def _rank(mention: Mention) -> tuple[int, bool]:
    return -count_words(mention), mention.type in ("HANDLE", "HASHTAG", "NAME")


def _find(doc: Doc, text: str) -> Iterator[Span]:
    taken = set()
    for match in _TAG.finditer(text):
        label = "HANDLE" if match[0][0] == "@" else "HASHTAG"
        span = doc.char_span(*match.span(), label, alignment_mode="expand")
        if span is not None and span.start not in taken:
            taken.update(range(span.start, span.end))
            yield span
    is_name = [token.i not in taken and _is_name_word(token) for token in doc]
    # A tagger that knows a name in one sentence may miss it in the next.
    known = {x.text for x in doc if is_name[x.i] and x.is_title and not _is_common(x)}
    for token in doc:
        is_name[token.i] |= token.text in known and token.i not in taken
    second = (read_pair_gap(doc) or (0, 0))[1]
    start = None
    named = [token for token in doc if is_name[token.i]]
    for token, following in zip(named, [*named[1:], None], strict=False):
        start = token.i if start is None else start
        if (
            following is None
            or token.idx < second <= following.idx
            or not taken.isdisjoint(range(token.i, following.i))
            or not _are_joined(token, following)
        ):
            yield _make_span(doc, start, token.i + 1)
            start = None


def _is_name_word(token: Token) -> bool:
    if not any(map(str.isalpha, token.text)) or token.like_url or token.like_email:
        return False
    kind = entity_type(token)
    if kind and not token.pos_:
        return token.lower_ not in word_lists.ARTICLES
    if token.lang_ != "en":
        is_content = token.pos_ not in ("DET", "ADP", "CCONJ", "AUX", "PRON")
        return bool(kind and is_content) or (
            token.pos_ == "PROPN" and not token.ent_type
        )
    word = token.lower_
    if word in word_lists.CHAT_WORDS or word.startswith("http") or token.tag_ == "POS":
        return False
    if word.rstrip(".") in word_lists.DATE_WORDS and kind != "PERSON":
        return False
    if kind and token.ent_type_ not in _TYPES:
        return True  # The user's own label.
    return _looks_named(token, bool(kind))


def _looks_named(token: Token, is_entity: bool) -> bool:
    """Weigh an English word's tags against what the word list knows of it."""
    entry, doc, i = look_up(token.text), token.doc, token.i
    before, after = doc[max(0, i - 1) : i].text, doc[i + 1 : i + 2]
    is_proper = token.pos_ == "PROPN"
    if token.is_lower:
        is_located = before.lower() in ("at", "from", "in", "to")
        is_listed = entry.kind != "unknown"
        return not entry.is_common and (
            is_entity or (is_proper and (is_listed or is_located))
        )
    if not entry.is_common:
        is_sure = entry.kind != "unknown" or token.pos_ == "NOUN"
        return (
            is_entity or is_proper or (is_sure and len(token) > 2 and not token.is_stop)
        )
    if token.is_stop:
        return is_entity and token.is_title and before.isalpha()
    if not before[-1:].isalnum():
        # At the start of a sentence the capital says nothing, but what follows may.
        opens_name = after.text[:1].isupper() and after[0].pos_ == "PROPN"
        return (is_entity or is_proper) and (
            opens_name or entry.kind == "noun" or (is_entity and entry.kind != "verb")
        )
    return is_entity or (token.pos_ in ("PROPN", "NOUN") and entry.kind != "verb")


def _is_common(token: Token) -> bool:
    return token.lang_ == "en" and not look_up(token.text).is_name


def _are_joined(first: Token, second: Token) -> bool:
    """Check whether two name words, with none between them, are parts of one name."""
    between = first.doc[first.i + 1 : second.i]
    words = [token.lower_ for token in between if not token.is_space]
    if between.text.count("\n") > 1 or len(words) > 2:
        return False
    one_entity = all(x.ent_iob_ == "I" for x in (*between, second))
    if first.lower_.rstrip(".") in TITLES and words in ([], ["."]):
        return True
    if not words:
        return one_entity or not (first.ent_type and second.ent_type)
    if words == ["-"] and not (first.whitespace_ or between[0].whitespace_):
        return True
    if len(between) == 1 and between[0].tag_ == "POS":
        # "Joe's Pizza" is one name, and "Obama's Chicago" two.
        return one_entity or (not second.ent_type and look_up(second.text).is_common)
    return one_entity and all(x.isalnum() or x in ("&", ".") for x in words)


def _make_span(doc: Doc, start: int, end: int) -> Span:
    """Type a name, and add its title and the numbers of its entity: "Boeing 747"."""
    while end < len(doc) and doc[end].ent_iob_ == "I" and doc[end].is_digit:
        if not entity_type(doc[end]):
            break
        end += 1
    for first in (start - 1, start - 2):
        if first >= 0 and doc[first:start].text.lower().rstrip(".") in TITLES:
            start = first if doc[first].is_title else start
            break
    name = doc[start:end]
    kind = next(filter(None, map(entity_type, reversed(name))), "NAME")
    if len(name) > 1 and name[0].lower_ in ("hurricane", "storm", "typhoon"):
        kind = "EVENT"
    is_known = kind in _LABELS_BY_TYPE
    return Span(doc, start, end, "PERSON" if is_known and _is_person(name) else kind)


def _is_person(name: Span) -> bool:
    """Check for a title, or a given name alone or before a surname."""
    if len(name) > 1 and name[0].lower_.rstrip(".") in TITLES:
        return True
    if name[0].lang_ != "en" or look_up(name[0].text).kind != "given":
        return False
    is_located = name.start > 0 and name[0].nbor(-1).lower_ in ("in", "near")
    return not (is_located or look_up(name[-1].text).is_common)
