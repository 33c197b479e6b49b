"""Decide which words of a parsed text belong to names."""

import re
from collections.abc import Collection

from spacy.tokens import Doc, Token

from . import word_lists
from .layout import Layout
from .truecasing import is_misspelt, look_up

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
_BEFORE_NOUNS = ("ADJ", "DET", "NUM", "PRON")
_INTRODUCTION = re.compile(
    r"(?i)(?:\b(?:dear|hello|hey|hi|name is|name's) "
    r"|\b(?:best|cheers|regards|sincerely|thank you|thanks|wishes|yours),?\s*\n\s*)\Z"
)


def label_type(label: str) -> str:
    """Translate an entity label to a type; "" for none, a date or a number."""
    if label in _TYPES or not label:
        return _TYPES.get(label, "")
    label = re.sub(r"^[BILU]-", "", label.upper())
    return _TYPES.get(label, re.sub(r"[^A-Z]", "", label) or "NAME")


def entity_type(token: Token) -> str:
    return label_type(token.ent_type_)


def find_name_words(doc: Doc, layout: Layout, taken: Collection[int]) -> list[Token]:
    """List the words of names, among the tokens that are not taken."""
    free = [x for x in doc if x.i not in taken and any(map(str.isalpha, x.text))]
    found = {token.i for token in free if _is_name_word(token, layout)}
    if doc.lang_ == "en":
        found |= {x.i for x in free if _is_abbreviation(x, found, layout)}
        found |= {x.i for x in free if _extends_name(x, found, layout)}
    # A tagger that knows a name in one sentence may miss it in the next.
    known = {y for x in free if x.i in found for y in _spellings(x)}
    return [token for token in free if token.i in found or token.text in known]


def is_introduced(token: Token, layout: Layout) -> bool:
    """Check for the place of a person's name: after a greeting, or under a closing."""
    before = layout.plain[max(0, token.idx - 40) : token.idx]
    return _INTRODUCTION.search(before) is not None


def _spellings(token: Token) -> tuple[str, ...]:
    """List how a name's word may be written elsewhere, and be sure to mean the name."""
    if not token.is_title or token.is_stop:
        return ()
    if token.lang_ != "en":
        return (token.text,)
    entry = look_up(token.text)
    if entry.is_common:
        return ()
    return (token.text,) if entry.kind == "either" else (token.text, token.lower_)


def _is_name_word(token: Token, layout: Layout) -> bool:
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
    entry, is_title = look_up(token.text), layout.written(token).istitle()
    if entry.is_common and token.is_lower and not is_title:
        return False
    is_date = token.lower_.rstrip(".").replace("days", "day") in word_lists.DATE_WORDS
    if (is_date and kind != "PERSON") or _is_never_name(token):
        return False
    if not token.is_alpha and _holds_name(token.text):
        return True
    if not entry.is_common:
        return _is_rare_word_in_name(token, bool(kind), layout)
    if is_title and is_introduced(token, layout):
        return not (token.is_stop or entry.kind == "verb") or token.lower_ == "will"
    # An entity that runs on from the line above says nothing of this one.
    is_entity = bool(kind) and not (
        token.ent_iob_ == "I" and layout.is_parted(token.idx - 1, token.idx)
    )
    return not token.is_lower and _is_common_word_in_name(token, is_entity, layout)


def _is_never_name(token: Token) -> bool:
    word, after = token.lower_.rstrip("."), token.doc[token.i + 1 : token.i + 2]
    if word in word_lists.FIELD_LABELS:  # "Tel: 555", but not "Tel Aviv"
        return not after.text.istitle()
    if len(word) == 1 and after.text == ":":
        return True
    if word in ("good", "morning", "afternoon", "evening"):
        pairs = f"{_word_before(token)} {word} {after.text}".lower()
        return re.search("good (morning|afternoon|evening)", pairs) is not None
    is_listed = word in word_lists.CHAT_WORDS or word in word_lists.GREETINGS
    return is_listed or word.startswith("htt") or token.tag_ == "POS"


