"""The `Names.v1` span getter: entities, proper nouns, handles and hashtags."""

import re
import warnings
from collections.abc import Iterator

from spacy.tokens import Doc, Span, Token

from ..pipeline.doc_inputs import read_pair_gap
from ..text.mentions import TITLES, Mention, NameLinker, count_words
from . import word_lists
from .truecasing import look_up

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
_TAG = re.compile(r"(?<![\w&/])[#@](?=\w*[^\W\d_])\w+")
_KEY_PREFIX = "normnet-name:"


def get_names(doc: Doc) -> list[Span]:
    """Find a doc's names. Each span's label is its type, and one name has one `id_`."""
    text = doc.text
    if text.strip() and not (
        doc.has_annotation("ENT_IOB") or doc.has_annotation("POS")
    ):
        warnings.warn(
            "This Doc has neither entities nor part-of-speech tags, so many names will "
            "be missed. Put a recognizer or a tagger before normnet.",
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
    taken: set[int] = set()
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
            span = _make_span(doc, start, token.i + 1)
            if span.start_char < second < span.end_char or span.start in taken:
                # Its title or number belongs to a tag, or to the pair's other text.
                span = Span(doc, start, token.i + 1, span.label)
            yield span
            start = None


def _is_name_word(token: Token) -> bool:
    if not any(map(str.isalpha, token.text)) or token.like_url or token.like_email:
        return False
    kind = entity_type(token)
    if token.ent_type and not kind and token.text[0].isdigit():
        return False  # "5PM", "10K"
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
    if not token.is_alpha and _holds_name(token.text):
        return True
    entry = look_up(token.text)
    if entry.is_common:
        return not token.is_lower and _is_common_word_in_name(token, is_entity)
    is_proper, is_listed = token.pos_ == "PROPN", entry.kind != "unknown"
    if token.is_lower:
        is_located = _word_before(token).lower() in ("at", "from", "in", "to")
        return is_entity or (is_proper and (is_listed or is_located))
    is_likely = (is_listed or token.pos_ == "NOUN") and len(token) > 2
    return is_entity or is_proper or (is_likely and not token.is_stop)


def _is_common_word_in_name(token: Token, is_entity: bool) -> bool:
    """Check whether an ordinary word has its capital because it is part of a name."""
    kind, before = look_up(token.text).kind, _word_before(token)
    is_proper = token.pos_ == "PROPN"
    after = token.doc[token.i + 1 : token.i + 2]
    opens_name = after.text[:1].isupper() and after[0].pos_ == "PROPN"
    if token.is_stop:  # "Will Smith"
        is_placed = before.isalpha() or (is_proper and opens_name)
        return is_entity and token.is_title and is_placed
    if before[-1:].isalnum():
        return is_entity or (token.pos_ in ("PROPN", "NOUN") and kind != "verb")
    # At the start of a sentence the capital says nothing, but what follows may.
    if opens_name or kind == "noun":
        return is_entity or is_proper
    return is_entity and kind != "verb"


def _word_before(token: Token) -> str:
    return token.nbor(-1).text if token.i else ""


def _holds_name(word: str) -> bool:
    """Check for a name that the tokenizer left joined to symbols, as in "-Drake<3"."""
    parts = re.findall(r"[A-Z][a-z]{2,}", word)
    return any(
        look_up(x).is_name and x.lower() not in word_lists.DATE_WORDS for x in parts
    )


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
    if words in (["&"], ["and"]) and look_up(second.text).kind == "given":
        return False  # Recognizers take two people for a firm.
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
