"""Noun chunks from Universal Dependencies trees, where spaCy's own rules find few."""

from collections.abc import Iterator

from spacy.tokens import Doc, Span

# spaCy's rules for these languages expect ClearNLP's and TIGER's labels.
_OTHER_SCHEMES = ("en", "de")
# Its rules for these take whole subtrees as chunks, and the Turkish ones can fail.
_UNFIT_RULES = ("id", "tr")
_UD_ONLY = frozenset(
    {"obj", "iobj", "obl", "cop", "flat", "root", "nmod:poss", "nsubj:pass"}
)
_CLEARNLP_ONLY = frozenset({"attr", "dobj", "pobj", "poss", "prep"})
_MODIFIERS = ("amod", "compound", "det", "fixed", "flat", "nmod:poss", "nummod")


def needs_ud_chunks(doc: Doc) -> bool:
    """Check for a UD parse in a language for which spaCy has no UD rules."""
    has_rules = doc.noun_chunks_iterator is not None  # type: ignore[attr-defined]
    has_rules = has_rules and doc.lang_ not in _UNFIT_RULES
    if (has_rules and doc.lang_ not in _OTHER_SCHEMES) or not doc.has_annotation("POS"):
        return False
    labels = {token.dep_ for token in doc}
    if doc.lang_ == "en":
        if not labels.isdisjoint(_CLEARNLP_ONLY):
            return False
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
        precedes_noun = head.i < head.head.i and head.head.pos_ in ("NOUN", "PROPN")
        if precedes_noun and head.dep_.startswith(_MODIFIERS):
            continue
        start, end = head.i, head.i + 1
        for child in reversed(list(head.lefts)):
            if not child.dep_.startswith(_MODIFIERS) and child.text != "-":
                break
            start = max(done, child.left_edge.i)
        # The parts of a name hang on its first word, or each on the one before.
        for token in doc[end:]:
            if token.i > end + 1:  # One token, such as a hyphen, may lie between.
                break
            if (
                token.dep_.startswith(("flat", "compound"))
                and start <= token.head.i < end
            ):
                end = token.i + 1
        done = end
        yield Span(doc, start, end, "NP")


def complete_chunks(doc: Doc) -> list[Span]:
    """Give spaCy's noun chunks, and those of `find_ud_chunks` that lie between them."""
    chunks = list(doc.noun_chunks)
    taken = {token.i for chunk in chunks for token in chunk}
    chunks += [
        x for x in find_ud_chunks(doc) if taken.isdisjoint(range(x.start, x.end))
    ]
    return sorted(chunks, key=lambda chunk: chunk.start)
