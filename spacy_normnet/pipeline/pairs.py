"""Two texts in one Doc, so that they are scored together and share their slots."""

from spacy.language import Language
from spacy.tokens import Doc

from .records import store_pair_gap


def make_pair(nlp: Language, first: str, second: str) -> Doc:
    """Join two texts for `nlp` or `nlp.pipe`; read them from `doc._.normalized_pair`.

    nlp (Language): The pipeline whose tokenizer is used.
    first (str): The first text.
    second (str): The second text, which starts a new sentence.
    RETURNS (Doc): Both texts, tokenized, with a space between them if they need one.
    """
    parts = [nlp.make_doc(first), nlp.make_doc(second)]
    words = [token.text for part in parts for token in part]
    spaces = [bool(token.whitespace_) for part in parts for token in part]
    if first and second and not first[-1].isspace():
        spaces[len(parts[0]) - 1] = True
    doc = Doc(nlp.vocab, words=words, spaces=spaces)
    if first and second:
        doc[len(parts[0])].is_sent_start = True
    store_pair_gap(doc, len(first), len(doc.text) - len(second))
    return doc
