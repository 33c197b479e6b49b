"""Find the head noun or name of a noun phrase, without its modifiers."""

from spacy.tokens import Span, Token

from . import word_lists

NOUN_TAGS = ("NOUN", "PROPN")
_NUMERIC_ENTITIES = {
    "CARDINAL",
    "DATE",
    "MONEY",
    "ORDINAL",
    "PERCENT",
    "QUANTITY",
    "TIME",
}


def find_head_noun(span: Span) -> Span | None:
    """Find a span's head noun with its compounds; None for a pronoun, number or quantifier."""
    doc, head = span.doc, span.root
    if span.label_ != "NP" and (
        head.pos_ not in NOUN_TAGS or _entity(head) == (span.start, span.end)
    ):
        return span  # Chosen by the user as an entity, or as no noun phrase at all.
    if head.pos_ not in NOUN_TAGS or _counts_or_negates(head) or _is_hyphen(head):
        return None

    start, end = _name(head) or (head.i, head.i + 1)
    while start > span.start:
        if _is_hyphen(doc[start - 1]) and start - 2 >= span.start:
            # A hyphenated word is replaced whole or not at all.
            first = _word_start(doc[start], span.start)
            if start == head.i or all(_is_noun_part(t) for t in doc[first:start]):
                start = first
                continue
            start = min(_word_end(doc[start]), head.i)
            break
        if not _is_compound(doc[start - 1], start, end):
            break
        name = _name(doc[start - 1])
        start = max(span.start, name[0]) if name else start - 1
    while end < span.end and _is_compound(doc[end], start, end):
        end += 1
    if start < head.i and _opens_with_opinion(doc[start]):
        start += 1
    return doc[start : max(end, _word_end(head))]


def is_article(token: Token) -> bool:
    if token.lang_ == "en":
        return token.lower_ in word_lists.ARTICLES and token.pos_ == "DET"
    return "Art" in token.morph.get("PronType", [])


def _counts_or_negates(token: Token) -> bool:
    if token.like_num or token.is_currency or token.text == "%":
        return True
    if token.lang_ != "en":
        return False
    before_of = token.doc[token.i + 1 : token.i + 2].text.lower() == "of"
    quantifies = before_of and token.lower_ in word_lists.QUANTIFYING_NOUNS
    return quantifies or token.lower_ in word_lists.NEGATING_NOUNS


def _opens_with_opinion(token: Token) -> bool:
    """Check for an opinion adjective at the start of a clause.

    Elsewhere, as in "at the Great Wall", its capital does mark a name.
    """
    opens = (
        token.is_sent_start
        or token.i == 0
        or token.nbor(-1).text in (",", ";", ":", "-")
    )
    is_opinion = token.lang_ == "en" and token.lower_ in word_lists.OPINION_ADJECTIVES
    return bool(opens and is_opinion and token.whitespace_)


def _is_compound(token: Token, start: int, end: int) -> bool:
    if token.pos_ not in NOUN_TAGS or _counts_or_negates(token):
        return False
    if token.dep_.startswith(("compound", "flat")):
        return True
    # Some schemes give the parts of a name no label of their own.
    return token.pos_ == token.head.pos_ == "PROPN" and start <= token.head.i < end


def _is_noun_part(token: Token) -> bool:
    return _is_hyphen(token) or (
        token.pos_ in NOUN_TAGS and not _counts_or_negates(token)
    )


def _name(token: Token) -> tuple[int, int] | None:
    """Find the token offsets of the name that a proper noun is part of."""
    if token.pos_ != "PROPN":
        return None
    doc = token.doc
    start, end = token.i, token.i + 1
    if (entity := _entity(token)) and token.ent_type_ not in _NUMERIC_ENTITIES:
        # Entity recognizers overshoot. Trust them only between tokens that look named,
        # and not across a comma.
        commas = [t.i for t in doc[slice(*entity)] if t.text == ","]
        first = max([entity[0], *(i + 1 for i in commas if i < token.i)])
        last = min([entity[1], *(i for i in commas if i > token.i)])
        named = [
            t.i for t in doc[first:last] if t.pos_ == "PROPN" or _is_capitalized(t)
        ]
        start, end = named[0], named[-1] + 1
    # "at McDonald's": where nothing is possessed, the ending belongs to the name.
    if end < len(doc) and doc[end].tag_ == "POS" and doc[end - 1].dep_ != "poss":
        end += 1
    return start, end


def _entity(token: Token) -> tuple[int, int] | None:
    if not token.ent_type:
        return None
    doc, start, end = token.doc, token.i, token.i + 1
    while start > 0 and doc[start].ent_iob_ == "I":
        start -= 1
    while end < len(doc) and doc[end].ent_iob_ == "I":
        end += 1
    return start, end


def _is_capitalized(token: Token) -> bool:
    """Check for a capital letter that the start of a sentence does not explain."""
    return token.text[0].isupper() and (not token.is_sent_start or token.pos_ == "DET")


def _is_hyphen(token: Token) -> bool:
    """Check whether the token is a hyphen inside a word."""
    inner = 0 < token.i < len(token.doc) - 1
    return (
        inner
        and token.text == "-"
        and not (token.whitespace_ or token.nbor(-1).whitespace_)
    )


def _word_start(token: Token, limit: int) -> int:
    i = token.i
    while i - 2 >= limit and _is_hyphen(token.doc[i - 1]):
        i -= 2
    return i


def _word_end(token: Token) -> int:
    i = token.i + 1
    while i < len(token.doc) and _is_hyphen(token.doc[i]):
        i += 2
    return i