def _is_rare_word_in_name(token: Token, is_entity: bool, layout: Layout) -> bool:
    """Weigh the tags of a word that is listed as a name, or not listed at all."""
    kind, is_proper = look_up(token.text).kind, token.pos_ == "PROPN"
    is_listed = kind != "unknown"
    if len(token) < 3 and layout.written(token).islower():
        return is_entity and is_listed
    if not token.is_lower:
        is_likely = (is_listed or _may_be_noun(token)) and len(token) > 2
        if is_entity or is_proper or (is_likely and not token.is_stop):
            return True
    elif (is_entity and (is_listed or len(token) > 3)) or (is_proper and is_listed):
        return True
    if token.is_stop or not token.is_alpha or len(token) < 3:
        return False
    if is_introduced(token, layout):
        return is_listed or not is_misspelt(token.text)
    before = _word_before(token).lower()
    if is_proper and before in ("at", "from", "in", "to"):
        return True
    # From a writer who does not mind capitals, a noun that is no known word is a name.
    if not layout.is_casual:
        return False
    if is_listed:
        return token.tag_ == "NN" and not (
            token.i and token.nbor(-1).pos_ in _BEFORE_NOUNS
        )
    is_sure = is_proper and len(token) > 4
    return is_sure or (
        _may_be_noun(token) and len(token) > 3 and not is_misspelt(token.text)
    )


def _is_common_word_in_name(token: Token, is_entity: bool, layout: Layout) -> bool:
    """Check whether an ordinary word has its capital because it is part of a name."""
    kind, before = look_up(token.text).kind, _word_before(token)
    is_proper = token.pos_ == "PROPN"
    after = token.doc[token.i + 1 : token.i + 2]
    opens_name = after.text[:1].isupper() and after[0].pos_ == "PROPN"
    if token.is_upper and len(token) == 2 and is_proper and is_entity:
        return True  # "CA", "IT"
    if token.is_stop:  # "Will Smith"
        is_placed = before.isalpha() or (is_proper and opens_name)
        return is_entity and token.is_title and is_placed
    if token.pos_ in ("VERB", "INTJ") or (kind == "adjective" and not is_entity):
        return False
    if before[-1:].isalnum():
        return is_entity or (_may_be_noun(token) and kind != "verb")
    # At the start of a sentence the capital says nothing, but what follows may.
    if opens_name or any(
        layout.written(x).istitle() and _may_be_noun(x) for x in after
    ):
        return is_entity or is_proper
    return is_entity and kind != "verb"


def _is_abbreviation(token: Token, found: Collection[int], layout: Layout) -> bool:
    """Check for an initial after a name's word, or a state: "Ann K", "Portland, OR"."""
    if token.i - 1 in found:
        is_initial = re.fullmatch(r"[B-HJ-Z]|[A-Za-z]\.", layout.written(token))
        return bool(is_initial) and not _is_never_name(token)
    if token.i - 2 not in found or _word_before(token) != ",":
        return False
    is_code = re.fullmatch("[A-Z]{2}", layout.written(token))
    return bool(is_code) and entity_type(token.nbor(-2)) == "PLACE"


def _extends_name(token: Token, found: Collection[int], layout: Layout) -> bool:
    """Check for a common noun that belongs to the name beside it: "Boston Marathon Begins"."""
    is_beside = token.i - 1 in found or token.i + 1 in found
    if not is_beside or token.is_stop or _is_never_name(token):
        return False
    if layout.written(token).islower():  # "washington street", "hi grace cook,"
        if not layout.is_casual:
            return False
        if token.pos_ == "PROPN" or token.i - 1 not in found:
            return token.pos_ == "PROPN"
        end = token.idx + len(token)
        ends_line = layout.plain[end : end + 1] in ",\r\n"
        is_surname = ends_line and is_introduced(token.nbor(-1), layout)
        return is_surname or token.lower_ in word_lists.NAME_CLOSERS
    # Truecasing has taken the capital that it was written with.
    return token.is_lower and _may_be_noun(token)


def _may_be_noun(token: Token) -> bool:
    """Check for a noun, or for a word of a doc without any annotation."""
    return token.pos_ in ("NOUN", "PROPN") or not (token.pos or token.ent_iob)


def _word_before(token: Token) -> str:
    return token.nbor(-1).text if token.i else ""


def _holds_name(word: str) -> bool:
    """Check for a name that the tokenizer left joined to symbols, as in "-Drake<3"."""
    parts = re.findall(r"[A-Z][a-z]{2,}", word)
    return any(
        look_up(x).is_name and x.lower() not in word_lists.DATE_WORDS for x in parts
    )
