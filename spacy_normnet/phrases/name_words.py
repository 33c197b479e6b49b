"""Decide which words of a parsed text belong to names."""

import re

from spacy.tokens import Token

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


def label_type(label: str) -> str:
    """Translate an entity label to a type; "" for none, a date or a number."""
    if label in _TYPES or not label:
        return _TYPES.get(label, "")
    label = re.sub(r"^[BILU]-", "", label.upper())
    return _TYPES.get(label, re.sub(r"[^A-Z]", "", label) or "NAME")


def entity_type(token: Token) -> str:
    return label_type(token.ent_type_)


def is_name_word(token: Token) -> bool:
    if not any(map(str.isalpha, token.text)):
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
    if word in word_lists.GREETINGS or _labels_field(token):
        return False
    return _looks_named(token, bool(kind))


def _labels_field(token: Token) -> bool:
    """Tell "Tel: 555" and "Fax 555" from "Tel Aviv"."""
    if token.lower_.rstrip(".") not in word_lists.FIELD_LABELS:
        return False
    return not token.doc[token.i + 1 : token.i + 2].text.istitle()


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
    is_likely = (is_listed or _may_be_noun(token)) and len(token) > 2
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
        return is_entity or (_may_be_noun(token) and kind != "verb")
    # At the start of a sentence the capital says nothing, but what follows may.
    if opens_name or kind == "noun":
        return is_entity or is_proper
    return is_entity and kind != "verb"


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
