"""The words that pass a judgement, or reverse one."""

from spacy.tokens import Token

from . import english


def is_opinion(token: Token) -> bool:
    """Any adjective or adverb outside a name counts, and so do some English nouns."""
    if token.pos_ in ("ADJ", "ADV") and not token.ent_type:
        return True
    return token.lang_ == "en" and (
        token.lower_ in english.OPINION_NOUNS
        or token.lower_ in english.OPINION_ADJECTIVES
    )


def is_negation(token: Token) -> bool:
    return (
        token.dep_ == "neg"
        or "Neg" in token.morph.get("Polarity", [])
        or (token.lang_ == "en" and token.lower_ in english.NEGATIONS)
    )
