"""Noun chunks from Universal Dependencies trees, where spaCy's own rules find few."""

from collections.abc import Iterator

from spacy.tokens import Doc, Span

# spaCy's rules for these languages expect ClearNLP's and TIGER's labels.
_OTHER_SCHEMES = ("en", "de")
_UD_ONLY = frozenset(
    {"obj", "iobj", "obl", "cop", "flat", "root", "nmod:poss", "nsubj:pass"}
)
_MODIFIERS = ("amod", "compound", "det", "fixed", "flat", "nmod:poss", "nummod")


def needs_ud_chunks(doc: Doc) -> bool:
    """Check for a UD parse in a language for which spaCy has no UD rules."""
    has_rules = doc.noun_chunks_iterator is not None  # type: ignore[attr-defined]
    if (has_rules and doc.lang_ not in _OTHER_SCHEMES) or not doc.has_annotation("POS"):
        return False
    labels = {token.dep_ for token in doc}
    if doc.lang_ == "en":
        # ClearNLP shares most labels, but hangs no preposition on its noun.
        has_case = "case" in labels and any(
            x.dep_ == "case" and x.pos_ == "ADP" and x.i < x.head.i for x in doc
        )
        return has_case or not labels.isdisjoint(_UD_ONLY)
    if has_rules:
        return not labels.isdisjoint(_UD_ONLY | {"nsubj", "det", "case"})
    return doc.has_annotation("DEP")


def find_ud_chunks(doc: Doc) -> Iterator[Span]:
    """Yield each noun or pronoun with the modifiers that stand directly before it."""
    done = 0
    for head in doc:
        if head.pos_ not in ("NOUN", "PROPN", "PRON") or head.i < done:
            continue
        if head.dep_.startswith(_MODIFIERS) and head.head.pos_ in ("NOUN", "PROPN"):
            continue
        start, end = head.i, head.i + 1
        for child in reversed(list(head.lefts)):
            if not child.dep_.startswith(_MODIFIERS) and child.text != "-":
                break
            start = max(done, child.left_edge.i)
        for child in head.rights:
            if child.dep_.startswith(("flat", "compound")) and child.i <= end + 1:
                end = child.i + 1
        done = end
        yield Span(doc, start, end, "NP")
